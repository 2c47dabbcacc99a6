package policy

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestUsageAndFlips(t *testing.T) {
	for _, c := range []struct {
		old, next string
		usage     Usage
		flips     string
	}{
		{"", "limit: 9\nwhen: cost > 1\nmode: shadow\nmessage: m\ntiers: [{when: true, limit: 1}]", Kept, ""},
		{"per: day", "per: 24h", Kept, ""},
		{"action: [a, b]", "action: [b, a, b]\nby: [subject]\ncost: cost", Kept, ""},
		{`by: attrs.a+"x"`, `by: attrs.a + 'x'`, Kept, ""},
		{"algorithm: calendar", "algorithm: calendar\ntimezone: utc", Kept, ""},
		{"per: day", "per: day\ndurable: false", Kept, "on_error"},
		{"mode: shadow", "", Kept, "mode"},
		{"algorithm: token_bucket", "algorithm: token_bucket\nlimit: 6", Kept, "burst"},
		{"algorithm: token_bucket\nburst: 5", "algorithm: token_bucket\nburst: 5\nlimit: 6", Kept, ""},
		{"per: day\nban: {after: 1, for: 1m}", "per: week\nban: {after: 1, for: 1m}", Recounted, "ban.within"},
		{"per: day", "per: day\nalgorithm: sliding", Recounted, ""},
		{"per: day\nalgorithm: sliding", "per: day\nalgorithm: sliding\nslices: 24", Recounted, ""},
		{"per: day\nalgorithm: token_bucket", "per: day\nalgorithm: token_bucket\nwarmup: 1h", Recounted, ""},
		{"per: day\nalgorithm: calendar\ntimezone: Asia/Tokyo", "per: day\nalgorithm: calendar", Recounted, "timezone"},
		{"per: day\nalgorithm: calendar", "per: day\nalgorithm: calendar\ntimezone_from: attrs.tz", Recounted, ""},
		{"per: 1h", "per: 30m", Afresh, "durable on_error"},
		{"", "per: 1h", Afresh, "durable on_error"},
		{"", "per: 2m", Afresh, ""},
		{"", "shards: 2", Afresh, ""},
		{"", "durable: true\non_error: local", Afresh, ""},
		{"per: day", "per: day\naction: [a, b]", Afresh, ""},
		{"per: day", "per: day\nby: []", Afresh, ""},
		{"per: day", "per: day\ncost: 1", Afresh, ""},
		{"per: day\ndistinct: attrs.x", "per: day", Afresh, ""},
	} {
		d := Compare(build(t, c.old), build(t, c.next))
		var flipped []string
		for _, sentence := range d.Flips {
			flipped = append(flipped, strings.Fields(sentence)[2])
		}
		if d.Usage != c.usage || strings.Join(flipped, " ") != c.flips || len(d.Changes) == 0 {
			t.Errorf("%+v: got %+v", c, d)
		}
	}
}

func TestChanges(t *testing.T) {
	want := Difference{
		Changes: []FieldChange{{"limit", "5", "unlimited"}, {"per", "1m", "day"}, {"by", "", "[]"}, {"on_error", "", "allow"}},
		Usage:   Afresh,
		Flips:   []string{"By default, durable changes from false to true: usage is stored in the database and survives any loss in Redis."},
	}
	p := build(t, "limit: unlimited", "per: day", "by: []", "on_error: allow")
	if diff := cmp.Diff(want, Compare(build(t), p)); diff != "" {
		t.Error(diff)
	}
	if d := Compare(p, p); d.Changes != nil || d.Usage != Kept {
		t.Errorf("no change gave %+v", d)
	}
	var shown []string
	for _, spec := range parseEveryField(t) {
		p, _ := Compile(spec, Stamp{})
		created := Compare(nil, p)
		if created.Usage != Afresh || len(Compare(p, nil).Changes) != len(created.Changes) {
			t.Errorf("creating %s gave %+v", p.Name, created)
		}
		for _, change := range created.Changes {
			shown = append(shown, strings.Split(change.Field, ".")[0])
		}
	}
	slices.Sort(shown)
	if diff := cmp.Diff(jsonNames[Spec](), slices.Compact(shown)); diff != "" {
		t.Errorf("not every field shows in a difference: %s", diff)
	}
}

func TestNextStamp(t *testing.T) {
	old := &Policy{Stamp: Stamp{Version: 1, Series: 2, Shape: 3}}
	for usage, want := range map[Usage]Stamp{Kept: {4, 2, 3}, Recounted: {4, 2, 9}, Afresh: {4, 9, 9}} {
		if got := NextStamp(old, usage, 4, 9); got != want {
			t.Errorf("%s: got %+v", usage, got)
		}
	}
}

