package ledger_test

import (
	"testing"

	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
)

// A subject that took 1,000 an hour under a high tier has paid for them an hour later, whatever its tier is by then.
func TestARecountJudgesEachChargeByTheCapOfItsOwnTime(t *testing.T) {
	ways := map[string]func(*testing.T, rig) *policy.Policy{
		"after an import": func(t *testing.T, r rig) *policy.Policy {
			p := compile(t, policy.TokenBucket, 2, "hour", 1)
			imported := consume(p, 4, noon+2*hour, 1)
			imported.Kind, imported.Call.Items[0].Outcome.Charged = ledger.Store, 1
			r.run(t, imported)
			return p
		},
		"after a new period": func(t *testing.T, r rig) *policy.Policy {
			p := compile(t, policy.TokenBucket, 2, "30m", 2)
			r.run(t, consume(p, 4, noon+2*hour, 1))
			return p
		},
	}
	for name, causeRecount := range ways {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, r rig) {
				high := consume(compile(t, policy.TokenBucket, 2, "hour", 1), 2, noon, 1000)
				high.Call.Items[0].Limit = 1000
				r.run(t, high)
				if used := r.used(t, causeRecount(t, r), noon+2*hour); used != 1 || !high.Call.Allowed() {
					t.Errorf("used is %d, want only the last charge", used)
				}
			})
		})
	}
}
