package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/internal/fault"
)

type attrs = map[string]any

const saturdayNoon = 1_798_891_200_000 // 2027-01-02T12:00:00Z

func numbers(n int) (list []any) {
	for i := range int64(n) {
		list = append(list, i)
	}
	return list
}

// outcome spells what a policy asks of a request of cost 3.
func outcome(t *testing.T, fields, subject string, a attrs) string {
	t.Helper()
	terms := Terms{Keys: []Key{"stale"}, Distinct: "stale"}
	applies, err := build(t, fields).Evaluate(&Input{Action: "a", Subject: subject, Cost: 3, Now: saturdayNoon, Attrs: a}, &terms)
	switch {
	case err != nil && (applies || fault.KindOf(err) != fault.Invalid || !strings.HasPrefix(err.Error(), `policy "p" `)):
		t.Fatalf("%q: %v is not an Invalid fault that names the policy", fields, err)
	case err != nil:
		return err.Error()
	case !applies:
		return "does not apply"
	}
	var keys [][]string
	for _, key := range terms.Keys {
		keys = append(keys, key.Parts())
	}
	return fmt.Sprintf("keys %v limit %v burst %d amount %d distinct %q ends in %s", keys, terms.Limit, terms.Burst, terms.Amount,
		terms.Distinct, FormatDuration(max(0, terms.WindowEnd-saturdayNoon)))
}

