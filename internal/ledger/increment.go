package ledger

import (
	"context"
	"strconv"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/store"
)

// mostUsed is where the algorithms stop counting.
const mostUsed = 1 << 52

// tab gathers the entries that charge one fixed or calendar window, and nothing else durable.
type tab struct {
	store.Increment
	// room is the most that the row may hold for every charge to fit.
	room  int64
	opens bool
	// closed is set by an entry that cannot join: those after it keep their place in the order.
	closed bool
}

// share is one entry's part of a tab.
type share struct {
	tab   *tab
	entry *Entry
	item  int
	// reached is the tab's Amount with this charge.
	reached int64
}

// increment confirms the usual entries without locking their rows and running them again: if a row
// is in the window that Redis charged, and has room, the charges are added to it. It marks those entries as stored.
func (l *Ledger) increment(ctx context.Context, jobs []*job) error {
	entries := countEntries(jobs)
	tabs, shares := gather(jobs, entries)
	// A transaction after the statement is a second commit, which pays only if it has little to do.
	if len(shares) == 0 || 4*len(shares) < 3*entries {
		return nil
	}
	increments, charges := make([]store.Increment, 0, len(tabs)), make([]store.Charge, len(shares))
	for _, t := range tabs {
		if t.Amount > 0 {
			if !t.opens {
				t.Below = t.room + 1
			}
			increments = append(increments, t.Increment)
		}
	}
	for i, s := range shares {
		charges[i] = s.entry.charge(&s.entry.Call.Items[s.item])
		charges[i].Used = s.reached - s.tab.Amount
	}
	return bounded(ctx, func(ctx context.Context) error {
		stored, err := l.store.Increment(ctx, increments, charges)
		for _, s := range shares {
			if used, ok := stored[s.entry.ID]; ok {
				s.accept(used)
			}
		}
		return err
	})
}

// gather returns a tab for each counter of the jobs, and the shares of the entries that joined one.
func gather(jobs []*job, entries int) ([]*tab, []share) {
	var ids []store.CounterID
	tabs, shares := make([]*tab, 0, entries), make([]share, 0, entries)
	byID := make(map[store.CounterID]*tab, entries)
	for _, j := range jobs {
		for _, e := range j.entries {
			ids = e.appendIDs(ids[:0])
			for _, id := range ids {
				t := byID[id]
				if t == nil {
					t = &tab{Increment: store.Increment{CounterID: id}, room: mostUsed}
					byID[id], tabs = t, append(tabs, t)
				}
				if i := e.plainWindow(); i >= 0 && len(ids) == 1 && t.add(&e.Call.Items[i]) {
					shares = append(shares, share{tab: t, entry: e, item: i, reached: t.Amount})
				} else {
					t.closed = true
				}
			}
		}
	}
	return tabs, shares
}

// add takes the item's charge, unless it is in another window than the others, or cannot fit beside them.
func (t *tab) add(it *counter.Item) bool {
	o, limit := &it.Outcome, int64(mostUsed)
	if it.Verb == counter.Take && it.Limit >= 0 {
		limit = int64(it.Limit)
	}
	if t.Amount == 0 {
		t.Shape, t.Ends, t.opens = it.Policy.Shape, o.Stamp, o.Used == o.Charged
	}
	if t.closed || t.Shape != it.Policy.Shape || t.Ends != o.Stamp || t.Amount+o.Charged > limit {
		return false
	}
	t.Amount += o.Charged
	t.room = min(t.room, limit-t.Amount)
	return true
}

// accept gives the entry the usage that the row had. Only a tab's last entry may put Redis right.
func (s share) accept(used int64) {
	e, o := s.entry, &s.entry.Call.Items[s.item].Outcome
	if s.reached == s.tab.Amount && used != o.Used {
		e.States = make([]counter.State, len(e.Call.Items))
		e.States[s.item] = counter.State{Value: strconv.FormatInt(used, 10), Ends: s.tab.Ends}
	}
	e.stored, o.Used = true, used
}

// plainWindow returns the index of the entry's first durable item, if Redis charged it and it is a plain integer, or else -1.
func (e *Entry) plainWindow() int {
	for i := range e.Call.Items {
		if it := &e.Call.Items[i]; isDurable(it) {
			if e.Call.Dry || it.Verb > counter.Force || it.Outcome.Charged <= 0 || !it.IsInteger() {
				break
			}
			return i
		}
	}
	return -1
}
