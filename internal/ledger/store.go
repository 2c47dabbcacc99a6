package ledger

import (
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/store"
)

// store runs an entry of the kind Store.
func (t *Transaction) store(e *Entry) {
	isNew := !t.hasChargeOf(e)
	if isNew && t.isBoundToAnother(e) {
		// Redis had forgotten the id, and charged a repeat as if it were a new call.
		for row := range e.rows {
			t.addVoid(e.chargeID(row))
		}
		t.markStale(e)
		return
	}
	for i := range e.Call.Items {
		it := &e.Call.Items[i]
		if isDurable(it) && it.Outcome.Charged > 0 && !t.knows(e.chargeID(idOf(it))) {
			t.storeCharge(e, it)
		}
	}
	if g := e.Call.Guard; g != nil && isNew && !t.knows(e.chargeID(receiptID(g.Key))) {
		t.keepReceipt(&e.Call)
	}
	if e.Stale {
		t.markStale(e)
	}
}

// isBoundToAnother reports whether another call held the entry's request id at the entry's time.
func (t *Transaction) isBoundToAnother(e *Entry) bool {
	if e.Call.Guard == nil {
		return false
	}
	receipt, err := counter.ParseReceipt(t.row(receiptID(e.Call.Guard.Key)).State)
	return err == nil && receipt.Nonce != e.ID && receipt.Binding > e.Call.Now
}

func (t *Transaction) storeCharge(e *Entry, it *counter.Item) {
	if it.Verb != counter.Replay || !t.replay(it, e.StoredAt) {
		r := t.row(idOf(it))
		r.uncount()
		r.stale = true
	}
	charge := e.charge(it)
	charge.Degraded = e.Origin.Op != store.OpImport
	t.add(charge)
	e.Added++
}

// replay adds a charge to its row, and notes in its outcome where it landed, for a refund to find.
func (t *Transaction) replay(it *counter.Item, now int64) (succeeded bool) {
	call := counter.Call{Now: now, Items: []counter.Item{*it}}
	t.apply(&call)
	if call.Err != nil {
		return false
	}
	landed := call.Items[0].Outcome
	it.Outcome.Stamp, it.Outcome.Era = landed.Stamp, landed.Era
	return true
}

// void runs an entry of the kind Void.
func (t *Transaction) void(e *Entry) {
	if !t.knows(e.Voids) {
		t.addVoid(e.Voids)
		e.Voided = !slices.ContainsFunc(e.Siblings, t.isStored)
	}
}

func (t *Transaction) isStored(id store.ChargeID) bool {
	charge, isFound := t.found[id]
	return isFound && !charge.Void
}

func (t *Transaction) addVoid(id store.ChargeID) {
	t.add(store.Charge{ChargeID: id, Origin: store.Origin{Op: store.OpVoid}})
}
