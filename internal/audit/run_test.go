package audit_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/testenv"
	"github.com/freqcap/freqcap/wire"
)

// together runs a pass on several replicas at once.
func together(t *testing.T, sites []*site, pass func(*site) error) {
	var all sync.WaitGroup
	for _, s := range sites {
		all.Go(func() {
			if err := pass(s); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

func TestAuditsRunOncePerPeriodAndCatchUp(t *testing.T) {
	s := newSite(t, true)
	s.config.Audit.Schedules = map[string]string{"abuse": audit.Off, "hygiene": "@every 6h"}
	sites := []*site{s.replica(), s.replica(), s.replica()}
	runs := func(after time.Duration) []int {
		s.pass(after)
		together(t, sites, func(s *site) error { return s.Auditor.RunDue(t.Context()) })
		count := func(kind string) int { return s.count("jobs WHERE state = 'done' AND kind = '" + kind + "'") }
		return []int{count("reconcile"), count("hygiene"), count("verify"), count("abuse")}
	}
	equal(t, runs(0), []int{1, 1, 1, 0})
	equal(t, runs(time.Minute), []int{1, 1, 1, 0})
	equal(t, runs(time.Hour), []int{2, 1, 1, 0})
	equal(t, runs(5*day), []int{3, 2, 2, 0})
	// A run whose replica died is done again.
	must(s.db.Exec(`UPDATE jobs SET state = 'running', alive_at = 0 WHERE id = (SELECT max(id) FROM jobs WHERE kind = 'verify')`))
	equal(t, runs(0), []int{3, 2, 2, 0})
	equal(t, s.count("jobs WHERE state = 'interrupted'"), 1)
}

func TestReconcileRepairsRedis(t *testing.T) {
	s := newSite(t, true)
	ctx, redis := t.Context(), s.redis.Client()
	s.apply("a limit: 5, per: 1d, algorithm: fixed", "b limit: 5, per: 1m, algorithm: sliding")
	for _, subject := range []string{"high", "lost", "right:{x}"} {
		s.times(2, call("a", subject))
	}
	s.times(1, call("b", "endless"))
	equal(t, s.found("reconcile"), nil)

	key := func(subject string) string { return redis.Keys(ctx, "*{"+subject+"}*").Val()[0] }
	high, lost, endless := key("high"), key("lost"), key("endless")
	orphan := strings.Replace(high, "high", "orphan", 1)
	redis.IncrBy(ctx, high, 3)
	redis.Copy(ctx, high, orphan, 0, false)
	redis.Del(ctx, lost)
	redis.Persist(ctx, endless)
	redis.Set(ctx, "foreign", 1, 0)
	redis.ConfigSet(ctx, "maxmemory-policy", "volatile-lru")
	equal(t, s.found("reconcile"), []string{"eviction", "drift a", "missing_ttl", "lost a"})
	redis.Persist(ctx, endless)
	equal(t, s.audit("reconcile").Findings[1].Message, "Keys in Redis that had no expiry were given one: 1.")
	equal(t, []string{redis.Get(ctx, high).Val(), redis.Get(ctx, lost).Val(), redis.Get(ctx, orphan).Val()}, []string{"2", "2", ""})
	equal(t, []bool{redis.TTL(ctx, endless).Val() > 0, redis.TTL(ctx, "foreign").Val() > 0}, []bool{true, false})
}

func TestHygiene(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.apply("used limit: 5, per: 1d, algorithm: fixed", "idle limit: 5, per: 1d, algorithm: fixed")
		s.pass(2 * day)
		s.times(1, call("used", "u"))
		s.times(1, call("stray", "u"))
		s.override("used", "vip", 9)
		first := s.audit("hygiene")
		s.pass(time.Hour)
		equal(t, s.found("hygiene"), []string{"idle_policy idle", "no_policy stray", "override_ending used vip"})
		equal(t, s.audit("hygiene").Findings[0].Since, first.StartedAt)
		equal(t, first.Findings[1].Message, "No policy names the action stray, so it is always allowed. Requests in the last week: 1.")
	})
}

func TestRetentionKeepsWhatStillCounts(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.apply("daily limit: 1, per: 1d, algorithm: fixed", "grown limit: 1, per: 1d, algorithm: sliding", "gone limit: 1, per: forever, algorithm: fixed",
			"ever limit: 1, per: forever, algorithm: fixed", "yearly limit: 1, per: year, algorithm: calendar", "slow limit: 1, per: 100d, algorithm: token_bucket")
		kept := []string{"grown", "ever", "yearly", "slow"}
		for _, action := range append(kept, "gone") {
			s.times(2, call(action, "u", "ip", "x"))
		}
		s.times(1, wire.Request{Action: "daily", Subject: "u", ID: "r1"})
		s.override("daily", "u", 5)
		must(s.Admin.DeletePolicy(t.Context(), root, "gone", 1, admin.Options{}))
		s.pass(29 * day)
		s.audit("retention")
		equal(t, []int{s.count("charges"), s.count("counters"), s.count("decisions")}, []int{6, 6, 11})

		s.apply("grown limit: 1, per: 90d, algorithm: sliding")
		s.pass(20 * day)
		s.audit("retention")
		equal(t, []int{s.count("charges"), s.count("counters")}, []int{4, 4})
		for table := range strings.FieldsSeq("decisions tallies links exceptions") {
			equal(t, s.count(table), 0)
		}
		// A change of shape recounts each counter from its charges alone.
		s.apply("ever limit: 1, per: 300d, algorithm: sliding", "yearly limit: 1, per: 200d, algorithm: fixed", "slow limit: 1, per: 99d, algorithm: fixed")
		for _, action := range kept {
			equal(t, s.times(1, call(action, "u")), 0)
		}
	})
}

