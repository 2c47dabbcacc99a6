package durable

import (
	"context"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
)

// repair is what must be put right in Redis after one attempt. It holds copies, so that it can go on behind the answer.
// One that fails, or dies with its replica, leaves a pending charge or a fence, which a sweep finds, or else leaves Redis
// as it was before the call.
type repair struct {
	listing counter.Listing
	hasID   bool
	// charged holds the call's items with the outcomes that Redis gave them. It is nil if Redis charged nothing.
	charged []counter.Item

	// undoes takes the durable charges and the receipt back. If a repeat shares the call, voidsShared voids it instead.
	undoes, voidsShared bool
	// refunds holds the call that lowers a counter which is not durable, at the place of its item.
	refunds []*counter.Call
	voids   []counter.Pending
	syncs   []counter.Row

	// home is the step that undoes the call's home.
	home *counter.Call
}

func (a *attempt) newRepair() *repair {
	r := &repair{listing: a.listing, hasID: a.Call.Guard != nil}
	if a.redis == allows && !a.Call.Dry {
		r.charged = slices.Clone(a.Call.Items)
	}
	return r
}

// undo plans to take back all that Redis charged.
func (r *repair) undo() *repair {
	r.undoes = r.charged != nil
	return r.refundExcess(nil)
}

// orVoid plans to void the call through the ledger, if it cannot be undone.
func (r *repair) orVoid() *repair {
	r.voidsShared = true
	return r
}

// refundExcess plans to lower the counters that are not durable to what the final items were charged, or else to
// nothing.
func (r *repair) refundExcess(final []counter.Item) *repair {
	r.refunds = make([]*counter.Call, len(r.charged))
	for i := range r.charged {
		it := &r.charged[i]
		excess := it.Outcome.Charged
		if final != nil {
			excess -= final[i].Outcome.Charged
		}
		if !it.Policy.Durable && excess > 0 {
			r.refunds[i] = &counter.Call{Now: r.listing.Home.At, Items: []counter.Item{it.Refund(excess)}}
		}
	}
	return r
}

// sync plans to sync a call's rows.
func (r *repair) sync(call *counter.Call) *repair {
	r.syncs = rowsOf(call)
	return r
}

// repair carries out the attempts' repairs, and reports whether there were any and there is time to try again. If they
// could make the answers late, they go on behind them.
func (s *Stores) repair(ctx context.Context, deadline time.Time, attempts []*attempt) (mayRetry bool) {
	var repairs []*repair
	for _, a := range attempts {
		if a.repair != nil {
			repairs = append(repairs, a.repair)
		}
	}
	if len(repairs) == 0 {
		return false
	}
	if !s.hasTime(deadline) {
		s.behind(func() { s.carryOut(ctx, repairs) })
		return false
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	s.carryOut(ctx, repairs)
	for _, a := range attempts {
		if a.repair != nil {
			a.repair.report(a.Call.Items)
		}
	}
	return s.hasTime(deadline)
}

func (s *Stores) carryOut(ctx context.Context, repairs []*repair) {
	s.undo(ctx, repairs)
	var (
		voids []counter.Pending
		rows  []counter.Row
	)
	for _, r := range repairs {
		voids, rows = append(voids, r.voids...), append(rows, r.syncs...)
		if r.undoes && r.voidsShared && r.home.Result() == counter.Shared {
			voids = append(voids, r.pendings()...)
		}
	}
	_ = s.resolve(ctx, voids)
	s.syncRows(ctx, rows)
}

// undo takes charges back in two round trips. The home goes first: once it is undone, no repeat can complete the call
// and nothing can make it owed, so the rest is safe to undo.
func (s *Stores) undo(ctx context.Context, repairs []*repair) {
	var homes, rest []*counter.Call
	for _, r := range repairs {
		if r.undoes {
			r.home = r.undoSteps()[0]
			homes = append(homes, r.home)
		}
	}
	s.runInRedis(ctx, homes)
	for _, r := range repairs {
		// Whoever shares or voids a call with an id goes by its receipt, and sees to all its charges.
		if r.undoes && r.hasID && r.home.Result() != counter.Undone {
			r.refunds = nil
			continue
		}
		if r.undoes {
			rest = append(rest, r.undoSteps()[1:]...)
		}
		for _, refund := range r.refunds {
			if refund != nil {
				rest = append(rest, refund)
			}
		}
	}
	s.runInRedis(ctx, rest)
}

// undoSteps returns a step for each thing that the call listed. The first is for its home.
func (r *repair) undoSteps() (steps []*counter.Call) {
	home := r.listing.Home
	if r.hasID {
		steps = append(steps, counter.Undo(home.At, home, nil))
	}
	for i := range r.charged {
		if it := &r.charged[i]; it.Policy.Durable {
			steps = append(steps, counter.Undo(home.At, counter.Ref{Row: it.Row(), CallID: home.CallID}, it))
		}
	}
	return steps
}

// pendings returns all that the call listed.
func (r *repair) pendings() []counter.Pending {
	home := r.listing.Home
	all := []counter.Pending{{Ref: home, Listing: r.listing}}
	for _, row := range rowsOf(&counter.Call{Items: r.charged}) {
		if row != home.Row {
			all = append(all, counter.Pending{Ref: counter.Ref{Row: row, CallID: home.CallID}, Listing: r.listing})
		}
	}
	return all
}

// report has the answer show the counters that are not durable as the refunds left them.
func (r *repair) report(items []counter.Item) {
	for i, refund := range r.refunds {
		if refund != nil && refund.Err == nil {
			left := refund.Items[0].Outcome
			items[i].Outcome.Used, items[i].Outcome.Ends = left.Used, left.Ends
		}
	}
}

// runInRedis spares a round trip that has nothing to carry.
func (s *Stores) runInRedis(ctx context.Context, calls []*counter.Call) {
	if len(calls) > 0 {
		s.redis.Run(ctx, calls)
	}
}
