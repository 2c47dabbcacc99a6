package durable

import (
	"cmp"
	"context"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/receipt"
	"github.com/freqcap/freqcap/wire"
)

// bytesPerPending is about what Redis needs for one charge of an owed call, with its mark.
const bytesPerPending = 512

// debt is an attempt that is to be allowed on Redis's word alone.
type debt struct {
	*attempt
	record *receipt.Record
	step   *counter.Call
}

// owe carries out the verdict owed. It leaves each call's record in Redis, from where any replica can store it, and
// only then lets Redis's allow stand. That takes two round trips: the first marks the call's rows as owed, and the
// second, at the call's home, is the point after which it can no longer be undone or voided.
func (s *Stores) owe(ctx context.Context, attempts []*attempt) {
	var (
		debts []*debt
		marks []*counter.Call
	)
	shapes := shapeNotes{}
	for _, a := range attempts {
		if a.verdict != owed {
			continue
		}
		d := &debt{attempt: a, record: s.recordOfAttempt(a)}
		debts = append(debts, d)
		for _, ref := range d.record.Refs() {
			marks = append(marks, counter.MarkOwed(ref))
		}
		marks = append(marks, shapes.ask(d.record.Receipt)...)
	}
	if len(debts) == 0 {
		return
	}
	s.redis.Run(ctx, marks)
	if firstError(marks) == nil {
		steps := make([]*counter.Call, len(debts))
		for i, d := range debts {
			d.step = counter.Owe(d.describe(), s.roomFor(d, shapes))
			steps[i] = d.step
		}
		s.redis.Run(ctx, steps)
	}
	for _, d := range debts {
		if d.step != nil && d.step.Result() == counter.Full && s.roomFor(d, shapes) > 0 {
			s.fullListWarnings.Do(func() {
				s.config.Log.Error("the calls that wait for the database fill --pending-limit; on_error decides new ones")
			})
		}
		s.answerDebt(ctx, d)
	}
}

// roomFor returns how many bytes the list's owed calls may take with this one. That is none if Redis cannot be trusted
// to decide it alone, as its counters may lack charges that the ledger has.
func (s *Stores) roomFor(d *debt, shapes shapeNotes) int64 {
	if s.config.Embedded || d.task.metRecount || !shapes.areFilled(d.record.Receipt) {
		return 0
	}
	return s.config.PendingLimit
}

func (d *debt) describe() counter.Debt {
	text, refs := d.record.String(), d.record.Refs()
	return counter.Debt{
		Home: refs[0], Record: text, Size: int64(len(text) + bytesPerPending*len(refs)),
		ReceiptEnds: d.record.Receipt.Ends, Repeat: d.redis == knowsID,
	}
}

func (s *Stores) answerDebt(ctx context.Context, d *debt) {
	result := counter.Failed
	if d.step != nil {
		result = d.step.Result()
	}
	switch {
	case result == counter.Owed || result == counter.Stored:
		d.Degraded = enforcesDurable(d.Plan)
	case d.redis == allows && (result == counter.Full || result == counter.Failed):
		s.decideWithoutOwing(ctx, d.attempt, result)
	default:
		d.Err = errInDoubt
	}
}

// recordOfAttempt returns the record of the call that Redis charged: this one, or the earlier one that it repeats.
func (s *Stores) recordOfAttempt(a *attempt) *receipt.Record {
	key := receipt.KeyOf(&a.Event.Request)
	if a.redis == knowsID {
		return s.recordOf(key, a.Event.Op, a.earlier)
	}
	r := a.NewReceipt(a.listing.Home.ID)
	for i := range a.Call.Items {
		r.Outcomes = append(r.Outcomes, a.Call.Items[i].Outcome)
	}
	return newRecord(key, a.Event.Op, r, a.Call.Items)
}

// recordOf returns the record of a call that is known only by its receipt.
func (s *Stores) recordOf(key counter.ReceiptKey, op wire.Op, r *receipt.Receipt) *receipt.Record {
	items, _ := s.itemsOf(r)
	return newRecord(key, op, r, items)
}

func newRecord(key counter.ReceiptKey, op wire.Op, r *receipt.Receipt, items []counter.Item) *receipt.Record {
	record := &receipt.Record{Key: key, Op: string(cmp.Or(op, wire.OpConsume)), Receipt: r}
	for i := range items {
		record.Slots = append(record.Slots, int64(items[i].Row().Slot))
	}
	return record
}
