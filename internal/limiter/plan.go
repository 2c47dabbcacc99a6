package limiter

import (
	"cmp"
	"math/rand/v2"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

// plan works out the counters of a consume, peek or record. It touches no store.
func (l *Limiter) plan(a *attempt) {
	e := a.event
	a.call = counter.Call{Now: e.At, MaxWait: e.MaxWaitMS, Dry: e.Op == wire.OpPeek, Items: a.room.items[:0]}
	a.bans, a.durable, a.mayStrike = nil, false, false
	policies := l.config.Catalog.Policies().ForAction(e.Action)
	a.named = len(policies) > 0
	in := e.Input()
	for _, p := range policies {
		if err := l.planPolicy(a, p, &in); err != nil && p.Mode != policy.Shadow {
			a.answer.Err = err
			return
		}
	}
	a.mayStrike = a.mayStrike && !a.call.Dry
	for i := range a.call.Items {
		if it := &a.call.Items[i]; l.isDurable(it) {
			if a.durable = true; !it.Shadow() && !a.call.Dry && l.config.Ledger.Backlog() > l.config.Deadline/5 {
				a.answer.Err = ErrOverloaded
				return
			}
		}
	}
	if a.durable || e.ID != "" {
		a.id = l.newID()
	}
}

func (l *Limiter) planPolicy(a *attempt, p *policy.Policy, in *policy.Input) error {
	e, first := a.event, len(a.call.Items)
	items, err := l.appendItems(a.call.Items, p, in)
	partial := e.Partial && e.Op != wire.OpRecord
	switch {
	case err != nil || len(items) == first:
		return err
	case len(items) > counter.MaxItems:
		return fault.Invalid.Errorf("this request would charge more than %d counters", counter.MaxItems)
	case p.Algorithm == policy.Concurrency && e.ID == "" && e.Op != wire.OpPeek:
		return fault.Invalid.Errorf("policy %q limits concurrency, so the request needs an id for a settle or refund to end its hold", p.Name)
	case partial && p.CostUse == policy.CostDerived:
		return fault.Invalid.Errorf("policy %q computes its charge from cost, so partial cannot tell how much would fit", p.Name)
	}
	a.call.Items = items
	for i := first; i < len(items); i++ {
		it := &items[i]
		it.Partial, it.Tracked = partial && p.CostUse == policy.CostAsSent, e.ID != ""
		if e.Op == wire.OpRecord {
			it.Verb = counter.Force
		}
		until := l.config.Catalog.Exceptions(p.Name, it.Key).BannedUntil(p, e.At)
		switch {
		case until == 0:
			a.mayStrike = a.mayStrike || p.Ladder != nil
			continue
		case e.Op == wire.OpRecord:
		case it.Shadow():
			it.Amount, it.Partial = 0, false
		default:
			a.call.Dry = true // the counters still have a say in the wait
		}
		a.ban(i, until)
	}
	return nil
}

// appendItems adds a Take for each counter that a policy would charge.
func (l *Limiter) appendItems(items []counter.Item, p *policy.Policy, in *policy.Input) ([]counter.Item, error) {
	var keys [1]policy.Key
	terms := policy.Terms{Keys: keys[:0]}
	if applies, err := p.Evaluate(in, &terms); !applies {
		return items, err
	}
	for _, key := range terms.Keys {
		it := counter.Item{Policy: p, Key: key, Limit: terms.Limit, Burst: terms.Burst, WindowEnd: terms.WindowEnd, Amount: terms.Amount}
		if p.Spec.Distinct != "" {
			it.Member = counter.MemberOf(terms.Distinct)
		}
		l.override(&it, in.Now)
		if p.Shards > 1 {
			it.Shard = 1 + rand.Int64N(it.Shards()) //nolint:gosec // it only spreads the load
		}
		items = append(items, it)
	}
	return items, nil
}

// plainItem returns a Look at a counter, under the limit that holds where no tier does.
func (l *Limiter) plainItem(p *policy.Policy, key policy.Key, now int64) counter.Item {
	it := counter.Item{Policy: p, Key: key, Verb: counter.Look, Limit: p.Spec.Limit, Burst: p.Spec.Burst, WindowEnd: p.WindowEnd(now)}
	l.override(&it, now)
	return it
}

func (l *Limiter) override(it *counter.Item, now int64) {
	p := it.Policy
	o := l.config.Catalog.Exceptions(p.Name, it.Key).Override
	if o == nil || !o.Holds(now) {
		return
	}
	// The override may have been written for another algorithm.
	if it.Limit = o.Limit; p.Algorithm == policy.TokenBucket {
		it.Burst = cmp.Or(o.Burst, p.Spec.Burst)
	}
}
