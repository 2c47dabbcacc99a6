package ledger

import (
	"context"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/store"
)

// swap confirms the usual entry, which charged one fixed or calendar window, without locking and
// running it again: if the row holds what Redis did before the charge, Redis's outcome is the row's
// too. It marks those entries as swapped, and returns the jobs that still need a transaction.
func (l *Ledger) swap(ctx context.Context, jobs []*job) ([]*job, error) {
	var (
		ids     []store.CounterID
		entries int
	)
	for _, j := range jobs {
		entries += len(j.entries)
	}
	charges, owners := make([]store.Charge, 0, entries), make(map[int64]*Entry, entries)
	seen := make(map[store.CounterID]bool, entries)
	for _, j := range jobs {
		for _, e := range j.entries {
			ids = e.appendIDs(ids[:0])
			// A later entry on the same counter keeps its place in the order.
			if it := e.plainWindow(); it != nil && len(ids) == 1 && !seen[ids[0]] {
				charges, owners[e.ID] = append(charges, e.charge(it)), e
			}
			for _, id := range ids {
				seen[id] = true
			}
		}
	}
	// A transaction after the statement is a second commit, which pays only if it has little to do.
	if 4*len(charges) < 3*entries {
		return jobs, nil
	}
	err := bounded(ctx, func(ctx context.Context) error {
		stored, err := l.store.Swap(ctx, charges)
		for _, id := range stored {
			owners[id].swapped = err == nil
		}
		return err
	})
	return slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool {
		return !slices.ContainsFunc(j.entries, func(e *Entry) bool { return !e.swapped })
	}), err
}

// unswapped yields the job's entries that still need a transaction.
func (j *job) unswapped(yield func(*Entry) bool) {
	for _, e := range j.entries {
		if !e.swapped && !yield(e) {
			return
		}
	}
}

// plainWindow returns the entry's first durable item, if Redis charged it and it is a plain integer.
func (e *Entry) plainWindow() *counter.Item {
	for i := range e.Call.Items {
		if it := &e.Call.Items[i]; isDurable(it) {
			if e.Call.Dry || it.Verb > counter.Force || it.Outcome.Charged <= 0 || !it.IsInteger() {
				return nil
			}
			return it
		}
	}
	return nil
}
