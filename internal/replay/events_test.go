package replay

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/rows"
	"github.com/freqcap/freqcap/wire"
)

const (
	monday = 1799020800000 // 2027-01-04T00:00:00Z
	clean  = "time,action,subject,cost,vip,zip\n2027-01-04T00:00:00Z,a,007,1200,true,01234\n2027-01-04T00:00:01.500Z,b,Zoë,,,7\n"
)

var savedFiles = map[string]string{
	"clean":           clean,
	"BOM":             "\ufeff" + clean,
	"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
	"CR":              strings.ReplaceAll("Title\n"+clean, "\n", "\r"),
	"no last newline": strings.TrimSpace(clean),
	"semicolons":      "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
	"tabs":            strings.ReplaceAll(clean, ",", "\t"),
	"spaces":          strings.ReplaceAll(clean, ",", " , "),
	"header case":     strings.Replace(clean, "time,action,subject,cost,vip,zip", `Time,"ACTION",Subject,Cost,VIP,attrs.zip`, 1),
	"title":           "[prod] 5\" export, January\n,,\n" + clean,
	"empty rows":      strings.ReplaceAll(clean, "\n", "\n\n  \n,,,,,\n"),
	"empty column":    strings.ReplaceAll(clean, "\n", ",\n"),
	"row numbers":     "," + strings.ReplaceAll(strings.TrimSpace(clean), "\n", "\n1,"),
	"thousands":       strings.Replace(clean, "1200,true", `"1,200",TRUE`, 1),
	"JSON Lines": `{"action":"a","Time":"2027-01-04 00:00:00","subject":"007","cost":1200,"attrs":{"vip":true,"zip":"01234"}}` +
		"\r\n\n" + `{ "time": 1799020801.5, "action": "b", "subject": "Zoë", "cost": null, "attrs": {"zip": 7} }`,
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func collect(events Events) (all []Event, err error) {
	for event, err := range events {
		if err != nil {
			return nil, err
		}
		all = append(all, event)
	}
	return all, nil
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := []request.Event{
		{At: monday, Request: wire.Request{Action: "a", Subject: "007", Cost: new(int64(1200)), Attrs: map[string]any{"vip": true, "zip": "01234"}}},
		{At: monday + 1500, Request: wire.Request{Action: "b", Subject: "Zoë", Attrs: map[string]any{"zip": int64(7)}}},
	}
	for name, file := range savedFiles {
		var got []request.Event
		for event, err := range Read(strings.NewReader(file), time.UTC) {
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
			got = append(got, event.Event)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: (-want +got)\n%s", name, diff)
		}
	}
}

func TestEveryRequestFieldHasAColumn(t *testing.T) {
	file := "time,op,action,subject,id,Max Wait ms,partial,policy,Trust Level,userId,attrs.cost,attrs\n" +
		`1799020800,Reset,a,42,1e3,250,TRUE,"p, q","2,000",x,1.5,"{""to"": [""b""]}"`
	want := wire.Request{Op: wire.OpReset, Action: "a", Subject: "42", ID: "1e3", MaxWaitMS: 250, Partial: true, Policy: []string{"p", "q"},
		Attrs: map[string]any{"trust_level": int64(2000), "userId": "x", "cost": 1.5, "to": []any{"b"}}}
	if diff := cmp.Diff(want, must(collect(Read(strings.NewReader(file), time.UTC)))[0].Request); diff != "" {
		t.Error(diff)
	}
}

const header = "time,action,subject,cost\n"

var wrongFiles = map[string]string{
	"":                                                 "the file is empty",
	"when,what\n1,2\n":                                 `starts with "when,what"`,
	`[{"time": 1}]`:                                    "JSON array",
	"PK\x03\x04":                                       "workbook",
	"time,action,ip,IP\n":                              `line 1: two columns are named "ip"`,
	header + "03/04/2027,a,u,1":                        `line 2: time "03/04/2027" is ambiguous`,
	"Title\n\n" + header + "\n46391.5,a,u,1":           "line 5: time \"46391.5\" looks like a spreadsheet's day number",
	header + "1.79902E+12,a,u,1":                       "rounded by a spreadsheet",
	header + "1799020800,a,8.61381E+12,1":              `subject "8.61381E+12" was rounded`,
	header + "1799020800,a,#N/A,1":                     "spreadsheet's error",
	header + "202701041005,a,u,1":                      "is not Unix seconds",
	header + "2027-02-30,a,u,1":                        "is not a date",
	header + "2027-01-04 09:00:00 CST,a,u,1":           "is not a date",
	header + "0001-01-01T00:00:00Z,a,u,1":              "not within the years",
	header + ",a,u,1":                                  "line 2: time is missing",
	header + "1799020800,,u,1":                         "line 2: action is required",
	header + "1799020800,a,u,010":                      "plain whole number",
	header + "1799020800,a,u,1.000":                    "thousands or a fraction",
	"time;action;cost\n1799020800;a;1,000":             "thousands or a fraction",
	"time;action;tokens\n1799020800;a;1,000":           "tokens \"1,000\" may be thousands",
	header + "1799020800,a,u,1,000":                    "column 5, which has no name",
	header + "1799020800,a,u":                          "has 3 cells and the header has 4",
	header + "1799020800,a,Zo\xeb,1":                   "subject is not valid UTF-8",
	header + "1799020800,a,\"u,1\n1799020800,a,u,1\n":  "line 2: extraneous or missing",
	`{"action":"a"}`:                                   "line 1: time is missing",
	`{"time":1799020800,"action":"a","user":"u"}`:      `unknown field "user"`,
	`{"time":1799020800,"action":"a","Action":"b"}`:    "duplicate",
	`{"time":1799020800,"action":"a"} {}`:              "more follows",
	`{"time":1799020800,"action":"a"}` + "\n" + `{"ti`: "line 2: each line must be one whole JSON object",
}

func TestMistakesNameTheirLineAndCause(t *testing.T) {
	check := func(file, want string) {
		_, err := collect(Read(strings.NewReader(file), time.UTC))
		if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", file, err, want)
		}
	}
	for file, want := range wrongFiles {
		check(file, want)
	}
	check(header+`1799020800,a,"`+strings.Repeat("x\n", rows.MaxBytes), "line 2: this row is longer")
	check("{"+strings.Repeat(" ", 2*rows.MaxBytes), "line 1: this row is longer")
}

