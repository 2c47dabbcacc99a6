package ledger

import (
	"context"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// run decides an entry on the transaction's rows, and notes what must be stored.
func (t *transaction) run(ctx context.Context, e *Entry) error {
	call := &e.Call
	part := call.Part(isDurable)
	if g := call.Guard; g != nil {
		part.Guard = &counter.Guard{Key: g.Key, Expect: g.Expect}
	}
	// A charge made under another shape cannot be found in the state: it is changed by a recount.
	for i, n := 0, 0; i < len(e.Targets); i++ {
		if isDurable(&call.Items[i]) {
			if e.isRecounted(i) {
				part.Items[n].Amount = 0
			}
			n++
		}
	}
	if err := t.apply(ctx, part); err != nil {
		return err
	}
	call.Merge(part, isDurable)
	call.Agree()
	if part.Dry || !call.Allowed() {
		return nil
	}
	for i := range call.Items {
		if isDurable(&call.Items[i]) {
			if err := t.note(ctx, e, i); err != nil {
				return err
			}
		}
	}
	return t.keepReceipt(call)
}

func (e *Entry) isRecounted(i int) bool {
	it := &e.Call.Items[i]
	return it.Verb == counter.Amend && it.Amount != 0 && e.Targets[i].Shape != it.Policy.Shape
}

// apply runs a call of durable items on their rows.
func (t *transaction) apply(ctx context.Context, call *counter.Call) error {
	var room [4]string
	names := room[:0]
	for i := range call.Items {
		if err := t.recount(ctx, &call.Items[i], call.Now); err != nil {
			return err
		}
		names = append(names, call.Items[i].Name())
	}
	t.scratch.Reset()
	for i, name := range names {
		t.scratch.Set(name, t.row(idOf(&call.Items[i])).state())
	}
	if g := call.Guard; g != nil {
		t.scratch.Set(g.Key.Name(), t.row(receiptID(g.Key)).state())
	}
	t.scratch.Run([]*counter.Call{call})
	if call.Err != nil || call.Dry {
		return nil
	}
	for i, name := range names {
		r, state := t.row(idOf(&call.Items[i])), t.scratch.Get(name)
		r.unmoved = state == r.state()
		r.set(call.Items[i].Policy.Shape, state)
	}
	return nil
}

// note records what item i of an allowed entry did.
func (t *transaction) note(ctx context.Context, e *Entry, i int) error {
	it := &e.Call.Items[i]
	switch {
	case it.Verb == counter.Clear:
		if err := t.flush(ctx, idOf(it)); err != nil {
			return err
		}
		if t.row(idOf(it)).Era == it.Era { // there was something to clear
			t.add(e.charge(it))
		}
		return t.books.Void(ctx, idOf(it))
	case it.Verb == counter.Amend:
		return t.amend(ctx, e, i)
	case it.Outcome.Charged > 0:
		t.add(e.charge(it))
	}
	return nil
}

func (t *transaction) amend(ctx context.Context, e *Entry, i int) error {
	it, target := &e.Call.Items[i], e.Targets[i]
	recount, missed := e.isRecounted(i), t.missed(it, e.Call.Now)
	if it.Outcome.Charged == 0 && !recount && !missed {
		return nil
	}
	if err := t.flush(ctx, idOf(it)); err != nil {
		return err
	}
	id := store.ChargeID{CounterID: idOf(it), At: target.At, ID: target.ID}
	if missed && !recount {
		_, stands, err := t.find(ctx, id)
		if err != nil {
			return err
		}
		recount = stands
	}
	if err := t.books.Amend(ctx, store.Amendment{ChargeID: id, Delta: it.Amount}); err != nil {
		return err
	}
	if recount {
		it.Outcome.Charged, t.row(idOf(it)).Shape = it.Amount, store.Uncounted
		look := counter.Call{Now: e.Call.Now, Items: []counter.Item{*it}}
		look.Items[0].Verb = counter.Look
		if err := t.apply(ctx, &look); err != nil {
			return err
		}
		it.Outcome.Used, it.Outcome.Ends = look.Items[0].Outcome.Used, look.Items[0].Outcome.Ends
	}
	if it.Outcome.Charged == 0 {
		return nil
	}
	// The odd id leaves the even one to a new charge that the same settle makes on this counter.
	change := e.charge(it)
	change.ID, change.Net = e.ID+1, 0
	t.add(change)
	return nil
}

// missed reports whether an Amend did not find a charge whose window is still open. It was reset, or
// else it lies elsewhere than its receipt says: Redis placed it alone, or a recount has moved it.
func (t *transaction) missed(it *counter.Item, now int64) bool {
	bucket := it.Policy.Algorithm == policy.TokenBucket || it.Policy.Algorithm == policy.LeakyBucket
	return it.Amount != 0 && it.Stamp > now && !bucket && t.row(idOf(it)).unmoved
}

func (e *Entry) charge(it *counter.Item) store.Charge {
	p, o := it.Policy, it.Outcome
	return store.Charge{
		ChargeID: store.ChargeID{CounterID: idOf(it), At: e.Call.Now, ID: e.ID},
		Origin:   e.Origin, Policy: p.Name, Version: int64(p.Version),
		Amount: o.Charged, Net: o.Charged, Member: it.Member,
		Shape: p.Shape, Ends: o.Stamp, Used: o.Used, Cap: it.Limit, Burst: it.Burst,
	}
}

// keepReceipt stores the receipt of an allowed call, if it has one, for as long as its id lasts.
func (t *transaction) keepReceipt(call *counter.Call) error {
	if call.Guard == nil {
		return nil
	}
	receipt, err := counter.ParseReceipt(call.Guard.Value)
	if err == nil {
		t.row(receiptID(call.Guard.Key)).set(0, counter.State{Value: call.Receipt(), Ends: receipt.Ends})
	}
	return err
}
