package ledger

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/store"
)

var scratches = sync.Pool{New: func() any { return counter.NewScratch() }}

// Transaction holds the rows that some entries need, and what it has done to them so far. It must be closed.
type Transaction struct {
	ledger  *Ledger
	books   store.Books
	locked  bool
	scratch *counter.Scratch

	rows map[store.CounterID]*row
	// found holds the charges that were looked up and are stored, and those that this transaction adds.
	found map[store.ChargeID]store.Found
	// latestShapes holds the latest shape of each series.
	latestShapes map[int64]int64
	writes       store.Writes
	// recounted is how many charges have been recounted.
	recounted int
}

type row struct {
	store.Counter
	changed, stale, wasReset bool
	// unmoved is true if the last call on the row left its state as it was.
	unmoved bool
}

func (r *row) state() counter.State { return counter.State{Value: r.State, Ends: r.Ends, Era: r.Era} }

func (r *row) set(shape int64, s counter.State) {
	next := store.Counter{CounterID: r.CounterID, Shape: shape, State: s.Value, Ends: s.Ends, Era: s.Era}
	r.changed = r.changed || next != r.Counter
	r.Counter = next
}

// isCounted reports whether the row's state takes in all its charges, in this shape.
func (r *row) isCounted(shape int64) bool { return r.Shape == shape || r.Shape == 0 }

// uncount leaves the row to be recounted. A recount that began before this sees by the new number that it is out of
// date.
func (r *row) uncount() { r.set(-1-rand.Int64N(1<<62), r.state()) }

// Begin opens the entries' rows, locked if anything is to be written, and recounts those that need it. It gives an
// entry that cannot run ErrOutdated, ErrRecounting or ErrDeferred.
func (l *Ledger) Begin(ctx context.Context, entries []*Entry, lock bool) (*Transaction, error) {
	t, err := l.open(ctx, openingFor(entries, lock))
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if err := t.prepare(ctx, e); err != nil {
			t.Close(ctx)
			return nil, err
		}
	}
	return t, nil
}

func (l *Ledger) open(ctx context.Context, opening store.Opening) (*Transaction, error) {
	t := &Transaction{ledger: l, locked: opening.Lock, rows: make(map[store.CounterID]*row, len(opening.Rows))}
	var opened *store.Opened
	err := bounded(ctx, func(ctx context.Context) (err error) {
		t.books, opened, err = l.database.OpenBooks(ctx, opening)
		return err
	})
	if err != nil {
		return nil, err
	}
	t.scratch, _ = scratches.Get().(*counter.Scratch)
	t.found, t.latestShapes = opened.Charges, opened.Shapes
	rows := make([]row, len(opened.Rows))
	for i, c := range opened.Rows {
		rows[i].Counter = c
		t.rows[c.CounterID] = &rows[i]
	}
	return t, nil
}

func openingFor(entries []*Entry, lock bool) store.Opening {
	o := store.Opening{Lock: lock}
	for _, e := range entries {
		o.Charges = e.appendLookups(o.Charges)
		for id := range e.rows {
			o.Rows = append(o.Rows, id)
			if id.Series != store.ReceiptSeries {
				o.Series = append(o.Series, id.Series)
			}
		}
	}
	slices.Sort(o.Series)
	o.Series = slices.Compact(o.Series)
	return o
}

// prepare brings the entry's rows into the shapes of its items, or gives the entry the reason why it cannot.
func (t *Transaction) prepare(ctx context.Context, e *Entry) (err error) {
	for i := range e.Call.Items {
		it := &e.Call.Items[i]
		switch {
		case !e.counts(it):
		case it.Policy.Shape < t.latestShapes[it.Policy.Series]:
			e.Call.Err = ErrOutdated
		case !t.row(idOf(it)).isCounted(it.Policy.Shape):
			err = t.recount(ctx, e, it)
		}
		if err != nil || e.Call.Err != nil {
			return err
		}
	}
	return nil
}

