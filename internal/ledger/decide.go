package ledger

import (
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/store"
)

// decide runs an entry of the kind Decide.
func (t *Transaction) decide(e *Entry) {
	call := &e.Call
	if g := call.Guard; g != nil && g.Expect == counter.ExpectNothing { // a look-up needs no algorithm
		call.Conflict, call.Found = true, t.row(receiptID(g.Key)).State
		return
	}
	part := call.Part(isDurable)
	if g := call.Guard; g != nil {
		part.Guard = &counter.Guard{Key: g.Key, Expect: g.Expect}
	}
	// A spent call is still run dry, since its id may have a receipt to answer with.
	e.Spent = e.mayBeSpent() && t.hasChargeOf(e)
	part.Dry = part.Dry || e.Spent
	skipOtherShapes(e, part)
	t.apply(part)
	call.Merge(part, isDurable)
	call.Agree()
	if part.Dry || !call.Allowed() {
		return
	}
	for i := range call.Items {
		if isDurable(&call.Items[i]) {
			t.note(e, i)
		}
	}
	t.keepReceipt(call)
	if e.Stale {
		t.markStale(e)
	}
}

// hasChargeOf reports whether any of the entry's charges is stored or void.
func (t *Transaction) hasChargeOf(e *Entry) bool {
	for row := range e.rows {
		if _, found := t.found[e.chargeID(row)]; found {
			return true
		}
	}
	return false
}

// skipOtherShapes keeps the algorithms from amending charges that were made under another shape. They would not find
// them in the state.
func skipOtherShapes(e *Entry, part *counter.Call) {
	place := 0
	for i := range e.Targets {
		if !isDurable(&e.Call.Items[i]) {
			continue
		}
		if e.amendsOtherShape(i) {
			part.Items[place].Amount = 0
		}
		place++
	}
}

func (e *Entry) amendsOtherShape(i int) bool {
	it := &e.Call.Items[i]
	return it.Verb == counter.Amend && it.Amount != 0 && e.Targets[i].Shape != it.Policy.Shape
}

// note records what item i of an allowed entry did.
func (t *Transaction) note(e *Entry, i int) {
	it := &e.Call.Items[i]
	switch {
	case it.Verb == counter.Clear:
		t.noteReset(e, it)
	case it.Verb == counter.Amend:
		t.noteAmendment(e, i)
	case it.Outcome.Charged > 0:
		t.add(e.charge(it))
	}
}

func (t *Transaction) noteReset(e *Entry, it *counter.Item) {
	id := idOf(it)
	t.row(id).wasReset = true
	t.writes.Resets = append(t.writes.Resets, id)
	for i := range t.writes.Charges {
		if c := &t.writes.Charges[i]; c.CounterID == id {
			c.Net = 0
		}
	}
	if t.row(id).Era == it.Era { // there was something to clear
		t.add(e.charge(it))
	}
}

func (t *Transaction) noteAmendment(e *Entry, i int) {
	it := &e.Call.Items[i]
	if e.amendsOtherShape(i) || t.wasMoved(e, i) {
		t.row(idOf(it)).uncount()
		it.Outcome.Charged, e.Uncounted = it.Amount, true
	}
	if it.Outcome.Charged == 0 {
		return
	}
	t.writes.Amendments = append(t.writes.Amendments, store.Amendment{ChargeID: e.targetID(i), Delta: it.Amount})
	// The odd id leaves the even one to a new charge that the same settle makes on this counter.
	change := e.charge(it)
	change.ID, change.Net = e.ID+1, 0
	t.add(change)
}

// wasMoved reports whether an Amend did not find a charge that still stands, in a window that is still open. A recount
// has then put the charge elsewhere than its receipt says.
func (t *Transaction) wasMoved(e *Entry, i int) bool {
	it := &e.Call.Items[i]
	r := t.row(idOf(it))
	missed := it.Amount != 0 && it.Stamp > e.Call.Now && !it.Policy.Bucket() && r.unmoved
	return missed && !r.wasReset && t.found[e.targetID(i)].Stands
}