func TestEvaluate(t *testing.T) {
	const (
		tiers  = "algorithm: token_bucket\nburst: 7\ntiers: [{when: attrs.n > 2.5, limit: unlimited}, {when: attrs.n > 1, limit: 8, burst: 9}]"
		ownDay = "algorithm: calendar\nper: day\ntimezone_from: attrs.tz"
		subnet = `by: ["subnet(attrs.ip, 24, 64)"]`
	)
	for _, c := range []struct {
		fields, subject string
		attrs           attrs
		want            string
	}{
		{"", "u", nil, `keys [[u]] limit 5 burst 0 amount 3 distinct "" ends in 0s`},
		{"", "", nil, "needs a subject"},
		{"by: []", "", nil, "keys [[]]"},
		{"when: subject != ''", "", nil, "does not apply"},
		{"when: attrs.staff", "u", nil, "needs attrs.staff, which the request lacks"},
		{"when: attrs.staff", "u", attrs{"staff": "yes"}, "attrs.staff to be true or false"},
		{"when: attrs.user.age > 3", "u", attrs{"user": attrs{}}, "needs attrs.user.age,"},
		{"when: attrs.user.id == attrs.owner.id", "u", attrs{"user": attrs{"id": "a"}, "owner": attrs{}}, "needs attrs.owner.id,"},
		{"when: attrs['x-y'] > 3", "u", nil, "needs attrs.x-y,"},
		{"when: attrs.n > 3", "u", attrs{"n": "four"}, "wrong type"},
		{"when: has(attrs.staff) && attrs.staff", "u", nil, "does not apply"},
		{"when: now.getHours('Asia/Shanghai') == 20 && now.getHours('-01:00') == 11 && now.getHours() == 12", "u", nil, "keys"},
		{"when: now.getDayOfWeek(attrs.tz) == 0 && now.getDate(attrs.tz) == 3", "u", attrs{"tz": "Pacific/Auckland"}, "keys"},
		{"when: now.getHours(attrs.tz) > 0", "u", attrs{"tz": "Local"}, "IANA"},
		{"when: now >= timestamp('2027-01-02T12:00:00.001Z')", "u", nil, "does not apply"},

		{"by: [action, subject.lowerAscii()]", "Ann", nil, "keys [[a ann]]"},
		{"by: [subject.lowerAscii()]", "", nil, "needs a subject"},
		{`by: ["subject == '' ? attrs.ip : subject"]`, "", attrs{"ip": "i"}, "keys [[i]]"},
		{`by: ["has(attrs.org) ? attrs.org : subject"]`, "", attrs{"org": "o"}, "keys [[o]]"},
		{`by: ["has(attrs.org) ? attrs.org : subject"]`, "", nil, "needs a subject"},
		{`by: ["has(attrs.org) ? attrs.org : ''"]`, "", nil, "keys [[]]"},
		{`by: "subject.replace('.', '').replace('a', 'b', 1).split('@').join('/')"`, "a.a.@x", nil, "keys [[ba/x]]"},
		{"by: attrs.x", "u", attrs{"x": ""}, "attrs.x, which is empty"},
		{"by: attrs.x", "u", attrs{"x": []any{"a", ""}}, "attrs.x, which is empty"},
		{"by: attrs.x", "u", attrs{"x": []any{int64(42), "42", 42.0, true, 1e-7, int64(12345678)}}, "keys [[42] [true] [0.0000001] [12345678]]"},
		{"by: attrs.x", "u", attrs{"x": []any{}}, "does not apply"},
		{"by: attrs.x", "u", attrs{"x": attrs{}}, "attrs.x to be text"},
		{"by: attrs.x", "u", attrs{"x": []any{[]any{"a"}}}, "attrs.x to be text"},
		{"by: attrs.x / 0.0", "u", attrs{"x": 1.5}, "to be text"},
		{`by: subject + '\x00'`, "u", nil, "NUL"},
		{"by: [subject, attrs.x]", "u", attrs{"x": strings.Repeat("x", MaxKeyBytes-2)}, "more than 1024 bytes"},
		{"by: [attrs.x, subject, 'attrs.x.map(n, n + 5)']", "u", attrs{"x": numbers(2)}, "keys [[0 u 5] [0 u 6] [1 u 5] [1 u 6]]"},
		{"by: [attrs.x, attrs.x]", "u", attrs{"x": numbers(10)}, "[9 9]]"},
		{"by: [attrs.x, attrs.x]", "u", attrs{"x": numbers(11)}, "more than 100 counters"},
		{"by: attrs.x", "u", attrs{"x": numbers(101)}, "more than 100 counters"},

		{subnet, "", attrs{"ip": "203.0.113.9"}, "[[203.0.113.0/24]]"},
		{subnet, "", attrs{"ip": "::ffff:203.0.113.9"}, "[[203.0.113.0/24]]"},
		{subnet, "", attrs{"ip": "::FFFF:cb00:7209"}, "[[203.0.114.0/24]]"},
		{subnet, "", attrs{"ip": "2001:0DB8:0:1:ffff::9%eth0"}, "[[2001:db8:0:1::/64]]"},
		{subnet, "", attrs{"ip": "203.0.113.009"}, "needs an IP address"},
		{subnet, "", attrs{"ip": "203.0.113.9, 10.0.0.1"}, "needs an IP address"},
		{subnet, "", attrs{"ip": int64(9)}, "wrong type"},
		{subnet, "", nil, "needs attrs.ip,"},

		{tiers, "u", attrs{"n": int64(3)}, "limit unlimited burst 7"},
		{tiers, "u", attrs{"n": 1.5}, "limit 8 burst 9"},
		{tiers, "u", attrs{"n": int64(0)}, "limit 5 burst 7"},
		{tiers, "u", nil, "needs attrs.n,"},
		{"cost: 0", "u", nil, "amount 0"},
		{"cost: cost * attrs.n", "u", attrs{"n": int64(2)}, "amount 6"},
		{"cost: attrs.n * 2.0", "u", attrs{"n": 1.5}, "amount 3"},
		{"cost: attrs.n", "u", attrs{"n": int64(MaxAmount)}, "amount 1000000000000"},
		{"cost: attrs.n", "u", attrs{"n": int64(MaxAmount + 1)}, "whole number"},
		{"cost: attrs.n", "u", attrs{"n": int64(-1)}, "whole number"},
		{"cost: attrs.n", "u", attrs{"n": 1.5}, "whole number"},
		{"distinct: attrs.n", "u", attrs{"n": int64(42)}, `amount 1 distinct "42"`},
		{"distinct: attrs.n", "u", attrs{"n": numbers(1)}, "to be text"},
		{"distinct: subject\nby: []", "", nil, "needs a subject"},
		{ownDay, "u", attrs{"tz": "Asia/Tokyo"}, "ends in 3h"},
		{ownDay, "u", attrs{"tz": ""}, "IANA"},
		{ownDay, "u", attrs{"tz": "Local"}, "IANA"},
		{ownDay, "u", attrs{"tz": "Asia/../UTC"}, "IANA"},
	} {
		if got := outcome(t, c.fields, c.subject, c.attrs); !strings.Contains(got, c.want) {
			t.Errorf("%q on %q, %.60v:\n got %.200s\nwant %s", c.fields, c.subject, c.attrs, got, c.want)
		}
	}
}

