package ledger

import (
	"context"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// mostUsed is where the algorithms stop counting.
const mostUsed = 1 << 52

// increment gathers the entries that charge one fixed or calendar window, and nothing else durable.
type increment struct {
	store.Increment
	// closed is set by an entry that cannot join, so that those after it keep their place in the order.
	closed bool
}

// share is one entry's part of an increment.
type share struct {
	increment *increment
	// place is the entry's among all entries.
	place int
	item  *counter.Item
	// reached is the increment's Amount with this charge.
	reached int64
}

// Increment is the quick way to run the usual entries: those that charge one fixed or calendar window, and fit. One
// statement does what Begin, Run and Commit would. It reports which entries it committed, and leaves the others as
// they were. An error wraps store.ErrUncertain if some may have been committed.
func (l *Ledger) Increment(ctx context.Context, entries []*Entry) (committed []bool, err error) {
	committed = make([]bool, len(entries))
	if !l.database.CanIncrement() {
		return committed, nil
	}
	increments, shares := gather(entries)
	// A transaction after the statement is a second commit, which pays only if it has little to do.
	if len(shares) == 0 || 4*len(shares) < 3*len(entries) {
		return committed, nil
	}
	charges := make([]store.Charge, len(shares))
	for i, s := range shares {
		c := entries[s.place].charge(s.item)
		c.Amount, c.Net, c.Used = s.item.Amount, s.item.Amount, s.reached-s.increment.Amount
		charges[i] = c
	}
	var stored map[int64]store.Incremented
	err = bounded(ctx, func(ctx context.Context) (err error) {
		stored, err = l.database.Increment(ctx, increments, charges)
		return err
	})
	for _, s := range shares {
		if left, found := stored[entries[s.place].ID]; found {
			s.item.Outcome = counter.Outcome{Used: left.Used, Ends: left.Ends, Charged: s.item.Amount, Stamp: left.Ends}
			committed[s.place] = true
		}
	}
	return committed, err
}

// gather returns an increment for each counter that entries can join, and the shares of the entries that did.
func gather(entries []*Entry) ([]store.Increment, []share) {
	shares := make([]share, 0, len(entries))
	byRow := make(map[store.CounterID]*increment, len(entries))
	for place, e := range entries {
		it := e.loneWindow()
		for id := range e.rows {
			sum := byRow[id]
			if sum == nil {
				sum = &increment{Increment: store.Increment{CounterID: id, Cap: mostUsed}}
				byRow[id] = sum
			}
			if it != nil && sum.add(it, e.Call.Now) {
				shares = append(shares, share{increment: sum, place: place, item: it, reached: sum.Amount})
			} else {
				sum.closed = true
			}
		}
	}
	increments := make([]store.Increment, 0, len(byRow))
	for _, sum := range byRow {
		if sum.Amount > 0 {
			increments = append(increments, sum.Increment)
		}
	}
	return increments, shares
}

// add takes a charge, unless it would be in another window than the first, or could not fit beside the others.
func (sum *increment) add(it *counter.Item, at int64) bool {
	if sum.Amount == 0 {
		sum.Shape, sum.Ends = it.Policy.Shape, it.WindowEnd
		if it.WindowEnd == 0 {
			sum.Ends = min(at+it.Policy.Per, policy.Forever)
		}
	}
	most := sum.Cap
	if it.Verb == counter.Take && it.Limit != policy.Unlimited {
		most = min(most, int64(it.Limit))
	}
	if sum.closed || sum.Shape != it.Policy.Shape || at >= sum.Ends || sum.Amount+it.Amount > most {
		return false
	}
	sum.Amount, sum.Cap = sum.Amount+it.Amount, most
	return true
}

// loneWindow returns the entry's durable item if that is a charge to a plain integer, and all that the entry writes.
func (e *Entry) loneWindow() (window *counter.Item) {
	if e.Kind != Decide || e.Stale || e.Call.Dry || e.Call.Guard != nil {
		return nil
	}
	for i := range e.Call.Items {
		it := &e.Call.Items[i]
		if !isDurable(it) {
			continue
		}
		if window != nil || it.Verb > counter.Force || it.Amount <= 0 || !it.IsInteger() {
			return nil
		}
		window = it
	}
	return window
}
