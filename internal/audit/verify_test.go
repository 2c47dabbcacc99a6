package audit_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

var algorithms = []string{"fixed", "calendar", "sliding", "sliding, slices: 4", "token_bucket", "leaky_bucket, queue: 2", "concurrency, durable: true",
	"sliding, distinct: attrs.v", "fixed, distinct: attrs.v", "calendar, mode: shadow"}

func (s *site) applyAll(limit int, per string) {
	policies := make([]string, len(algorithms))
	for i, algorithm := range algorithms {
		policies[i] = fmt.Sprintf(`p%d limit: %d, per: %s, tiers: [{when: "attrs.v == '0'", limit: 6}], algorithm: %s`, i, limit, per, algorithm)
	}
	s.apply(policies...)
}

func TestVerifyFindsNothingInHonestTraffic(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		random := rand.New(rand.NewPCG(1, uint64(len(t.Name()))))
		s.applyAll(3, "1h")
		for step := range 150 {
			s.pass(time.Duration(random.IntN(4)) * 5 * time.Minute)
			var events []request.Event
			for i := range 4 * len(algorithms) {
				name := fmt.Sprint("p", i/4)
				r := call(name, "u", "v", fmt.Sprint(random.IntN(8)))
				r.ID, r.Cost, r.MaxWaitMS = fmt.Sprint(step, "-", i), new(1+random.Int64N(2)), random.Int64N(2)*3_600_000
				switch roll := random.IntN(200); {
				case roll < 16:
					r.Op, r.ID = []wire.Op{wire.OpRefund, wire.OpSettle}[roll%2], fmt.Sprint(step-random.IntN(3), "-", i/4*4)
					r.Cost = new(int64(roll % 2 * random.IntN(4)))
					if r.Op == wire.OpRefund {
						r.Cost = nil
					}
				case roll < 22:
					r.Op = wire.OpRecord
				case roll == 22 && step < 50:
					r.Op, r.Policy = wire.OpReset, []string{name}
				case roll == 23:
					must(s.Admin.Import(t.Context(), root, []request.Event{{At: s.clock.Load() - random.Int64N(3_600_000), Request: r}}))
				case roll == 24:
					s.override(name, "u", 1+policy.Amount(random.IntN(8)))
				}
				// Calls commit a little out of the order of their times.
				events = append(events, request.Event{At: s.clock.Load() + random.Int64N(200) - 100, Request: r})
			}
			s.Limiter.Batch(t.Context(), events)
			if step%25 == 24 {
				s.applyAll(2+random.IntN(4), []string{"1h", "2h"}[step/50%2])
			}
		}
		for _, f := range s.audit("verify").Findings {
			t.Error(f.Message)
		}
		if s.count("charges WHERE op = 'consume'") < 500 || s.count("charges WHERE op = 'refund'") < 10 {
			t.Error("the traffic charged too little to show anything")
		}
	})
}

// plant copies a policy's charges a second later, as if a race had admitted each twice.
func (s *site) plant(name, member, degraded string) {
	must(s.db.Exec(`INSERT INTO charges SELECT series, key, at + 1000, id, shape, version, amount, net, `+member+`, ends_at, cap, burst, used, cost, `+
		degraded+`, policy, op, action, subject, request_id, attrs FROM charges WHERE policy = $1`, name))
}

func TestVerifyCatchesAPlantedOverAdmission(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.applyAll(3, "1d")
		var want []string
		for i := range algorithms {
			name := fmt.Sprint("p", i)
			for v := range 4 {
				r := call(name, "u", "v", fmt.Sprint(v+1))
				r.ID, r.MaxWaitMS = fmt.Sprint(v), 2*day.Milliseconds()
				s.times(1, r)
			}
			s.plant(name, "2 * member", "false")
			want = append(want, "over_admission "+name+" u")
		}
		s.apply("weak limit: 1, per: 1d, algorithm: fixed", "claimed limit: 1, per: 1d, algorithm: fixed")
		s.times(1, call("weak", "u"))
		s.plant("weak", "0", "true")
		s.times(1, call("claimed", "u"))
		s.plant("claimed", "0", "false")
		must(s.db.Exec(`UPDATE charges SET cap = 5 WHERE policy = 'claimed'`)) // no override gave it that
		equal(t, s.found("verify"), append(want, "over_admission claimed u", "degraded_over_cap weak u", "degraded weak"))
	})
}
