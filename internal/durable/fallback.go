package durable

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
)

// maxLocalKeys bounds the counters that `on_error: local` keeps.
const maxLocalKeys = 1_000_000

func anyItem(*counter.Item) bool { return true }

// decideWithNoStore has on_error decide all of an attempt, as both stores are silent.
func (s *Stores) decideWithNoStore(ctx context.Context, a *attempt) {
	s.refundLocal(ctx, a, nil)
	forgetOutcomes(&a.Call)
	s.fallBack(ctx, a.Plan, anyItem)
	if a.Allowed() && !a.Call.Dry {
		forgetStamps(a.Call.Items)
		s.remember(s.recordOfAttempt(a))
	}
}

// decideWithoutOwing has on_error decide the durable counters of a call that Redis charged, but that could not be made
// owed. Redis's charges are undone, unless the ledger or the pending list may have the call after all.
func (s *Stores) decideWithoutOwing(ctx context.Context, a *attempt, result counter.Result) {
	repair := a.newRepair().undo()
	s.fallBack(ctx, a.Plan, s.isDurable)
	if a.Allowed() {
		repair.refunds = nil
		s.remember(s.recordOfAttempt(a))
	}
	// Embedded, a counter that is too low does no harm, as it never decides alone.
	if s.config.Embedded || result == counter.Full && !mayHaveCommitted(a.task.err()) {
		a.repair = repair
	}
}

// fallBack decides the chosen items by their policies' on_error. It returns, at the place of each item that it charged
// in this replica's memory, that charge.
func (s *Stores) fallBack(ctx context.Context, p *limiter.Plan, chosen func(*counter.Item) bool) []counter.Item {
	for i := range p.Call.Items {
		if it := &p.Call.Items[i]; chosen(it) {
			decideBlindly(p, it)
		}
	}
	isLocal := func(it *counter.Item) bool { return chosen(it) && it.Policy.OnError == policy.Local }
	part := p.Call.Part(isLocal)
	if len(part.Items) == 0 {
		return nil
	}
	part.Dry = part.Dry || p.Denied != nil
	if p.Call.Listing == nil && len(part.Items) == len(p.Call.Items) {
		part.Guard = p.Call.Guard
	}
	s.countLocally(ctx, p, part)
	if part.Err != nil { // the memory is full, and refusing is all that still bounds anything
		p.Denied = part.Items[0].Policy
		return nil
	}
	p.Call.Merge(part, isLocal)
	if part.Dry || !part.Allowed() {
		return nil
	}
	return spread(part.Items, p.Call.Items, isLocal)
}

// spread puts each item of a part at the place that it has in the whole, and leaves the other places empty.
func spread(part, whole []counter.Item, isInPart func(*counter.Item) bool) []counter.Item {
	spread := make([]counter.Item, len(whole))
	for i := range whole {
		if isInPart(&whole[i]) {
			spread[i], part = part[0], part[1:]
		}
	}
	return spread
}

// decideBlindly gives an item the outcome of one that no store knows.
func decideBlindly(p *limiter.Plan, it *counter.Item) {
	it.Outcome = counter.Outcome{Ends: counter.Unknown, Charged: it.Amount}
	if it.Shadow() {
		return
	}
	p.Degraded = true
	switch {
	case it.Policy.OnError == policy.Deny && p.Denied == nil:
		p.Denied = it.Policy
	case it.Limit == 0 && it.Verb == counter.Take: // that takes no store to know
		it.Outcome.Retry = counter.Never
	}
}

// countLocally runs a part of a plan's call in this replica's memory, under this replica's share of each limit.
func (s *Stores) countLocally(ctx context.Context, p *limiter.Plan, part *counter.Call) {
	replicas := int64(max(1, s.config.Replicas()))
	whole := make([]int64, len(part.Items))
	for i := range part.Items {
		it := &part.Items[i]
		whole[i], it.Shard = it.Capacity(), 0
		if it.Limit > 0 {
			it.Limit = policy.Amount((int64(it.Limit) + replicas - 1) / replicas)
			it.Burst = (it.Burst + replicas - 1) / replicas
		}
	}
	s.local().Run(ctx, []*counter.Call{part})
	for i := range part.Items {
		it := &part.Items[i]
		// A cost that only this replica's share cannot hold will pass once the stores are back.
		if it.Outcome.Retry == counter.Never && it.Amount > it.Capacity() && it.Amount <= whole[i] && !it.Shadow() {
			p.Denied = it.Policy
		}
		it.Outcome.Used += whole[i] - it.Capacity()
	}
}

// refundLocal lowers an attempt's charges in this replica's memory to what the final items were charged, or else to
// nothing.
func (s *Stores) refundLocal(ctx context.Context, a *attempt, final []counter.Item) {
	for i := range a.localCharges {
		it := &a.localCharges[i]
		excess := it.Outcome.Charged
		if final != nil {
			excess -= final[i].Outcome.Charged
		}
		if excess > 0 {
			s.local().Run(ctx, []*counter.Call{{Now: a.Call.Now, Items: []counter.Item{it.Refund(excess)}}})
		}
	}
	a.localCharges = nil
}

// Strike implements limiter.Counts.
func (s *Stores) Strike(ctx context.Context, deadline time.Time, calls []*counter.Call) {
	ctx = context.WithoutCancel(ctx)
	if s.hasTime(deadline) {
		s.redis.Run(ctx, calls)
		reachedRedis := func(c *counter.Call) bool { return !errors.Is(c.Err, counter.ErrUnavailable) }
		calls = slices.DeleteFunc(slices.Clone(calls), reachedRedis)
	}
	if len(calls) > 0 {
		s.local().Run(ctx, calls)
	}
}
