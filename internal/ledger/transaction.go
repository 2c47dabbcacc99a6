package ledger

import (
	"context"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// transaction holds the rows that a batch of entries needs, and what it has done to them so far.
type transaction struct {
	books   *store.Books
	scratch *counter.Scratch
	rows    map[store.CounterID]*row
	charges []store.Charge
}

type row struct {
	store.Counter
	changed, charged bool
	// unmoved is true if the last call on the row left its state as it was.
	unmoved bool
}

func (r *row) state() counter.State { return counter.State{Value: r.State, Ends: r.Ends, Era: r.Era} }

func (r *row) set(shape int64, s counter.State) {
	next := store.Counter{CounterID: r.CounterID, Shape: shape, State: s.Value, Ends: s.Ends, Era: s.Era}
	r.Counter, r.changed = next, r.changed || next != r.Counter
}

func isDurable(it *counter.Item) bool { return it.Policy.Durable }

func idOf(it *counter.Item) store.CounterID {
	return store.CounterID{Series: it.Policy.Series, Key: it.Key}
}

func receiptID(k counter.ReceiptKey) store.CounterID {
	return store.CounterID{Series: store.ReceiptSeries, Key: policy.KeyOf(k.Subject, k.Action, k.ID)}
}

func (e *Entry) appendIDs(ids []store.CounterID) []store.CounterID {
	if e.Call.Guard != nil {
		ids = append(ids, receiptID(e.Call.Guard.Key))
	}
	for i := range e.Call.Items {
		if it := &e.Call.Items[i]; isDurable(it) {
			ids = append(ids, idOf(it))
		}
	}
	return ids
}

// bounded runs a step that must not wait for ever on a connection that hangs.
func bounded(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	return step(ctx)
}

// within opens the rows, does the work, and commits what it changed if the rows are locked.
// It returns how many charges were new.
func (l *Ledger) within(ctx context.Context, ids []store.CounterID, lock bool, work func(*transaction) error) (added int64, err error) {
	t := &transaction{rows: make(map[store.CounterID]*row, len(ids))}
	var found []store.Counter
	if err := bounded(ctx, func(ctx context.Context) error {
		t.books, found, err = l.store.OpenBooks(ctx, ids, lock)
		return err
	}); err != nil {
		return 0, err
	}
	defer func() { _ = bounded(ctx, func(ctx context.Context) error { t.books.Close(ctx); return nil }) }()
	rows := make([]row, len(found))
	for i, c := range found {
		rows[i].Counter, t.rows[c.CounterID] = c, &rows[i]
	}
	if err := work(t); err != nil || !lock {
		return 0, err
	}
	changed := found[:0]
	for _, r := range t.rows {
		if r.changed {
			changed = append(changed, r.Counter)
		}
	}
	err = bounded(ctx, func(ctx context.Context) error {
		added, err = t.books.Commit(ctx, changed, t.charges)
		return err
	})
	return added, err
}

func (t *transaction) row(id store.CounterID) *row {
	if t.rows[id] == nil {
		t.rows[id] = &row{Counter: store.Counter{CounterID: id}}
	}
	return t.rows[id]
}

// add notes a charge, to be stored with the others.
func (t *transaction) add(c store.Charge) {
	t.charges, t.row(c.CounterID).charged = append(t.charges, c), true
}

// find reports whether a charge is stored, and whether anything is left of it.
func (t *transaction) find(ctx context.Context, id store.ChargeID) (stored, stands bool, err error) {
	err = bounded(ctx, func(ctx context.Context) (err error) {
		stored, stands, err = t.books.Find(ctx, id)
		return err
	})
	return stored, stands, err
}

// flush stores the charges made so far if any is on this counter, for a statement that must see them.
func (t *transaction) flush(ctx context.Context, id store.CounterID) error {
	if !t.row(id).charged {
		return nil
	}
	charges := t.charges
	t.charges, t.row(id).charged = nil, false
	return t.books.AddCharges(ctx, charges)
}

func (l *Ledger) transact(ctx context.Context, scratch *counter.Scratch, jobs []*job, lock bool) error {
	var ids []store.CounterID
	for _, j := range jobs {
		for e := range j.pending {
			ids = e.appendIDs(ids)
		}
	}
	_, err := l.within(ctx, ids, lock, func(t *transaction) error {
		ctx, cancel := context.WithTimeout(ctx, recountTimeout)
		defer cancel()
		t.scratch = scratch
		for _, j := range jobs {
			// Its charges may be stored as debts by now. If it is abandoned later, they wait for our locks.
			if j.abandoned.Load() {
				continue
			}
			for e := range j.pending {
				if err := t.run(ctx, e); err != nil {
					return err
				}
			}
			t.report(j)
		}
		return nil
	})
	return err
}

func (t *transaction) report(j *job) {
	for e := range j.pending {
		e.States = make([]counter.State, len(e.Call.Items))
		for i := range e.Call.Items {
			if it := &e.Call.Items[i]; isDurable(it) && t.row(idOf(it)).Shape == it.Policy.Shape {
				e.States[i] = t.row(idOf(it)).state()
			}
		}
	}
}