func TestSentence(t *testing.T) {
	policies := []*Policy{
		build(t, "action: rename_username", "limit: 1", "per: day", "algorithm: calendar", "timezone: Asia/Shanghai"),
		build(t, "action: '*'", "limit: 1000", "per: 90m", "by: attrs.org"),
		build(t, "action: try", "limit: 2", "per: forever"),
		build(t, "action: export", "algorithm: concurrency", "mode: off"),
		build(t, "action: pay", "limit: 0", "when: |\n  attrs.a &&\n  attrs.b"),
		build(t, "action: star", "distinct: attrs.repo", "algorithm: sliding", "per: 2w"),
		build(t, "action: read", "limit: unlimited"),
	}
	for _, spec := range parseEveryField(t) {
		p, _ := Compile(spec, Stamp{})
		policies = append(policies, p)
	}
	var got []string
	for _, p := range policies {
		got = append(got, p.Sentence())
	}
	if diff := cmp.Diff(sentences, got); diff != "" {
		t.Error(diff)
	}
}

var sentences = []string{
	"Each subject may rename_username once per calendar day in Asia/Shanghai.",
	"Each org may do anything 1,000 times per 1 hour 30 minutes, counted from the first use.",
	"Each subject may try twice in total, ever.",
	"Each subject may export up to 5 at a time, each held for at most 1 minute; this policy is off.",
	"Where a is true and b is true, each subject may never pay.",
	"Each subject may star with 5 different values of repo in any 14 days.",
	"Each subject may read without limit, counted per minute from the first use.",
	"Where staff is missing, everybody together may x or no without limit, counted per calendar month in Asia/Shanghai; " +
		"after 3 strikes within 10 minutes comes a ban for 1 hour, then until lifted; usage lasts only as long as Redis keeps it; " +
		"if no store can decide, requests are allowed; in shadow mode this is only reported, and nothing is refused.",
	"Each subject may do anything matching GET /* 0 times per 1 hour 30 minutes on average, in bursts of up to 5; " +
		"the limit is instead 100 (burst 200) where plan is pro; each request counts as 1.",
	"Each combination of subject and IP network may x 9 times per second, after warming up for 4 seconds.",
	"Each subject may x 9 times in any minute, measured in steps of 1 second; the count is spread over 4 shards.",
	"Each subject may x 9 times per second, evenly spaced, with up to 3 waiting.",
	"Each subject may x for up to 2 units per 6 hours by the clock in the time zone given by its tz; each request counts as its tokens.",
}

func TestSimpleConditionsArePutInWords(t *testing.T) {
	for when, want := range map[string]string{
		"!has(attrs.staff) || !attrs.staff":                       "staff is not true",
		"has(attrs.plan) && attrs.plan == 'pro' && attrs.n >= 4":  "plan is pro and n is at least 4",
		"has(attrs.plan) && attrs.plan != 'pro'":                  "plan is present and plan is not pro",
		"!has(attrs.plan) || attrs.plan == 'free'":                "plan is missing or plan is free",
		"cost > 5 && (!has(attrs.a) || attrs.a != '7')":           `cost is more than 5 and a is not "7"`,
		"attrs.a && (attrs.b < 1.5 || attrs.cost == 'true')":      `a is true and (b is less than 1.5 or attrs.cost is "true")`,
		"('套餐' in attrs) && attrs['套餐'] in ['专业版', 'a, b']":       `套餐 is one of 专业版, "a, b"`,
		"has(attrs.user.plan) || subject.startsWith('test-')":     "user.plan is present or subject starts with test-",
		"now >= timestamp('2027-03-01T00:00:00Z')":                "the time is 2027-03-01T00:00:00Z or later",
		"'admin' in attrs.roles":                                  "",
		"attrs.a == attrs.b":                                      "",
		"attrs.a in []":                                           "",
		"attrs.a == null":                                         "",
		"!(attrs.a == 1)":                                         "",
		"attrs.a && now.getHours() > 8":                           "",
		"attrs.a in attrs || attrs.tags.exists(t, t == 'banned')": "",
	} {
		p, err := Compile(Spec{Name: "p", Action: []string{"pay"}, Per: "1d", Algorithm: Fixed, When: when}, Stamp{})
		if err != nil {
			t.Fatal(err)
		}
		if want == "" {
			want = when
		}
		if got := p.Sentence(); got != "Where "+want+", each subject may never pay." {
			t.Errorf("%s: %s", when, got)
		}
	}
}