func TestCostlyExpressionsAreStopped(t *testing.T) {
	large := attrs{"list": numbers(900), "text": strings.Repeat("x", 8000)}
	doubled := "[attrs.list]" + strings.Repeat(".map(l, l + l + l + l)", 15) + "[0]"
	nested := "[1]" + strings.Repeat(".map(x, [x"+strings.Repeat(", x", 99)+"])", 7)
	for fields, want := range map[string]string{
		"when: (" + nested + ").all(x, x == x)":                  "cost limit",
		"when: attrs.list.all(a, a >= 0)":                        "keys",
		"when: attrs.list.all(a, attrs.list.all(b, a + b >= 0))": "cost limit",
		"when: attrs.list.all(a, a in attrs.list)":               "cost limit",
		"when: 899 in attrs.list":                                "keys",
		"when: attrs.text.replace('x', attrs.text) == ''":        "1 MB",
		"when: attrs.text.split('').join(attrs.text) == ''":      "1 MB",
		"when: -1 in " + doubled:                                 "cost limit",
		"by: '" + doubled + "'":                                  `policy "p"`,
	} {
		if got := outcome(t, fields, "u", large); !strings.Contains(got, want) {
			t.Errorf("%.80s: got %s, want %s", fields, got, want)
		}
	}
}

func TestEvaluateKeysIgnoresTheCondition(t *testing.T) {
	keys, err := build(t, "when: attrs.missing").EvaluateKeys(&Input{Subject: "u"})
	if err != nil || !slices.Equal(keys, []Key{KeyOf("u")}) {
		t.Errorf("got %q, %v", keys, err)
	}
}

func TestKeysKeepTheirParts(t *testing.T) {
	p, part := build(t, "by: [subject, attrs.x]"), rapid.StringOfN(rapid.RuneFrom([]rune(`a:|,{}\ `)), 1, 4, -1)
	rapid.Check(t, func(t *rapid.T) {
		want := []string{part.Draw(t, "subject"), part.Draw(t, "x")}
		keys, err := p.EvaluateKeys(&Input{Subject: want[0], Attrs: attrs{"x": want[1]}})
		if err != nil || !slices.Equal(keys[0].Parts(), want) {
			t.Fatalf("got %q, %v", keys, err)
		}
	})
}

func TestUsualDecisionAllocatesOnlyItsKey(t *testing.T) {
	set := NewSet([]*Policy{build(t, "algorithm: calendar", "action: a*")})
	terms := Terms{Keys: make([]Key, 0, 1)}
	allocations := testing.AllocsPerRun(100, func() {
		_, _ = set.ForAction("ab")[0].Evaluate(&Input{Subject: "u42", Cost: 1, Now: saturdayNoon}, &terms)
	})
	if allocations != 1 {
		t.Errorf("got %v allocations", allocations)
	}
}

func BenchmarkEvaluate(b *testing.B) {
	in := Input{Action: "a", Subject: "u42", Cost: 1, Now: saturdayNoon,
		Attrs: attrs{"plan": "pro", "ip": "203.0.113.9", "tz": "Europe/Berlin", "tags": []any{"a", "b", "c"}}}
	for _, c := range [][2]string{
		{"plain", "algorithm: calendar"}, {"attribute", "by: attrs.ip"}, {"condition", "when: attrs.plan == 'pro'"},
		{"subnet", "by: subnet(attrs.ip, 24, 64)"}, {"zone", "algorithm: calendar\ntimezone_from: attrs.tz"},
		{"hours", "when: now.getHours(attrs.tz) > 8"}, {"text", "by: attrs.plan.lowerAscii().split('@')[0]"},
		{"exists", "when: attrs.tags.exists(t, t == 'c')"},
	} {
		b.Run(c[0], func(b *testing.B) {
			p, terms := build(b, c[1]), Terms{}
			for b.Loop() {
				if applies, err := p.Evaluate(&in, &terms); !applies {
					b.Fatal(err)
				}
			}
		})
	}
}
