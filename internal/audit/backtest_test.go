package audit_test

import (
	"strings"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
)

func (s *site) backtest(d audit.Draft, policies ...string) audit.Backtest {
	d.Policies = must(policy.ParseFile(file(policies...)))
	return s.follow(must(s.Admin.StartBacktest(s.t.Context(), root, d)).ID)
}

func (s *site) follow(id int64) audit.Backtest {
	for ; ; time.Sleep(20 * time.Millisecond) {
		if b := must(s.Admin.Backtest(s.t.Context(), root, id)); b.State != audit.Running {
			return b
		}
	}
}

func TestABacktestSeesEveryCallOnce(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.apply("post limit: 3, per: 1d, algorithm: fixed", "weekly action: post, limit: 50, per: 7d, algorithm: fixed")
		must(s.Admin.Import(t.Context(), root, []request.Event{{At: s.clock.Load() - 1000, Request: call("post", "old")}}))
		s.override("post", "vip", 9)
		s.times(5, call("post", "u1"))
		s.times(2, call("post", "old"))
		s.times(5, call("post", "vip"))
		s.times(5, call("other", "u1"))
		succeeds(t, s.Flush(t.Context()))
		must(s.db.Exec(`DELETE FROM decisions WHERE subject = $1`, []byte("vip"))) // as if folded: its charges stand in

		b := s.backtest(audit.Draft{}, "post limit: 2, per: 1d, algorithm: fixed, mode: shadow")
		r := b.Result
		equal(t, []int64{b.Events, r.Unseen}, []int64{13, 0})
		equal(t, []audit.Share{r.Today, r.Draft, r.NewlyRefused, r.NewlyAllowed}, []audit.Share{{Events: 2, Subjects: 1}, {Events: 4, Subjects: 2}, {Events: 2, Subjects: 2}, {}})
		equal(t, r.Who, []audit.Affected{{Subject: "u1", Events: 5, Today: 2, Draft: 3}, {Subject: "old", Events: 3, Draft: 1}})
		equal(t, s.backtest(audit.Draft{}, "other by: [attrs.ip], limit: 2, per: 1d, algorithm: fixed").Result.Failed, 5)
	})
}

func TestAnotherReplicaCancelsABacktest(t *testing.T) {
	s := newSite(t, true)
	other := s.replica()
	draft := audit.Draft{Policies: must(policy.ParseFile(file("x limit: 1, per: 1d, algorithm: fixed"))),
		Events: []byte("time,action,subject\n" + strings.Repeat("2027-01-04T10:00:00Z,x,u\n", 2_000_000))}
	started := make(chan audit.Backtest)
	go func() { started <- must(s.Admin.StartBacktest(t.Context(), root, draft)) }()
	for other.count("jobs") == 0 {
		time.Sleep(5 * time.Millisecond)
	}
	must(other.Admin.CancelBacktest(t.Context(), root, must(other.Auditor.Backtests(t.Context(), 0, 1))[0].ID))
	equal(t, other.follow((<-started).ID).State, audit.Cancelled)
}

func TestABacktestKeepsThePoliciesThatShareItsEvents(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.apply("posts action: 'post.*', limit: 9, per: 1d, algorithm: fixed", "photos action: '*.photo', limit: 1, per: 1d, algorithm: fixed",
			"links action: post.link, limit: 1, per: 1d, algorithm: fixed", "apart limit: 1, per: 1d, algorithm: fixed")
		s.override("photos", "u1", 3)
		s.override("links", "u1", 2)
		s.times(4, call("post.photo", "u1"))
		s.times(4, call("post.link", "u1"))
		r := s.backtest(audit.Draft{}, "posts action: 'post.*', limit: 8, per: 1d, algorithm: fixed").Result
		equal(t, []int64{r.Today.Events, r.Draft.Events}, []int64{3, 3})
	})
}
