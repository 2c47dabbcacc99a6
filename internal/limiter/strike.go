package limiter

import (
	"context"
	"strconv"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
)

// strike counts the requests' strikes, and starts the bans that they earn. Strikes are a sliding
// window in Redis; a ban is committed before the answer that reports it.
func (l *Limiter) strike(ctx context.Context, deadline time.Time, run []*attempt) {
	type struck struct {
		*attempt
		item int
	}
	var (
		calls  []*counter.Call
		owners []struck
	)
	for _, a := range run {
		if !a.mayStrike || !a.live() || a.call.Conflict || a.again {
			continue
		}
		for i := range a.call.Items {
			if it := &a.call.Items[i]; isStrike(it) && a.banOn(i) == 0 {
				calls = append(calls, &counter.Call{Now: a.call.Now, Items: []counter.Item{l.strikeItem(it, a.call.Now)}})
				owners = append(owners, struck{a, i})
			}
		}
	}
	if len(calls) == 0 {
		return
	}
	runner := l.config.Runner
	if owners[0].alone || !l.hasTime(deadline) {
		runner = l.local()
	}
	runner.Run(calls)
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	var spent []*counter.Call
	for n, call := range calls {
		a, strikes := owners[n], &call.Items[0]
		it := &a.call.Items[a.item]
		if call.Err != nil || strikes.Outcome.Used < it.Policy.Ladder.After {
			continue
		}
		// If the ban cannot be stored, the strikes stand, and the next one tries again.
		ban, err := l.config.Catalog.StartBan(ctx, it.Policy, it.Key, call.Now)
		if err != nil {
			a.degraded = a.degraded || !it.Shadow()
			continue
		}
		a.ban(a.item, ban.Until)
		*strikes = put(strikes, counter.State{})
		spent = append(spent, call)
	}
	if len(spent) > 0 && l.hasTime(deadline) {
		runner.Run(spent)
	}
}

// isStrike reports whether the item refused a consume, or left a record nothing remaining.
func isStrike(it *counter.Item) bool {
	if it.Policy.Ladder == nil || it.Outcome.Ends == unknown {
		return false
	}
	return it.Outcome.Retry != 0 || it.Verb == counter.Force && it.Limit != policy.Unlimited && it.Remaining() == 0
}

// strikeItem returns the charge of one strike. Its counter is named after the key's last ban, so that
// the strikes of a replica that has not yet heard of a ban do not count towards the next.
func (l *Limiter) strikeItem(it *counter.Item, now int64) counter.Item {
	p, key := it.Policy, it.Key
	if last := l.config.Catalog.Exceptions(p.Name, key).LadderBan; last != nil && now < last.Until+policy.LadderMemory {
		key += policy.KeyOf(strconv.FormatInt(last.From, 36))
	}
	strikes := &policy.Policy{Stamp: policy.Stamp{Shape: -p.Series}, Algorithm: policy.Sliding, Per: p.Ladder.Within, Lead: p.Lead}
	return counter.Item{Policy: strikes, Key: key, Verb: counter.Force, Limit: policy.Unlimited, Amount: 1}
}
