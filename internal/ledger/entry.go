package ledger

import (
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// Kind is what an entry asks of the ledger.
type Kind int

// The kinds of entry.
const (
	// Decide runs the call's durable items on their rows. The outcomes of the others are taken as they stand.
	Decide Kind = iota
	// Store adds the charges of a call that was answered elsewhere, whatever the limits, and each only once. An item
	// whose verb is Replay is added to its row. Any other leaves its row to be recounted.
	Store
	// Void makes sure that the charge named by Entry.Voids is never stored, unless it is already.
	Void
)

// Entry is one piece of work for a transaction. Its error is in Call.Err.
type Entry struct {
	Kind Kind
	Call counter.Call
	// ID is even, and tells the call's charges from all others.
	ID     int64
	Origin store.Origin
	// Targets holds, at the index of each Amend item, the charge that it changes.
	Targets []counter.Target
	Voids   store.ChargeID
	// Siblings names the charges of the call whose receipt is voided. They show that the call was committed, even if it
	// has been refunded and another has taken its request id.
	Siblings []store.ChargeID
	// StoredAt is the present time, for a Store entry. Its call has the time at which it was answered.
	StoredAt int64
	// Stale marks the rows that the entry changes as ones that Redis has not been told of.
	Stale bool

	// Spent is set, and nothing is charged, if a call with this ID has been stored or declared void before.
	Spent bool
	// Uncounted is set if an Amend left a row to be recounted. Its outcome then says only what was charged.
	Uncounted bool
	// Added counts the charges that a Store entry wrote.
	Added int64
	// Voided is set by the one Void entry that finds its call neither committed nor void.
	Voided bool
}

// Weight is about how many plain charges are as much work as the entry.
func (e *Entry) Weight() int {
	var rows int
	for i := range e.Call.Items {
		if isDurable(&e.Call.Items[i]) {
			rows++
		}
	}
	return rows * (1 + len(e.Origin.Attrs)/2048)
}

func isDurable(it *counter.Item) bool { return it.Policy.Durable }

func idOf(it *counter.Item) store.CounterID {
	return store.CounterID{Series: it.Policy.Series, Key: it.Key}
}

func receiptID(k counter.ReceiptKey) store.CounterID {
	return store.CounterID{Series: store.ReceiptSeries, Key: policy.KeyOf(k.Subject, k.Action, k.ID)}
}

// RowID returns the id of a row.
func RowID(row counter.Row) store.CounterID { return store.CounterID{Series: row.Series, Key: row.Key} }

// ChargeID returns the id of a charge.
func ChargeID(ref counter.Ref) store.ChargeID {
	return store.ChargeID{CounterID: RowID(ref.Row), At: ref.At, ID: ref.ID}
}

// rows yields the rows that the entry reads or writes.
func (e *Entry) rows(yield func(store.CounterID) bool) {
	if e.Kind == Void {
		yield(e.Voids.CounterID)
		return
	}
	if e.Call.Guard != nil && !yield(receiptID(e.Call.Guard.Key)) {
		return
	}
	for i := range e.Call.Items {
		if it := &e.Call.Items[i]; isDurable(it) && !yield(idOf(it)) {
			return
		}
	}
}

// chargeID returns the id that the entry's charge has on a row.
func (e *Entry) chargeID(row store.CounterID) store.ChargeID {
	return store.ChargeID{CounterID: row, At: e.Call.Now, ID: e.ID}
}

func (e *Entry) targetID(i int) store.ChargeID {
	return store.ChargeID{CounterID: idOf(&e.Call.Items[i]), At: e.Targets[i].At, ID: e.Targets[i].ID}
}

// mayBeSpent reports whether the entry is a consume or record whose charges somebody else may have stored or voided.
func (e *Entry) mayBeSpent() bool {
	c := &e.Call
	return e.Kind == Store || !c.Dry && len(c.Items) > 0 && e.Targets == nil && c.Items[0].Verb <= counter.Force
}

// appendLookups adds the charges that a transaction must look up before it can run the entry.
func (e *Entry) appendLookups(ids []store.ChargeID) []store.ChargeID {
	if e.Kind == Void {
		return append(append(ids, e.Voids), e.Siblings...)
	}
	if e.mayBeSpent() {
		for row := range e.rows {
			ids = append(ids, e.chargeID(row))
		}
	}
	for i := range e.Targets {
		if it := &e.Call.Items[i]; isDurable(it) && it.Verb == counter.Amend && it.Amount != 0 {
			ids = append(ids, e.targetID(i))
		}
	}
	return ids
}

// counts reports whether the entry runs an algorithm on the item's row, which must therefore have the item's shape.
func (e *Entry) counts(it *counter.Item) bool {
	return isDurable(it) && (e.Kind == Decide || it.Verb == counter.Replay)
}

func (e *Entry) charge(it *counter.Item) store.Charge {
	p, o := it.Policy, it.Outcome
	return store.Charge{
		ChargeID: e.chargeID(idOf(it)), Origin: e.Origin, Policy: p.Name, Version: int64(p.Version),
		Amount: o.Charged, Net: o.Charged, Member: it.Member,
		Shape: p.Shape, Ends: o.Stamp, Used: o.Used, Cap: it.Limit, Burst: it.Burst,
	}
}
