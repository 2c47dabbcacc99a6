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
	e := a.Event
	policies := l.config.Catalog.Policies().ForAction(e.Action)
	a.Call = counter.Call{Now: e.At, MaxWait: e.MaxWaitMS, Dry: e.Op == wire.OpPeek, Items: a.inline.items[:0]}
	a.Bans, a.Named, a.MayStrike, a.Result = nil, len(policies) > 0, false, Result{}
	in := e.Input()
	for _, p := range policies {
		err := l.planPolicy(a, p, &in)
		if err != nil && p.Mode != policy.Shadow {
			a.Err = err
			return
		}
	}
	a.MayStrike = a.MayStrike && !a.Call.Dry
}

// planPolicy adds one policy's counters to the plan, or adds none and returns why it cannot.
func (l *Limiter) planPolicy(a *attempt, p *policy.Policy, in *policy.Input) error {
	e, first := a.Event, len(a.Call.Items)
	items, err := l.appendItems(a.Call.Items, p, in)
	if err != nil || len(items) == first {
		return err
	}
	partial := e.Partial && e.Op != wire.OpRecord
	switch {
	case len(items) > counter.MaxItems:
		return fault.Invalid.Errorf("this request would charge more than %d counters", counter.MaxItems)
	case p.Algorithm == policy.Concurrency && e.ID == "" && e.Op != wire.OpPeek:
		return fault.Invalid.Errorf(
			"policy %q limits concurrency, so the request needs an id for a settle or refund to end its hold", p.Name)
	case partial && p.CostUse == policy.CostDerived:
		return fault.Invalid.Errorf(
			"policy %q computes its charge from cost, so partial cannot tell how much would fit", p.Name)
	}
	a.Call.Items = items
	for i := first; i < len(items); i++ {
		it := &items[i]
		it.Partial, it.Tracked = partial && p.CostUse == policy.CostAsSent, e.ID != ""
		if e.Op == wire.OpRecord {
			it.Verb = counter.Force
		}
		l.planBan(a, i)
	}
	return nil
}

// planBan applies the ban on item i's key, if there is one.
func (l *Limiter) planBan(a *attempt, i int) {
	it := &a.Call.Items[i]
	until := l.config.Catalog.Exceptions(it.Policy.Name, it.Key).BannedUntil(it.Policy, a.Event.At)
	if until == 0 {
		a.MayStrike = a.MayStrike || it.Policy.Ladder != nil
		return
	}
	a.ban(i, until)
	switch {
	case it.Verb == counter.Force:
	case it.Shadow():
		it.Amount, it.Partial = 0, false
	default:
		a.Call.Dry = true // the counters still have a say in the wait
	}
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
	it.Limit = o.Limit
	if p.Algorithm == policy.TokenBucket {
		it.Burst = cmp.Or(o.Burst, p.Spec.Burst)
	}
}