// Run carries out an entry on the transaction's rows, unless it has an error. Nothing is stored before Commit.
func (t *Transaction) Run(e *Entry) {
	for i := range e.Call.Items {
		it := &e.Call.Items[i]
		// An earlier entry may have left the row to be recounted.
		if e.Call.Err == nil && e.counts(it) && !t.row(idOf(it)).isCounted(it.Policy.Shape) {
			e.Call.Err = ErrDeferred
		}
	}
	if e.Call.Err != nil {
		return
	}
	switch e.Kind {
	case Decide:
		t.decide(e)
	case Store:
		t.store(e)
	case Void:
		t.void(e)
	}
}

// State returns a row as it now stands. It returns false for a counter that is not counted in this shape.
func (t *Transaction) State(id store.CounterID, shape int64) (counter.State, bool) {
	r := t.row(id)
	return r.state(), r.isCounted(shape)
}

// Knows reports, for each charge or receipt, whether it is stored or void, by this transaction or an earlier one.
// Their rows must be among the transaction's.
func (t *Transaction) Knows(ctx context.Context, ids []store.ChargeID) ([]bool, error) {
	var found map[store.ChargeID]store.Found
	err := bounded(ctx, func(ctx context.Context) (err error) {
		found, err = t.books.Find(ctx, ids)
		return err
	})
	maps.Copy(t.found, found)
	known := make([]bool, len(ids))
	for i, id := range ids {
		known[i] = t.knows(id)
	}
	return known, err
}

func (t *Transaction) knows(id store.ChargeID) bool {
	if _, found := t.found[id]; found || id.Series != store.ReceiptSeries {
		return found
	}
	receipt, err := counter.ParseReceipt(t.row(id.CounterID).State)
	return err == nil && receipt.Nonce == id.ID
}

// Commit stores what the entries did, if the rows are locked. An error wraps store.ErrUncertain if it may have.
func (t *Transaction) Commit(ctx context.Context) error {
	if !t.locked {
		return nil
	}
	mark := rand.Int64()
	for id, r := range t.rows {
		if r.changed {
			t.writes.Rows = append(t.writes.Rows, r.Counter)
		}
		if r.stale {
			t.writes.Stale = append(t.writes.Stale, store.StaleRow{CounterID: id, Mark: mark})
		}
	}
	return bounded(ctx, func(ctx context.Context) error { return t.books.Commit(ctx, &t.writes) })
}

// Close rolls back whatever was not committed.
func (t *Transaction) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, StatementTimeout)
	defer cancel()
	t.books.Close(ctx)
	scratches.Put(t.scratch)
}

func (t *Transaction) row(id store.CounterID) *row {
	if t.rows[id] == nil {
		t.rows[id] = &row{Counter: store.Counter{CounterID: id}}
	}
	return t.rows[id]
}

// add notes a charge, to be stored at the commit.
func (t *Transaction) add(c store.Charge) {
	t.writes.Charges = append(t.writes.Charges, c)
	t.found[c.ChargeID] = store.Found{Void: c.Op == store.OpVoid, Stands: c.Net > 0}
}

// markStale notes that Redis does not know what the entry did to its rows.
func (t *Transaction) markStale(e *Entry) {
	for id := range e.rows {
		t.row(id).stale = true
	}
}

// apply runs a call of durable items on their rows.
func (t *Transaction) apply(call *counter.Call) {
	var buffer [4]string
	names := buffer[:0]
	t.scratch.Reset()
	for i := range call.Items {
		names = append(names, call.Items[i].Name())
		t.scratch.Set(names[i], t.row(idOf(&call.Items[i])).state())
	}
	if g := call.Guard; g != nil {
		t.scratch.Set(g.Key.Name(), t.row(receiptID(g.Key)).state())
	}
	t.scratch.Run([]*counter.Call{call})
	if call.Err != nil || call.Dry {
		return
	}
	for i, name := range names {
		r, state := t.row(idOf(&call.Items[i])), t.scratch.Get(name)
		r.unmoved = state == r.state()
		r.set(call.Items[i].Policy.Shape, state)
	}
}

// keepReceipt stores the receipt of an allowed call, if it has one, for as long as its id lasts.
func (t *Transaction) keepReceipt(call *counter.Call) {
	if call.Guard == nil {
		return
	}
	state := counter.State{Value: call.Receipt(), Ends: counter.ReceiptEnds(call.Guard.Value)}
	t.row(receiptID(call.Guard.Key)).set(0, state)
}
