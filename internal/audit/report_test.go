package audit_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

func (s *site) report(name string) audit.Report {
	return must(s.Admin.Report(s.t.Context(), root, audit.ReportQuery{Name: name}))
}

func top(r audit.Report, row, cells int) string {
	return strings.Join(r.Rows[row].Texts()[:cells], " ")
}

func TestAbusersTopTheirReports(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.apply("like limit: 3, per: day, algorithm: calendar", "buy limit: 500, per: 1m, algorithm: fixed",
			"strict action: buy, limit: 20, per: 1m, algorithm: fixed, mode: shadow")
		for d := range 6 {
			s.pass(day)
			for u := range 30 {
				s.times(1+3*((u+d)%7/6), call("like", fmt.Sprint("u", u), "ip", fmt.Sprint("ip", u), "plan", "free"))
			}
			s.times(3, call("like", "capper"))
		}
		s.times(203, call("like", "hammer"))
		s.times(300, call("buy", "busy"))
		for i := range 14 {
			s.times(1, call("like", fmt.Sprint("puppet", i), "ip", "shared", "plan", "free"))
			s.times(1, call("buy", "hopper", "ip", fmt.Sprint("hop", i%13)))
		}
		for i := range 13 {
			for _, subject := range []string{"busy", "refunder"} {
				s.times(1, wire.Request{Action: "buy", Subject: subject, ID: fmt.Sprint(i)})
				s.times(2, wire.Request{Op: wire.OpRefund, Action: "buy", Subject: subject, ID: fmt.Sprint(i)})
			}
		}
		equal(t, top(s.report("top-refused"), 0, 3), "like hammer 200")
		equal(t, top(s.report("at-cap"), 0, 4), "like capper 6 6")
		equal(t, top(s.report("fan-out"), 0, 4), "subjects per value ip shared 14")
		equal(t, top(s.report("fan-out"), 1, 4), "values per subject ip hopper 13")
		equal(t, top(s.report("refunders"), 0, 5), "buy refunder 13 13 100")
		equal(t, top(s.report("shadow"), 0, 3), "strict busy 293")
		equal(t, top(s.report("traffic"), 1, 6), "buy  340 340 0 0")
		equal(t, s.report("top-refused").Folded, false)
		equal(t, s.found("abuse"), []string{"top-refused like hammer", "at-cap like capper", "fan-out shared", "fan-out hopper",
			"refunders buy refunder", "refunders strict refunder"})

		team := &catalog.Caller{Role: catalog.RoleViewer, Actions: []string{"buy"}}
		equal(t, len(must(s.Admin.Report(t.Context(), team, audit.ReportQuery{Name: "top-refused"})).Rows), 0)
		equal(t, len(must(s.Admin.Report(t.Context(), team, audit.ReportQuery{Name: "fan-out"})).Rows), 1)
		equal(t, len(must(s.Admin.Explain(t.Context(), team, audit.ExplainQuery{Subject: "hammer"})).Timeline), 0)
		equal(t, len(must(s.Admin.Audits(t.Context(), team)).Items[2].Open), 2)
		equal(t, must(s.Admin.Traffic(t.Context(), team, audit.TrafficQuery{})).Overall.Total.Decisions, 340)
	})
}

func TestAFloodIsCountedExactlyAndFolded(t *testing.T) {
	s := newSite(t, false)
	s.apply("x limit: 0, per: 1m, algorithm: fixed")
	const batches = 100
	events := make([]request.Event, 1000)
	for b := range batches {
		for i := range events {
			events[i] = request.Event{At: s.clock.Load(), Request: call("x", fmt.Sprint(b, "-", i))}
			if b > batches/2 && i%50 == 0 {
				events[i].Subject = "heavy"
			}
		}
		s.Limiter.Batch(t.Context(), events)
	}
	r := s.report("top-refused")
	equal(t, []any{r.Folded, r.Rows[0].Subject, top(s.report("traffic"), 0, 5)}, []any{true, "heavy", "x  100000 0 100000"})
	if rows := s.count("decisions") + s.count("tallies"); rows > 25_000 {
		t.Errorf("%d rows", rows)
	}
	b := s.backtest(audit.Draft{}, "x limit: 1, per: 1m, algorithm: fixed")
	equal(t, b.Events+b.Result.Unseen, batches*1000)
}

