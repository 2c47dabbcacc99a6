package ledger_test

import (
	"testing"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// owed returns the entry that stores, at a later time, a charge of 1 that Redis made and stamped.
func owed(p *policy.Policy, id, at, stamp, storedAt int64) *ledger.Entry {
	e := consume(p, id, at, 1)
	e.Kind, e.StoredAt = ledger.Store, storedAt
	it := &e.Call.Items[0]
	it.Verb, it.At, it.Stamp = counter.Replay, at, stamp
	it.Outcome = counter.Outcome{Charged: 1, Stamp: stamp}
	return e
}

func void(e *ledger.Entry) *ledger.Entry {
	row := store.CounterID{Series: e.Call.Items[0].Policy.Series, Key: e.Call.Items[0].Key}
	return &ledger.Entry{Kind: ledger.Void, Voids: store.ChargeID{CounterID: row, At: e.Call.Now, ID: e.ID}}
}

func TestAnOwedChargeIsStoredOnceWhateverTheLimit(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		p := compile(t, policy.Calendar, 1, "hour", 1)
		r.run(t, consume(p, 2, noon, 1))
		r.run(t, owed(p, 4, noon+1, noon+hour, noon+2), owed(p, 4, noon+1, noon+hour, noon+2))
		r.run(t, owed(p, 4, noon+1, noon+hour, noon+3))
		if used := r.used(t, p, noon+4); used != 2 {
			t.Errorf("used is %d, want 2", used)
		}
	})
}

func TestAnOwedChargeCountsOnlyInItsOwnWindow(t *testing.T) {
	for _, algorithm := range []policy.Algorithm{policy.Fixed, policy.Calendar, policy.Sliding} {
		t.Run(string(algorithm), func(t *testing.T) {
			onBoth(t, func(t *testing.T, r rig) {
				p := compile(t, algorithm, 5, "hour", 1)
				r.run(t, consume(p, 2, noon+hour+minute, 1))
				r.run(t, owed(p, 4, noon, noon+hour, noon+hour+2*minute))
				if used := r.used(t, p, noon+hour+3*minute); used != 1 {
					t.Errorf("used is %d, want only the later charge", used)
				}
			})
		})
	}
}

func TestAnOwedChargeThatWasOvertakenEndsAtItsOwnTime(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		p := compile(t, policy.Sliding, 5, "hour", 1)
		r.run(t, consume(p, 2, noon+30*minute, 1))
		r.run(t, owed(p, 4, noon, noon+hour, noon+31*minute))
		for at, want := range map[int64]int64{noon + hour - 1: 2, noon + hour: 1} {
			if used := r.used(t, p, at); used != want {
				t.Errorf("after %d ms used is %d, want %d", at-noon, used, want)
			}
		}
	})
}

func TestAVoidCallIsNeverChargedAndAStoredOneIsNeverVoided(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		p := compile(t, policy.Fixed, 5, "hour", 1)
		stored, late := consume(p, 2, noon, 1), consume(p, 4, noon, 1)
		r.run(t, stored)
		r.run(t, void(stored), void(late))
		r.incrementOrRun(t, []*ledger.Entry{late})
		r.run(t, owed(p, 4, noon, noon+hour, noon+1))
		if used := r.used(t, p, noon+2); used != 1 || !late.Spent {
			t.Errorf("used is %d, and the void call is spent: %t; want 1 and true", used, late.Spent)
		}
	})
}

// A call may be stored again long after, when its id has been used and refunded by another.
func TestAChargeStoredAgainDoesNotBindItsIDAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		p := compile(t, policy.Fixed, 5, "hour", 1)
		key := counter.ReceiptKey{Action: "a", Subject: "u", ID: "1"}
		for i, step := range []struct{ id, at, binding, wantID int64 }{
			{id: 2, at: noon, binding: noon + 1, wantID: 2},
			{id: 4, at: noon + 2, binding: 0, wantID: 4},
			{id: 2, at: noon, binding: noon + 1, wantID: 4},
			{id: 6, at: noon + 3, binding: noon + 9, wantID: 6},
			{id: 8, at: noon + 4, binding: noon + 9, wantID: 6},
		} {
			receipt := counter.Receipt{Binding: step.binding, Ends: noon + hour, Nonce: step.id}
			e := owed(p, step.id, step.at, noon+hour, noon+5)
			e.Call.Guard = &counter.Guard{Key: key, Value: receipt.String()}
			r.run(t, e)
			if got := counter.ReceiptNonce(r.row(t, ledger.RowID(key.Row())).State); got != step.wantID {
				t.Fatalf("step %d left the receipt of call %d, want that of %d", i, got, step.wantID)
			}
		}
		if used := r.used(t, p, noon+6); used != 3 {
			t.Errorf("used is %d, want 3: the last call repeats the one before it", used)
		}
	})
}
