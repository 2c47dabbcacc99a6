package limiter

import (
	"errors"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
)

// count has Redis decide every counter. Where it cannot, on_error decides those that are not durable.
func (l *Limiter) count(round []*attempt) {
	calls := make([]*counter.Call, len(round))
	for i, a := range round {
		if calls[i] = &a.call; a.event.ID != "" {
			a.call.Guard = l.guard(a)
		}
	}
	l.config.Runner.Run(calls)
	for _, a := range round {
		switch err := a.call.Err; {
		case err == nil:
			if !a.call.Dry && a.call.Allowed() {
				a.charged = l.config.Runner
			}
		case errors.Is(err, counter.ErrOverloaded):
			a.answer.Err = ErrOverloaded
		case errors.Is(err, counter.ErrUnavailable):
			a.alone, a.call.Err = true, nil
			a.degraded = a.call.Guard != nil && !a.durable
			for i := range a.call.Items {
				a.call.Items[i].Outcome = counter.Outcome{}
			}
			l.fallBack(a, l.isVolatile)
		default:
			a.answer.Err = err
		}
	}
}

// fallBack decides the chosen items by their policies' on_error.
func (l *Limiter) fallBack(a *attempt, chosen func(*counter.Item) bool) {
	isLocal := func(it *counter.Item) bool { return chosen(it) && it.Policy.OnError == policy.Local }
	for i := range a.call.Items {
		it := &a.call.Items[i]
		if !chosen(it) {
			continue
		}
		a.degraded = a.degraded || !it.Shadow()
		it.Outcome = counter.Outcome{Ends: unknown, Charged: it.Amount}
		switch {
		case it.Shadow():
		case it.Policy.OnError == policy.Deny && a.denied == nil:
			a.denied = it
		case it.Limit == 0 && it.Verb == counter.Take: // that takes no store to know
			it.Outcome.Retry = counter.Never
		}
	}
	part := a.call.Part(isLocal)
	if part.Dry = part.Dry || a.denied != nil; len(part.Items) > 0 {
		l.runLocally(a, part)
		if part.Err != nil { // full: refusing is all that still bounds anything
			a.denied = &part.Items[0]
		} else if a.call.Merge(part, isLocal); !part.Dry && part.Allowed() && a.charged == nil {
			a.charged = l.local()
		}
	}
}

// runLocally runs a part of a call in this replica's memory, under its share of each limit.
func (l *Limiter) runLocally(a *attempt, part *counter.Call) {
	if a.call.Guard != nil && !a.durable && len(part.Items) == len(a.call.Items) {
		part.Guard = a.call.Guard
	}
	whole := make([]int64, len(part.Items))
	for i := range part.Items {
		whole[i] = part.Items[i].Capacity()
		l.localize(&part.Items[i])
	}
	l.local().Run([]*counter.Call{part})
	for i := range part.Items {
		it := &part.Items[i]
		// A cost that only this replica's share cannot hold will pass once the stores are back.
		if it.Outcome.Retry == counter.Never && it.Amount > it.Capacity() && it.Amount <= whole[i] && !it.Shadow() {
			a.denied = it
		}
		it.Outcome.Used += whole[i] - it.Capacity()
	}
}

func (l *Limiter) localize(it *counter.Item) {
	replicas := int64(max(1, l.config.Replicas()))
	if it.Shard = 0; it.Limit > 0 {
		it.Limit, it.Burst = policy.Amount((int64(it.Limit)+replicas-1)/replicas), (it.Burst+replicas-1)/replicas
	}
}
