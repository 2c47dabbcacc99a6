package audit_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
)

// Nothing runs in a site's background, so each step finds a ban that nobody has published.
func TestALadderBanShowsEverywhereStraightAfterTheAnswer(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		ctx, manager := t.Context(), s
		if s.redis != nil {
			manager = s.replica()
		}
		s.apply("a limit: 1, per: 1d, algorithm: fixed, ban: {after: 1, for: [1d]}")
		ban := func(subject string) {
			equal(t, s.times(2, call("a", subject)), 1)
		}
		deeds := func(subject string) (all []string) {
			filter := admin.HistoryFilter{Key: []string{subject}}
			for _, e := range must(manager.Admin.History(ctx, root, filter)).Items {
				all = append(all, e.Author+" "+e.Deed())
			}
			return all
		}

		ban("listed")
		equal(t, must(manager.Admin.Bans(ctx, root, admin.ExceptionFilter{})).Items[0].Rung, 1)
		equal(t, deeds("listed"), []string{"freqcap start ban"})

		ban("explained")
		story := must(manager.Admin.Explain(ctx, root, audit.ExplainQuery{Subject: "explained"})).Story
		equal(t, len(story.Exceptions), 1)
		equal(t, slices.ContainsFunc(story.Timeline, func(m audit.Moment) bool { return m.Verb == "start" }), true)

		ban("lifted")
		succeeds(t, manager.Admin.LiftBan(ctx, root, admin.Target{Policy: "a", Key: []string{"lifted"}}, "appeal"))
		equal(t, deeds("lifted"), []string{"root lift ban", "freqcap start ban"})

		ban("Zed")
		equal(t, must(manager.Admin.Erase(ctx, root, audit.Erasure{Subject: "Zed", Reason: "asked"})).Exceptions, 1)
		equal(t, strings.Contains(s.dump("history")+s.dump("started_bans"), "Zed"), false)
		succeeds(t, s.Catalog.Refresh(ctx))
		equal(t, s.times(1, call("a", "Zed")), 1)

		ban("before the webhook")
		receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		defer receiver.Close()
		must(manager.Admin.SetWebhook(ctx, root, admin.Webhook{Name: "ops", URL: receiver.URL}))
		ban("announced")
		succeeds(t, manager.Auditor.Alert(ctx))
		equal(t, s.count("deliveries"), 1)
		equal(t, s.count("deliveries WHERE event = 'ban.started' AND body LIKE '%announced%'"), 1)
	})
}