func TestTimes(t *testing.T) {
	times := timeReader{zone: must(time.LoadLocation("Europe/Berlin"))}
	const want = monday + (10*24*60+13*60+30)*60_000
	for _, text := range []string{
		"2027-01-14T13:30:00Z", "2027-01-14t13:30:00z", "2027-01-14 13:30:00.000400+00", "2027-01-14T19:00:00+05:30", "2027-01-14 08:30:00 -0500",
		"2027-01-14 13:30:00 UTC", "2027-01-14 14:30", "2027/1/14 14:30:00", "14.01.2027 14:30", "14/01/2027 14:30", "1/14/2027 2:30:00 pm",
		"Thu, 14 Jan 2027 13:30:00 GMT", "Jan 14, 2027 2:30 PM", "14/Jan/2027:13:30:00 +0000", "20270114T133000Z",
		"1799933400", "1799933400.0", "1799933400000", "1799933400000999", "1799933400000999999",
	} {
		if got, err := times.read(text); got != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"2027-03-28 01:59": "00:59", "2027-03-28 02:30": "never came", "2027-03-28 03:00": "01:00",
		"2027-10-31 01:59": "23:59", "2027-10-31 02:30": "came twice", "2027-10-31 03:00": "02:00",
	} {
		ms, err := times.read(text)
		if got := fmt.Sprint(time.UnixMilli(ms).UTC(), err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestSortedKeepsTiesInFileOrder(t *testing.T) {
	var events []Event
	for line := range 2500 {
		events = append(events, Event{Line: line, Event: request.Event{At: int64(line * 7919 % 31)}})
	}
	got := must(collect(must(Sorted(func(yield func(Event, error) bool) {
		for i := 0; i < len(events) && yield(events[i], nil); i++ {
		}
	}))))
	slices.SortStableFunc(events, func(a, b Event) int { return int(a.At - b.At) })
	if diff := cmp.Diff(events, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range savedFiles {
		f.Add(file)
	}
	for file := range wrongFiles {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		line := 0
		for event, err := range Read(strings.NewReader(file), time.UTC) {
			if err != nil {
				if fault.KindOf(err) != fault.Invalid {
					t.Fatalf("an error that the user would not be shown: %v", err)
				}
				return
			}
			if event.Line <= line || event.At <= 0 {
				t.Fatalf("after line %d: %+v", line, event)
			}
			line = event.Line
			again, err := collect(Read(strings.NewReader(string(must(AppendJSON(nil, event.Event)))), time.UTC))
			if err != nil || again[0].At != event.At || again[0].Subject != event.Subject || again[0].Action != event.Action {
				t.Fatalf("%+v came back from JSON Lines as %+v, %v", event, again, err)
			}
		}
	})
}
