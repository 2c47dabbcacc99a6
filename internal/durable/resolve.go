package durable

import (
	"cmp"
	"context"
	"errors"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/receipt"
)

// resolve settles the fate of pending charges in the place of the calls that made them, which may have died or may
// only be slow. A call that is owed is paid. Any other has been allowed to nobody unless the ledger has it, and is
// voided: first in Redis, so that it cannot become owed, and then in the ledger, so that it cannot be committed. Only
// then does a sync take it out of the counter.
func (s *Stores) resolve(ctx context.Context, pendings []counter.Pending) error {
	if len(pendings) == 0 {
		return nil
	}
	revocations, steps := map[counter.Ref]*counter.Call{}, []*counter.Call{}
	for _, home := range homesOf(pendings) {
		revocations[home] = counter.Revoke(home)
		steps = append(steps, revocations[home])
	}
	s.redis.Run(ctx, steps)
	var records []string
	for _, step := range steps {
		if step.Result() == counter.Owed {
			records = append(records, step.Revoked())
		}
	}
	var revoked []voiding
	for _, p := range once(pendings) {
		if step := revocations[p.Home]; step.Result() == counter.Void {
			revoked = append(revoked, newVoiding(p.Ref, step.Revoked()))
		}
	}
	return cmp.Or(firstError(steps), s.pay(ctx, records), s.void(ctx, revoked))
}

// voiding is a pending charge or receipt whose call has been revoked.
type voiding struct {
	counter.Ref
	// receipt is nil unless it is the receipt that is voided, and Redis still holds it.
	receipt *receipt.Receipt
	task    *task
}

func newVoiding(ref counter.Ref, receiptText string) voiding {
	v := voiding{Ref: ref, task: &task{Kind: ledger.Void, Voids: ledger.ChargeID(ref)}}
	r, err := receipt.Parse(receiptText)
	if err != nil || ref.Series != counter.ReceiptSeries {
		return v
	}
	v.receipt = r
	for _, charge := range r.Charges {
		if charge.Durable {
			row := counter.Row{Series: charge.Stamp.Series, Key: charge.Key}
			v.task.Siblings = append(v.task.Siblings, ledger.ChargeID(counter.Ref{Row: row, CallID: ref.CallID}))
		}
	}
	return v
}

// void declares revoked charges void in the ledger, where it does not have them, and takes them out of Redis.
func (s *Stores) void(ctx context.Context, revoked []voiding) (err error) {
	tasks := make([]*task, len(revoked))
	for i, v := range revoked {
		tasks[i] = v.task
	}
	s.runInPieces(ctx, tasks)
	var (
		settled []counter.Ref
		rows    []counter.Row
		refunds []*counter.Call
	)
	for _, v := range revoked {
		err = cmp.Or(err, v.task.err())
		if v.task.err() != nil {
			continue
		}
		settled, rows = append(settled, v.Ref), append(rows, v.Row)
		if v.task.Voided && v.receipt != nil {
			refunds = append(refunds, s.refundVolatile(v.receipt))
		}
	}
	s.runInRedis(ctx, refunds)
	return cmp.Or(err, s.syncOrUnlist(ctx, settled, rows))
}

// syncOrUnlist takes charges that the ledger has settled off their lists: by a sync, or without one if no policy reads
// their counter any more.
func (s *Stores) syncOrUnlist(ctx context.Context, refs []counter.Ref, rows []counter.Row) (err error) {
	var unread []counter.Ref
	results := s.syncRows(ctx, rows)
	for _, ref := range refs {
		if failure := results[ref.Row].err; errors.Is(failure, errNoPolicy) {
			unread = append(unread, ref)
		} else {
			err = cmp.Or(err, failure)
		}
	}
	s.runInRedis(ctx, counter.UnlistPaid(unread, s.redis.Clustered()))
	return err
}

// refundVolatile returns the call that takes back what a void call charged to counters that are not durable, so that
// its repeat does not charge them twice. Only the task that declares the call's receipt void runs it, so it runs once.
func (s *Stores) refundVolatile(r *receipt.Receipt) *counter.Call {
	call := &counter.Call{Now: s.now()}
	if r.Amended {
		return call
	}
	for i := range r.Charges {
		it, isCurrent := s.itemOf(&r.Charges[i], r.Outcomes[i])
		if isCurrent && !it.Policy.Durable && it.Outcome.Charged > 0 {
			call.Items = append(call.Items, it.Refund(it.Outcome.Charged))
		}
	}
	return call
}
