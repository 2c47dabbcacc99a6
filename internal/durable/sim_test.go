package durable

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/testenv"
)

// The simulation drives the real limiter, protocol, ledger and Lua, on the in-process keyspace and SQLite. One seed
// decides the calls, the faults, and which activity takes each next step, so a run can be repeated exactly.
var (
	simRuns = flag.Uint64("sim.runs", 3000, "how many runs to simulate")
	simSeed = flag.Uint64("sim.seed", 1, "the seed of the first run; each run takes the next")
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestThePromiseHoldsInSimulation(t *testing.T) {
	var (
		taken atomic.Uint64
		seen  tally
	)
	t.Run("workers", func(t *testing.T) {
		for worker := range 2 {
			t.Run(fmt.Sprint(worker), func(t *testing.T) {
				t.Parallel()
				engines := newEngines(t)
				for n := taken.Add(1); n <= *simRuns; n = taken.Add(1) {
					w := newWorld(engines, *simSeed+n-1, &seen)
					if violation := w.simulate(); violation != "" {
						taken.Store(*simRuns)
						t.Fatalf("violation with -sim.seed %d: %s\n%s", w.seed, violation, strings.Join(w.log, "\n"))
					}
				}
			})
		}
	})
	t.Logf("%d runs: %s", *simRuns, &seen)
	if missing := seen.missing(); len(missing) > 0 && *simRuns >= 1000 && !t.Failed() {
		t.Errorf("no run came to %v", missing)
	}
}

func TestThePromiseHoldsInRunsThatComeToRareCases(t *testing.T) {
	engines := newEngines(t)
	for name, seed := range map[string]uint64{
		"a sweep voids the receipt of a call that was refunded, and whose id was taken again":      20859,
		"a repeat finds a receipt, which is then synced as refunded, and cannot reach the ledger":  57733,
		"a call that one slot refused is revoked before it undoes the other, and the ledger fails": 73938,
		"a second payer of an owed call spoils the sync of a reset":                                435138,
	} {
		if violation := newWorld(engines, seed, &tally{}).simulate(); violation != "" {
			t.Errorf("%s: %s", name, violation)
		}
	}
}

func TestASeedRepeatsItsRun(t *testing.T) {
	engines := newEngines(t)
	for seed := range uint64(20) {
		first := newWorld(engines, seed, &tally{})
		first.simulate()
		second := newWorld(engines, seed, &tally{})
		second.simulate()
		if a, b := strings.Join(first.log, "\n"), strings.Join(second.log, "\n"); a != b {
			t.Fatalf("seed %d ran in two ways:\n%s\n\n%s", seed, a, b)
		}
	}
}

// simulate plays one run, and returns the promise that it broke, if any. In each phase one store misbehaves, as do the
// replicas. Between phases the background work makes the stores whole.
func (w *world) simulate() (violation string) {
	defer w.killAll()
	if w.algorithm == policy.TokenBucket {
		w.spendAtTheHighTier()
	}
	for range 1 + w.random.IntN(3) {
		w.playPhase([]failing{ledgerFails, ledgerFails, redisFails}[w.random.IntN(3)])
		if violation := w.makeWhole(); violation != "" {
			return violation
		}
	}
	if violation := w.compareStores(); violation != "" {
		return violation
	}
	return w.checkHistory()
}

func (w *world) playPhase(what failing) {
	w.beginPhase(what)
	for range 1 + w.random.IntN(2) {
		for range 1 + w.random.IntN(3) {
			calls := 1 + w.random.IntN(3)
			w.spawn(nil, "caller", func() { w.callInTurn(calls) })
		}
		for range w.random.IntN(4) {
			w.spawn(nil, "background", w.tendOnce)
		}
		w.spawn(nil, "faults", w.injectFaults)
		w.runUntilIdle()
		if w.chance(12) {
			w.passTwoDays()
		}
	}
}

// chance reports true so many times in a hundred.
func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