func TestExplainTellsWhyWithTheVersionOfTheTime(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		sms := `sms by: ["subnet(attrs.ip, 24, 64)"], limit: 1, per: 1m, algorithm: sliding`
		s.apply("post limit: 1, per: 1d, algorithm: sliding", sms)
		step := func(r wire.Request) { s.pass(time.Second); s.times(1, r) }
		step(call("post", "u1"))
		step(call("post", "u1"))
		s.apply(`post limit: 1, per: 1d, algorithm: sliding, tiers: [{when: "has(attrs.pro)", limit: 2}]`)
		step(call("post", "u1", "pro", "yes"))
		step(call("sms", "u2", "ip", "203.0.113.7"))
		step(call("sms", "u1", "ip", "203.0.113.9"))
		explain := func(q audit.ExplainQuery) (e admin.Explanation, lines []string) {
			e = must(s.Admin.Explain(t.Context(), root, q))
			for _, m := range e.Timeline {
				lines = append(lines, fmt.Sprint(m.Kind, " ", m.Policy, " v", m.Version, " ", m.Used, " ", m.Subject))
			}
			return e, lines
		}
		e, lines := explain(audit.ExplainQuery{Subject: "u1"})
		want := []string{"refused sms v1 1 u1", "charged post v2 2 u1", "refused post v1 1 u1", "charged post v1 1 u1"}
		equal(t, lines, want)
		post := e.Counters[0]
		equal(t, []any{len(e.Counters), *post.Limit.Limit, post.Reason, post.FreesAt.Sub(e.At.Time)}, []any{2, int64(2), wire.ReasonLimit, day - 4*time.Second})

		e, lines = explain(audit.ExplainQuery{Subject: "u1", Limit: 3})
		_, older := explain(audit.ExplainQuery{Subject: "u1", Limit: 3, Before: e.Older})
		equal(t, append(lines, older...), want)

		s.pass(time.Second)
		s.override("sms", "203.0.113.0/24", 5)
		e, lines = explain(audit.ExplainQuery{Subject: "203.0.113.9"})
		equal(t, lines, []string{"override sms v0 0 ", "refused sms v1 1 u1", "charged sms v1 1 u2"})
		equal(t, []any{len(e.Overrides), *e.Counters[0].Remaining, e.Related[0].Subject}, []any{1, int64(4), "u1"})
		equal(t, s.times(9, call("sms", "u1", "ip", "203.0.113.9")), 4)
	})
}

func TestCSVRunsNoFormula(t *testing.T) {
	r := audit.Report{Columns: []audit.Column{{Name: "key"}}}
	for _, text := range []string{"=1", " +1", "\t@a", "a;-1", "a-1"} {
		r.Rows = append(r.Rows, audit.Row{Cells: []any{text}})
	}
	equal(t, string(r.CSV()), "\uFEFFkey\n'=1\n\" '+1\"\n\"\t'@a\"\na;'-1\na-1\n")
}

func TestExplainFindsTheStoredKeysOfEachPolicy(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		const rule = " by: [subject, attrs.item], limit: 1, per: 1d, algorithm: fixed"
		s.apply("a"+rule, "b"+rule, "c"+rule, "d"+rule)
		for name, items := range map[string]int{"a": 2, "b": 5, "c": 0, "d": 2} {
			for i := range items {
				s.times(1, call(name, "u1", "item", fmt.Sprint(i)))
			}
			s.times(1, call(name, "u10", "item", "x"))
		}
		succeeds(t, s.Flush(t.Context()))
		must(s.db.Exec(`DELETE FROM decisions`))
		equal(t, len(must(s.Admin.Explain(t.Context(), root, audit.ExplainQuery{Subject: "u1"})).Counters), 9)
	})
}
