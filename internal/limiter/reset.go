package limiter

import (
	"context"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// planReset works out the call that clears the request's counters in the policies that it names, and
// reports the others. It touches no store.
func (l *Limiter) planReset(j *adjustment) error {
	policies, err := l.policiesOfReset(j.Event)
	if err != nil {
		return err
	}
	var items []counter.Item
	for _, p := range policies {
		own, err := l.resetItems(j.Event, p)
		if err != nil {
			return err
		}
		items = append(items, own...)
	}
	return j.planWholes(items)
}

// policiesOfReset returns the policies of the request's action, and those that it names although they are off.
func (l *Limiter) policiesOfReset(e *request.Event) ([]*policy.Policy, error) {
	set := l.config.Catalog.Policies()
	policies := slices.Clone(set.ForAction(e.Action))
	for _, name := range e.Policy {
		p := set.Named(name)
		if p == nil || !policy.MatchAny(p.Spec.Action, e.Action) {
			return nil, fault.Invalid.Errorf("no policy named %.100q applies to the action %q", name, e.Action)
		}
		if !slices.Contains(policies, p) {
			policies = append(policies, p)
		}
	}
	return policies, nil
}

// resetItems returns a Clear of each of the request's counters under a policy that it names, and otherwise a Look.
func (l *Limiter) resetItems(e *request.Event, p *policy.Policy) ([]counter.Item, error) {
	in, verb := e.Input(), counter.Look
	if slices.Contains(e.Policy, p.Name) {
		verb = counter.Clear
	}
	items, _ := l.appendItems(nil, p, &in)
	if verb == counter.Clear && len(items) == 0 { // the request need only say whose counter it is
		keys, err := p.EvaluateKeys(&in)
		if err != nil && p.Mode == policy.Enforce {
			return nil, err
		}
		for _, key := range keys {
			items = append(items, l.plainItem(p, key, e.At))
		}
	}
	for i := range items {
		items[i].Verb, items[i].Amount = verb, 0
	}
	return items, nil
}

// planWholes works out the call that clears or looks at counters, every shard of each.
func (j *adjustment) planWholes(items []counter.Item) error {
	j.Call, j.wholes = counter.Call{Now: j.Event.At}, items
	for _, it := range items {
		for shard := range it.Policy.Shards {
			if it.Policy.Shards > 1 {
				it.Shard = shard + 1
			}
			j.Call.Items = append(j.Call.Items, it)
		}
	}
	if len(j.Call.Items) > counter.MaxItems {
		return fault.Invalid.Errorf("this request would touch more than %d counters", counter.MaxItems)
	}
	return nil
}

// addUpShards puts the whole counters of a reset, with their shards' outcomes added up, in the place of the shards.
func (j *adjustment) addUpShards() {
	if j.wholes == nil {
		return
	}
	shards := j.Call.Items
	for i := range j.wholes {
		whole := &j.wholes[i]
		whole.Shard, whole.Outcome = 0, counter.Outcome{Ends: counter.Unknown}
		for _, it := range shards[:whole.Policy.Shards] {
			whole.Outcome.Used += it.Outcome.Used
			whole.Outcome.Ends = max(whole.Outcome.Ends, it.Outcome.Ends)
		}
		shards = shards[whole.Policy.Shards:]
	}
	j.Call.Items = j.wholes
}

// Inspect returns how a counter stands, under the limit that holds where no tier does. It charges nothing.
func (l *Limiter) Inspect(ctx context.Context, p *policy.Policy, key policy.Key) (wire.Limit, error) {
	answer := l.adjustOne(ctx, p, key, counter.Look)
	switch {
	case answer.Err != nil:
		return wire.Limit{}, answer.Err
	case answer.Decision.Degraded:
		cause := "Redis is out of reach"
		if p.Durable {
			cause = "the database is out of reach or takes no writes"
		}
		return wire.Limit{}, fault.Unavailable.Errorf("the counters of policy %q cannot be read, as %s", p.Name, cause)
	}
	return answer.Decision.Limits[0], nil
}

// Clear empties a counter. Bans stay.
func (l *Limiter) Clear(ctx context.Context, p *policy.Policy, key policy.Key) error {
	return l.adjustOne(ctx, p, key, counter.Clear).Err
}

func (l *Limiter) adjustOne(ctx context.Context, p *policy.Policy, key policy.Key, verb counter.Verb) *Answer {
	e := &request.Event{At: l.Now(), Request: wire.Request{Op: wire.OpReset}}
	j := newAdjustment(&attempt{Plan: Plan{Event: e}, answer: &Answer{}})
	it := l.plainItem(p, key, e.At)
	it.Verb = verb
	j.Err = j.planWholes([]counter.Item{it})
	l.carryOut(ctx, l.newDeadline(), []*adjustment{j})
	return j.attempt.answer
}
