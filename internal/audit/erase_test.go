package audit_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/wire"
)

func TestErasureLeavesNoTraceAndSparesOthers(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		const who = "Zed{42}"
		s.apply("a limit: 1, per: 1d, algorithm: fixed, ban: {after: 200, for: [1d]}", "fast action: a, limit: 9, per: 1m, algorithm: fixed",
			"by-post by: [attrs.post], limit: 1, per: 1d, algorithm: fixed", "pair action: a, by: [action, subject], limit: 9, per: 1d, algorithm: fixed")
		s.times(1, wire.Request{Action: "a", Subject: who, ID: "r1"})
		s.times(201, call("a", who, "ip", "x"))
		s.times(1, call("a", "other"))
		s.times(1, call("by-post", who, "post", "p1"))
		succeeds(t, s.Flush(t.Context()))
		equal(t, len(s.found("abuse")), 1)
		equal(t, s.backtest(audit.Draft{}, "a limit: 2, per: 1d, algorithm: fixed").Result.Who[0].Subject, who)

		erased := must(s.Admin.Erase(t.Context(), root, audit.Erasure{Subject: who, Reason: "asked"}))
		equal(t, []int64{erased.Counters, erased.Charges, erased.Anonymised, erased.Exceptions}, []int64{3, 2, 1, 1})
		s.pass(61 * time.Minute)
		s.audit("retention")
		for table := range strings.FieldsSeq("counters charges samples decisions mentions tallies links jobs exceptions history deliveries") {
			if strings.Contains(s.dump(table), "Zed") {
				t.Errorf("%s still names the subject", table)
			}
		}
		if s.redis != nil {
			equal(t, s.redis.Client().Keys(t.Context(), "*Zed*").Val(), []string{})
		}
		equal(t, []int{s.times(1, call("a", who)), s.times(1, call("a", "other")), s.times(1, call("by-post", "other", "post", "p1"))}, []int{1, 0, 0})

		for _, anyKey := range []bool{false, true} {
			must(s.Admin.Erase(t.Context(), root, audit.Erasure{Subject: "p1", AnyKey: anyKey, Reason: "asked"}))
			equal(t, s.times(1, call("by-post", "other", "post", "p1")) == 1, anyKey)
		}
	})
}

func TestErasureFindsKeysMadeFromTheSubjectAndOnlyItsAlerts(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.apply(`a by: ["subject.lowerAscii()", "subnet(attrs.ip, 24, 64)"], limit: 1, per: 1d, algorithm: fixed, ban: {after: 1, for: [1d]}`)
		receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		defer receiver.Close()
		must(s.Admin.SetWebhook(t.Context(), root, admin.Webhook{Name: "ops", URL: receiver.URL}))
		for _, subject := range []string{"Zed", "other"} {
			equal(t, s.times(2, call("a", subject, "ip", "203.0.113.9")), 1)
		}
		succeeds(t, s.Auditor.Alert(t.Context()))
		equal(t, s.count("deliveries"), 2)

		// Every alert of a ban has a field named policy.
		for _, subject := range []string{"Zed", "policy"} {
			must(s.Admin.Erase(t.Context(), root, audit.Erasure{Subject: subject, Reason: "asked"}))
		}
		equal(t, []int{s.count("deliveries"), s.count("deliveries WHERE body LIKE '%other%'")}, []int{1, 1})
		equal(t, []int{s.times(1, call("a", "Zed", "ip", "203.0.113.9")), s.times(1, call("a", "other", "ip", "203.0.113.9"))}, []int{1, 0})
		equal(t, must(s.Admin.History(t.Context(), root, admin.HistoryFilter{})).Items[0].Deed(), "erase subject")
	})
}

func TestErasureTellsAKeyOfTheSubjectFromOneThatIsShared(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.apply(`own by: ["subject != '' ? 'u:' + subject : 'ip:' + attrs.ip"], limit: 1, per: 1d, algorithm: fixed`,
			`shared by: ["subject.contains('bot')"], limit: 1, per: 1d, algorithm: fixed`)
		round := func() []int { return []int{s.times(1, call("own", "Zed")), s.times(1, call("shared", "Zed"))} }
		equal(t, round(), []int{1, 1})
		must(s.Admin.Erase(t.Context(), root, audit.Erasure{Subject: "Zed", Reason: "asked"}))
		equal(t, round(), []int{1, 0})
	})
}

func TestAnOldVersionThatNoLongerCompilesStopsNeitherVerifyNorErasure(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.apply(`a when: "cost > 0", limit: 1, per: 1d, algorithm: fixed`)
		s.times(1, call("a", "u1"))
		s.apply("a limit: 1, per: 1d, algorithm: fixed")
		s.times(1, call("a", "u2"))
		must(s.db.Exec(`UPDATE policy_versions SET spec = replace(spec, 'cost', 'withdrawn') WHERE version = 1`))

		equal(t, s.audit("verify").Summary, "Checked 1 charge of 1 counter. Passed over 1 counter charged under a version that this run could not read.")
		must(s.Admin.Erase(t.Context(), root, audit.Erasure{Subject: "u1", Reason: "asked"}))
		equal(t, s.times(1, call("a", "u1")), 1)
	})
}

func (s *site) dump(table string) (text string) {
	rows := must(s.db.Query("SELECT * FROM " + table))
	defer rows.Close()
	cells := make([]any, len(must(rows.Columns())))
	for i := range cells {
		cells[i] = new([]byte)
	}
	for rows.Next() {
		succeeds(s.t, rows.Scan(cells...))
		for _, cell := range cells {
			text += string(*cell.(*[]byte))
		}
	}
	succeeds(s.t, rows.Err())
	return text
}