func TestAlertsAreSignedRetriedAndSentOnce(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		var (
			mu       sync.Mutex
			verifier *webhooks.Webhook
			status   = http.StatusFound
			received []string
		)
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			body := must(io.ReadAll(r.Body))
			if err := verifier.Verify(body, r.Header); err != nil || r.URL.Path != "/" {
				t.Errorf("%s: %v", r.URL.Path, err)
			}
			received = append(received, strings.Split(string(body), `"`)[3])
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
		}))
		defer receiver.Close()
		s.apply("x limit: 1, per: 1d, algorithm: fixed, ban: {after: 3, for: [1h]}")
		secret := must(s.Admin.SetWebhook(t.Context(), root, admin.Webhook{Name: "ops", URL: receiver.URL, SpikeMin: 10})).Secret
		sites := []*site{s}
		if s.redis != nil {
			sites = append(sites, s.replica(), s.replica())
		}
		round := func(after time.Duration, answer int) []string {
			s.pass(after)
			mu.Lock()
			verifier, status, received = must(webhooks.NewWebhook(secret)), answer, nil
			mu.Unlock()
			together(t, sites, func(s *site) error { return s.Auditor.Alert(t.Context()) })
			mu.Lock()
			defer mu.Unlock()
			return slices.Sorted(slices.Values(received))
		}
		s.times(20, call("x", "u"))
		s.times(1, call("stray", "u"))
		s.audit("hygiene")
		s.audit("hygiene")
		all := []string{audit.FindingsEvent, audit.BanEvent, audit.SpikeEvent}
		equal(t, round(0, http.StatusFound), all)
		equal(t, round(time.Second, http.StatusOK), nil)
		equal(t, round(5*time.Second, http.StatusOK), all)
		equal(t, round(time.Hour, http.StatusOK), nil)
		equal(t, s.count("deliveries WHERE state = 'delivered' AND attempts = 2"), 3)
	})
}

func TestReconcileAndErasureReachEveryMasterOfACluster(t *testing.T) {
	s := newSite(t, true)
	s.config.Redis = testenv.Cluster(t, 0).URL
	s = s.replica()
	s.apply("a limit: 1, per: 1d, algorithm: fixed", "b by: [attrs.k, subject], limit: 1, per: 1m, algorithm: fixed")
	for subject := range strings.SplitSeq("abcdefghij", "") {
		s.times(1, call("a", subject))
		s.times(1, call("b", subject, "k", "x:y"))
	}
	equal(t, s.audit("reconcile").Summary, "Compared 10 durable counters, looked at 20 live keys, and repaired 0 counters.")
	for subject := range strings.SplitSeq("abcdefghij", "") {
		equal(t, must(s.Admin.Erase(t.Context(), root, audit.Erasure{Subject: subject, Reason: "asked"})).LiveKeys, 2)
	}
}
