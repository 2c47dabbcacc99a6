package request

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/wire"
)

func read(text string) (r wire.Request, err error) {
	if err = ParseJSON([]byte(text), &r); err == nil {
		err = Check(&r)
	}
	return r, err
}

var wellFormed = map[string]wire.Request{
	`{"action": "a"}`: {Action: "a"},
	` {"action":"\u0061","subject":42,"id":123456789012345678901234567890,"cost":null} ` + "\r\n": {Action: "a", Subject: "42", ID: "123456789012345678901234567890"},
	`{"action":"a","subject":4.2e1,"cost":2.0,"max_wait_ms":5,"partial":true}`:                    {Action: "a", Subject: "42", Cost: new(int64(2)), MaxWaitMS: 5, Partial: true},
	`{"op":"settle","action":"a","id":"x","cost":0}`:                                              {Op: wire.OpSettle, Action: "a", ID: "x", Cost: new(int64(0))},
	`{"op":"reset","action":"a","policy":"p"}`:                                                    {Op: wire.OpReset, Action: "a", Policy: []string{"p"}},
	`{"op":"reset","action":"a","policy":["p","q"]}`:                                              {Op: wire.OpReset, Action: "a", Policy: []string{"p", "q"}},
	`{"action":"a","attrs":{"n":12345678,"f":1.5,"gone":null,"l":[1,"x",true],"m":{"k":false}}}`: {Action: "a", Attrs: map[string]any{
		"n": int64(12345678), "f": 1.5, "l": []any{int64(1), "x", true}, "m": map[string]any{"k": false}}},
}

func TestWellFormedRequests(t *testing.T) {
	for text, want := range wellFormed {
		got, err := read(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
}

var malformed = map[string]string{
	``:                                    "empty",
	`[]`:                                  "must be a JSON object",
	`{}`:                                  "action is required",
	`{"action":"a"`:                       "not valid JSON",
	`{"action":"a"} {}`:                   "more follows",
	`{"action":"a","action":"b"}`:         "duplicate",
	`{"Action":"a"}`:                      `unknown field "Action"`,
	`{"action":"a","user":null}`:          `unknown field "user"`,
	`{"action":7}`:                        "action must be a string",
	"{\"action\":\"a\xff\"}":              "UTF-8",
	`{"action":"a\ud800"}`:                "surrogate",
	`{"action":"a","subject":"\u0000"}`:   "NUL",
	`{"action":"a","attrs":{"\u0000":1}}`: "NUL",
	`{"action":"a","subject":1.5}`:        "subject must be a string or a whole number",
	`{"action":"a","cost":0}`:             "cost must be a whole number from 1",
	`{"action":"a","cost":"2"}`:           "cost must be a whole number",
	`{"action":"a","cost":1e13}`:          "to 10^12",
	`{"action":"a","max_wait_ms":-1}`:     "max_wait_ms",
	`{"action":"a","partial":1}`:          "true or false",
	`{"action":"a","op":"take"}`:          "not one of",
	`{"action":"a","op":"refund"}`:        "needs the id",
	`{"action":"a","op":"reset"}`:         "needs policy",
	`{"action":"a","policy":"p"}`:         "for reset only",
	`{"action":"a","attrs":[]}`:           "attrs must be a JSON object",
	`{"action":"a","attrs":{"n":12345678901234567890}}`:                    "send it as a string",
	`{"action":"a","subject":"` + strings.Repeat("x", 513) + `"}`:          "the limit is 512",
	`{"action":"a","attrs":{"x":"` + strings.Repeat("x", 17<<10) + `"}}`:   "larger than",
	`{"action":"a","attrs":{"x":` + strings.Repeat("[", 9) + "]]]]]]]]]}}": "nested",
	`{"action":"a","attrs":{"x":[` + strings.Repeat("0,", 3000) + `0]}}`:   "larger than",
	`{"action":"a","attrs":{"x":` + strings.Repeat("[", 50_000) + `}}`:     "not valid JSON",
}

func TestMalformedRequestsNameTheCause(t *testing.T) {
	for text, want := range malformed {
		if _, err := read(text); fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func TestABadRequestFailsOnlyItsPlaceInABatch(t *testing.T) {
	requests, mistakes, err := parseBatch([]byte(`{"requests": [{"action":"a"}, {"acton":{"x":[1]}}, 7, {"action":"d"}]}`))
	if err != nil || len(requests) != 4 || requests[3].Action != "d" || mistakes[0] != nil || mistakes[1] == nil || mistakes[2] == nil || mistakes[3] != nil {
		t.Fatalf("got %v, %v, %v", requests, mistakes, err)
	}
	for text, want := range map[string]fault.Kind{
		`{}`: fault.Invalid, `{"requests":{}}`: fault.Invalid, `{"requests":[],"x":1}`: fault.Invalid, `{"requests":[{]}`: fault.Invalid,
		`{"requests":[` + strings.Repeat("{},", MaxBatch) + `{}]}`: fault.TooLarge,
	} {
		if _, _, err := parseBatch([]byte(text)); fault.KindOf(err) != want {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
}

func TestBareTextIsTypedOnlyWhenPlain(t *testing.T) {
	for text, want := range map[string]any{
		"42": int64(42), "-7": int64(-7), "0": int64(0), "2.50": 2.5, "3.0": int64(3), "true": true, "false": false,
		"007": "007", "+5": "+5", "1e3": "1e3", "1,000": "1,000", "True": "True", "": "", "-": "-", "1.": "1.", "10.0.0.1": "10.0.0.1",
		"12345678901234567890": "12345678901234567890",
	} {
		if got := Typed(text); got != want {
			t.Errorf("%q is typed %#v, want %#v", text, got, want)
		}
	}
}

// FuzzRequest holds that a request is refused as invalid, or else reads the same once written out.
func FuzzRequest(f *testing.F) {
	for text := range wellFormed {
		f.Add(text)
	}
	for text := range malformed {
		f.Add(text[:min(len(text), 200)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := read(text)
		if err != nil {
			if fault.KindOf(err) != fault.Invalid {
				t.Fatalf("got %v, want an Invalid fault", err)
			}
			return
		}
		written, _ := json.Marshal(first)
		again, _, err := parseBatch([]byte(`{"requests":[` + string(written) + `]}`))
		if diff := cmp.Diff([]wire.Request{first}, again, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatalf("%s: %v\n%s", written, err, diff)
		}
	})
}

func parseBatch(data []byte) (requests []wire.Request, mistakes []error, err error) {
	err = ParseBatch(data, func(r *wire.Request, mistake error) {
		requests, mistakes = append(requests, *r), append(mistakes, mistake)
	})
	return requests, mistakes, err
}
