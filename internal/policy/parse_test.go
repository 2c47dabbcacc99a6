package policy

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/wire"
)

// usual is a valid policy's fields, which a test's own replace.
var usual = []string{"name: p", "action: a", "limit: 5", "per: 1m", "algorithm: fixed"}

// document returns a policy with these fields on its first lines, and then the usual ones that they leave out.
func document(fields ...string) []byte {
	text := "\n" + strings.Join(fields, "\n")
	for _, field := range usual {
		if name, _, _ := strings.Cut(field, " "); !strings.Contains(text, "\n"+name) {
			text += "\n" + field
		}
	}
	return []byte(text[1:])
}

func build(t testing.TB, fields ...string) *Policy {
	t.Helper()
	spec, err := ParseOne(document(fields...))
	if err != nil {
		t.Fatal(err)
	}
	p, err := Compile(spec, Stamp{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func mistakesOf(t *testing.T, err error) []wire.Mistake {
	t.Helper()
	e, ok := errors.AsType[*fault.Error](err)
	if !ok || e.Kind != fault.Invalid || len(e.Mistakes) != strings.Count(e.Text, "\n")+1 {
		t.Fatalf("got %v, want an Invalid fault with a line for each mistake", err)
	}
	return e.Mistakes
}

// Each is wrong on the last of its lines.
var wrongFields = []struct{ lines, field, says string }{
	{"name: Rename Daily", "name", "a-z 0-9"},
	{"name: ..", "name", "a-z 0-9"},
	{"name:", "name", "required"},
	{"action: []", "action", "required"},
	{"action: ~", "action", "required"},
	{"action:\n- a\n- ''", "action[1]", "must be a name"},
	{"action: GET\u00a0/x", "action[0]", "no-break"},
	{"action: {a: b}", "action[0]", "single value"},
	{"limit:", "limit", "required"},
	{"limit: 010", "limit", "octal"},
	{"limit: 0x10", "limit", "whole number"},
	{"limit: 1.000", "limit", "whole number"},
	{"limit: 1,5", "limit", "whole number"},
	{"limit: -1", "limit", "or unlimited"},
	{"limit: 1000000000001", "limit", "too large"},
	{"limit: 1\nLimit: 2", "limit", "also given on line 1"},
	{"per: 60", "per", "not a duration"},
	{"per: 1M", "per", "minutes or months"},
	{"per: 0s", "per", "from 1ms"},
	{"per: 3654d", "per", "10 years"},
	{"per: month", "per", "needs algorithm calendar"},
	{"algorithm: sliding\nper: forever", "per", "needs algorithm fixed"},
	{"algorithm: calendar\nper: 7h", "per", "divides a day"},
	{"algorithm: calendar\nper: 2d", "per", "divides a day"},
	{"algorithm:", "algorithm", "four meanings"},
	{"algorithm: slidng", "algorithm", "did you mean sliding"},
	{"algorithm: gcra", "algorithm", "token_bucket"},
	{"mode: dry", "mode", "enforce, shadow and off"},
	{"on_error: open", "on_error", "deny, allow and local"},
	{"durable: maybe", "durable", "true or false"},
	{"window: 1m", "window", `did you mean "per"`},
	{"Key: attrs.ip", "Key", `did you mean "by"`},
	{"ban: {after: 1, for: 1m, window: 1m}", "ban.window", `did you mean "within"`},
	{"mesage: hello", "mesage", `did you mean "message"`},
	{"owner: me", "owner", "nearest"},
	{`message: "\e[31m"`, "message", "control character"},
	{"description: " + strings.Repeat("x", 5000), "description", "4096"},
	{"by:", "by", "write []"},
	{"action: login,signup", "action", "several actions"},
	{"action: 'login, signup'", "action[0]", "several actions"},
	{"by: [user]", "by[0]", "attrs.NAME"},
	{"by: [attrs]", "by[0]", "must give"},
	{"by: ['[[1]]']", "by[0]", "must give"},
	{`by: ["subnet(attrs.ip, 64, 24)"]`, "by[0]", "0 to 32"},
	{"when: subject", "when", "true or false"},
	{"when: attrs.plan = 'pro'", "when", "=="},
	{"when: subject.matches('(')", "when", "does not compile"},
	{"when: subject.matches(attrs.pattern)", "when", "must be written out"},
	{"when: now.getHours('Mars/Base') > 8", "when", "IANA"},
	{"when: now.getHours('UTC+08:00') > 8", "when", "an offset such as +08:00"},
	{"when: '[1].map(x, {x: x}) == []'", "when", "keys of a map"},
	{"when: size([1]" + strings.Repeat(".map(x, [x])", 40) + ") > 0", "when", "too many lists"},
	{"cost: subject", "cost", "whole number"},
	{"cost: 1.5", "cost", "whole number"},
	{"cost: -1", "cost", "whole number"},
	{"distinct: attrs.x\ncost: 2", "cost", "with distinct"},
	{"distinct: '[1]'", "distinct", "must give"},
	{"distinct: attrs.x\nlimit: 1001", "limit", "1,000"},
	{"distinct: attrs.x\ntiers:\n- when: true\n  limit: 1001", "tiers[0].limit", "1,000"},
	{"algorithm: concurrency\ndistinct: attrs.x", "distinct", "fixed, calendar or sliding"},
	{"tiers:\n- when: true", "tiers[0].limit", "required"},
	{"tiers:\n- limit: 1", "tiers[0].when", "required"},
	{"tiers:\n- pro", "tiers[0]", "name: value"},
	{"tiers:\n- {when: true, limit: 1,000}", "tiers[0].000", "comma"},
	{"tiers:\n- {when: true, limit: 1, burst: 2}", "tiers[0].burst", "only for algorithm token_bucket"},
	{"timezone: Asia/Tokyo", "timezone", "only for algorithm calendar"},
	{"timezone_from: attrs.tz", "timezone_from", "only for algorithm calendar"},
	{"algorithm: calendar\ntimezone: Local", "timezone", "IANA"},
	{"algorithm: calendar\ntimezone: localtime", "timezone", "IANA"},
	{"algorithm: calendar\ntimezone_from: cost", "timezone_from", "must give text"},
	{"algorithm: calendar\ntimezone: UTC\ntimezone_from: attrs.tz", "timezone_from", "fallback"},
	{"algorithm: calendar\ntimezone_from: \"'Mars'\"", "timezone_from", "IANA"},
	{"slices: 10", "slices", "only for algorithm sliding"},
	{"algorithm: sliding\nslices: 1", "slices", "2 to 1,000"},
	{"algorithm: sliding\nslices: 7", "slices", "does is 6"},
	{"queue: 1", "queue", "only for algorithm leaky_bucket"},
	{"warmup: 1s", "warmup", "only for algorithm token_bucket"},
	{"algorithm: token_bucket\nburst: 0", "burst", "more than 0"},
	{"algorithm: token_bucket\nwarmup: forever", "warmup", "cannot be forever"},
	{"algorithm: token_bucket\nwarmup: 1s\nburst: 2", "burst", "with warmup"},
	{"algorithm: token_bucket\nburst: 1000000000000", "burst", "100 years"},
	{"algorithm: token_bucket\nburst: 100000000\ntiers:\n- {when: true, limit: 1}", "tiers[0].limit", "100 years"},
	{"algorithm: leaky_bucket\nqueue: 1000000000000", "queue", "100 years"},
	{"shards: 257", "shards", "256"},
	{"per: day\nshards: 2", "shards", "durable: false"},
	{"algorithm: leaky_bucket\nshards: 2", "shards", "only for"},
	{"distinct: attrs.x\nshards: 2", "shards", "distinct"},
	{"ban: {after: 1, for: 1m}\nshards: 2", "shards", "ban"},
	{"ban: {after: 1001, for: 1m}", "ban.after", "1 to 1,000"},
	{"ban: {after: 1}", "ban.for", "required"},
	{"ban:\n after: 1\n for:\n - 1m\n - month", "ban.for[1]", "no fixed length"},
	{"per: forever\nban: {after: 1, for: 1m}", "ban.within", "required"},
}

func TestEachMistakeHasItsLineAndField(t *testing.T) {
	for _, c := range wrongFields {
		_, err := ParseOne(document(c.lines))
		got := mistakesOf(t, err)
		if m := got[0]; len(got) != 1 || m.Line != strings.Count(c.lines, "\n")+1 || m.Field != c.field ||
			!strings.Contains(m.Message, c.says) || m.Policy != "p" && c.field != "name" {
			t.Errorf("%.80q: got %v; want one mistake in %s that says %q", c.lines, err, c.field, c.says)
		}
	}
}

func TestAllMistakesComeAtOnce(t *testing.T) {
	_, err := ParseFile([]byte(`policies:
  - name: a
    action: x
    limt: 1
    per: fortnight
    algorithm: fixed
  - {name: b, action: x, limit: 1, per: day}
  - {name: a, action: x, limit: 1, per: day, algorithm: fixed}
version: 2
`))
	var got []string
	for _, m := range mistakesOf(t, err) {
		got = append(got, fmt.Sprintf("%d %s %s", m.Line, m.Policy, m.Field))
	}
	if diff := cmp.Diff([]string{"4 a limt", "5 a per", "7 b algorithm", "8 a name", "9  "}, got); diff != "" {
		t.Error(diff)
	}
	if want := `line 4: policy "a": limt: unknown field; did you mean "limit"?`; !strings.HasPrefix(err.Error(), want+"\n") {
		t.Errorf("got %v, want it to start with %s", err, want)
	}
}

func TestCompileChecksSpecsOfItsOwn(t *testing.T) {
	spec := Spec{Name: "p", Action: []string{" a "}, Limit: -2, Per: "Day", Algorithm: TokenBucket, Burst: -1, Shards: -1}
	_, err := Compile(spec, Stamp{})
	want := `policy "p": shards: must be from 1 to 256
policy "p": limit: must be from 0 to 1,000,000,000,000, or unlimited
policy "p": burst: must be from 1 to 1,000,000,000,000`
	if mistakesOf(t, err); err.Error() != want {
		t.Errorf("got %v", err)
	}
	if spec.Action[0] != " a " {
		t.Error("Compile changed its argument")
	}
}

const (
	cleanYAML = "policies:\n  - name: p\n    action: GET /😀\n    limit: 1000\n    per: day\n    algorithm: token_bucket\n    durable: false\n"
	cleanJSON = "{\n\t\"policies\": [{\n\t\t\"name\": \"p\", \"action\": [\"GET \\/\\ud83d\\ude00\"], \"limit\": 1000, \"by\": null,\n" +
		"\t\t\"per\": \"day\", \"algorithm\": \"token_bucket\", \"durable\": false}]\n}"
)

func savedForms() map[string]string {
	utf16 := func(order unicode.Endianness, text string) string {
		text, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		return text
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanYAML) }
	return map[string]string{
		"clean": cleanYAML, "BOM": "\ufeff" + cleanYAML, "CRLF": with("\n", "\r\n"), "UTF-16": utf16(unicode.LittleEndian, cleanYAML),
		"JSON": cleanJSON, "JSON with BOM": "\ufeff" + cleanJSON, "JSON in UTF-16": utf16(unicode.BigEndian, cleanJSON),
		"markers":  "---\n# nothing\n---\n" + cleanYAML + "---\n",
		"capitals": with("per: day", "Per: Day", "token_bucket", "Token Bucket", "policies", "Policies", "false", "No"),
		"spelled":  with("day", "1 day", "1000", "1,000"),
		"quoted":   with("day", "' daily '", "1000", `"1000"`),
		"merged": "x-a: &a {limit: 1000, per: hour}\nx-b: &b {limit: 1, algorithm: token_bucket}\n" +
			with("limit: 1000", "<<: [*a, *b]", "    algorithm: token_bucket\n", ""),
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := []Spec{{Name: "p", Action: []string{"GET /😀"}, Limit: 1000, Per: "day", Algorithm: TokenBucket, Durable: new(false)}}
	for name, text := range savedForms() {
		got, err := ParseFile([]byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestTextIsNeverGuessedAt(t *testing.T) {
	p := build(t, "name: 010", "action: [no, 007, 1e3, 2027-01-02]", "mode: off", "message: true")
	if got := fmt.Sprintf("%s %v %s %s", p.Name, p.Spec.Action, p.Mode, p.Spec.Message); got != "010 [no 007 1e3 2027-01-02] off true" {
		t.Error(got)
	}
}

func TestWrongFiles(t *testing.T) {
	laughs := "x-0: &a0 [x, x]\n"
	for i := range 30 {
		laughs += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, says := range map[string]string{
		"":                                   "empty",
		"# a comment\n":                      "empty",
		"{}":                                 `starts with "policies:"`,
		"- name: p":                          `starts with "policies:"`,
		"policies:":                          "write [] for none",
		"policies: []\npolicies: []":         "line 2: policies: is given twice",
		"policies: []\n---\npolicies: []":    "line 2: a second document",
		"{\"policies\": []} {}":              "not valid YAML or JSON",
		"{\"policies\": [\n\n{\"nme\": 1}]}": "line 3: nme",
		"policies:\n\t- name: p":             "line 2: this is not valid YAML",
		"policies:\n- name: caf\xe9":         "line 2: this is not UTF-8",
		"policies:\n- when: !attrs.staff":    "line 2: YAML takes a leading !",
		"é: é\r\npolicies: [{é: ! attrs.x}]": "line 2: YAML takes a leading !",
		"policies:\n- by: [subnet(a, 1, 2)]": "holds commas",
		"policies:\n- <<: {per: 1, per: 2}":  "per: is also given",
		"policies:\n- when: cost and cost":   "write && for and",
		"policies:\n- when: timestamp('1')":  "2027-03-01T00:00:00Z",
		"policies:\n- <<: 1":                 "<< must be",
		"policies:\n- {[a]: 1}":              "plain name",
		"policies: &a [*a]":                  "refers to itself",
		laughs:                               "million values",
		strings.Repeat("[", 99) + strings.Repeat("]", 99): "64 levels",
		"[" + strings.Repeat("a,", 2<<20) + "]":           "million values",
		strings.Repeat(" ", MaxDocumentBytes+1):           "larger than 8 MB",
	} {
		_, err := ParseFile([]byte(text))
		if mistakesOf(t, err); !strings.Contains(err.Error(), says) {
			t.Errorf("%.60q: got %v, want %q", text, err, says)
		}
	}
	if specs, err := ParseFile([]byte("policies: []")); err != nil || len(specs) != 0 {
		t.Errorf("an empty list gave %v, %v", specs, err)
	}
}

func TestOnlyDifferentExpressionsCountAgainstAFile(t *testing.T) {
	file := func(kinds int) []byte {
		text := []byte("policies:\n")
		for i := range 200 {
			text = fmt.Appendf(text, "- {name: p%d, action: a, limit: 1, per: 1m, algorithm: fixed, when: subject == '%04000d'}\n", i, i%kinds)
		}
		return text
	}
	if specs, err := ParseFile(file(2)); len(specs) != 200 {
		t.Errorf("two expressions, often repeated: %v", err)
	}
	if _, err := ParseFile(file(200)); err == nil || !strings.Contains(err.Error(), "more than 512 KB") {
		t.Errorf("800 KB of expressions: %v", err)
	}
}

func TestMisindentedLineIsNamed(t *testing.T) {
	good := strings.Repeat("  - name: p\n    action: a\n", 200)
	for _, wrong := range []string{"   limit: 1\n", " limit: 1\n", "    - limit: 1\n", "    message: 'it's'\n"} {
		for _, rest := range []string{"", good} {
			_, err := ParseFile([]byte("policies:\n" + good + wrong + rest))
			if got := mistakesOf(t, err); len(got) != 1 || got[0].Line != 402 {
				t.Errorf("%q: got %v, want line 402", wrong, err)
			}
		}
	}
}

func TestListInAnotherDocument(t *testing.T) {
	root, err := ReadDocument([]byte("base: &b {action: a, limit: 1, per: 1s}\nlist:\n- {<<: *b, name: p, algorithm: fixed}\n- {<<: *b, name: q}"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = ParseList(root.Content[3])
	if got := mistakesOf(t, err); len(got) != 1 || got[0].Line != 4 || got[0].Policy != "q" {
		t.Error(err)
	}
	_, err = ReadDocument([]byte("{\"a\": {\"b\": 1,\n\"b\": 2}}"))
	if got := mistakesOf(t, err); got[0].Line != 2 {
		t.Error(err)
	}
}

func TestDefaults(t *testing.T) {
	for fields, want := range map[string]string{
		"per: 59m":                            "false local 3540000 lead 0 cost 0",
		"per: 1h\ncost: cost":                 "true deny 3600000 lead 0 cost 0",
		"per: 1h\ndurable: false\ncost: 1":    "false local 3600000 lead 0 cost 1",
		"per: 1h\nalgorithm: concurrency":     "true deny 3600000 lead 0 cost 0",
		"per: 59m\nalgorithm: concurrency":    "false local 3540000 lead 0 cost 0",
		"per: forever\ndistinct: attrs.x":     "true deny 221845392000000 lead 0 cost 1",
		"per: month\nalgorithm: calendar":     "true deny 2678400000 lead 0 cost 0",
		"cost: attrs.cost\non_error: allow":   "false allow 60000 lead 0 cost 1",
		"cost: cost*2\nby: [action, subject]": "false local 60000 lead 1 cost 2",
	} {
		p := build(t, fields)
		if got := fmt.Sprintf("%v %s %d lead %d cost %d", p.Durable, p.OnError, p.Per, p.Lead, p.CostUse); got != want {
			t.Errorf("%q: got %s, want %s", fields, got, want)
		}
	}
	got := build(t, "ban: {after: 3, for: [1 hour, forever]}").Ladder
	if diff := cmp.Diff(&Ladder{After: 3, Within: minute, For: []int64{hour, Forever}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestCheckOverride(t *testing.T) {
	for _, c := range []struct {
		fields string
		limit  Amount
		burst  int64
		ok     bool
	}{
		{"", MaxAmount, 0, true}, {"", MaxAmount + 1, 0, false}, {"", 1, 1, false},
		{"distinct: attrs.x", Unlimited, 0, true}, {"distinct: attrs.x", 1001, 0, false},
		{"algorithm: token_bucket\nper: day", 1, 36525, true}, {"algorithm: token_bucket\nper: day", 1, 36526, false},
		{"algorithm: token_bucket\nper: day\nburst: 40000", 1, 0, false}, {"algorithm: token_bucket\nper: day\nburst: 40000", 0, 0, true},
		{"algorithm: token_bucket\nwarmup: 1s", 1, 1, false}, {"algorithm: leaky_bucket\nper: day\nqueue: 40000", 1, 0, false},
	} {
		if err := build(t, c.fields).CheckOverride(c.limit, c.burst); (err == nil) != c.ok {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func FuzzParseFile(f *testing.F) {
	for _, text := range savedForms() {
		f.Add([]byte(text))
	}
	for _, c := range wrongFields {
		f.Add([]byte("policies:\n- " + strings.ReplaceAll(string(document(c.lines)), "\n", "\n  ")))
	}
	f.Add([]byte(everyField))
	f.Fuzz(func(t *testing.T, data []byte) {
		specs, err := ParseFile(data)
		if err != nil {
			mistakesOf(t, err)
			return
		}
		checkRoundTrips(t, specs)
		for _, spec := range specs {
			p, _ := Compile(spec, Stamp{})
			_, err := p.Evaluate(&Input{Action: "a", Subject: "u", Cost: 1, Attrs: map[string]any{"x": "y"}}, &Terms{})
			if err != nil && fault.KindOf(err) != fault.Invalid || strings.Contains(p.Sentence(), "\n") {
				t.Errorf("%v: %s", err, p.Sentence())
			}
		}
	})
}

func BenchmarkParse5000(b *testing.B) {
	for round := 0; b.Loop(); round++ {
		file := []byte("policies:\n")
		for i := range 5000 {
			file = fmt.Appendf(file, "- {name: p%d, action: a, limit: 1, per: day, algorithm: fixed, when: attrs.t == %[1]d && attrs.r == %d}\n", i, round)
		}
		if _, err := ParseFile(file); err != nil {
			b.Fatal(err)
		}
	}
}
