package limiter

import (
	"context"
	"slices"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
)

// reset clears the request's counters in the policies that it names, and reports the others.
func (l *Limiter) reset(j *adjustment) error {
	e, set := j.event, l.config.Catalog.Policies()
	for _, name := range e.Policy {
		p := set.Named(name)
		if p == nil || !slices.ContainsFunc(p.Spec.Action, func(pattern string) bool { return policy.MatchAction(pattern, e.Action) }) {
			return fault.Invalid.Errorf("no policy named %.100q applies to the action %q", name, e.Action)
		}
	}
	policies := slices.Clone(set.ForAction(e.Action))
	for _, name := range e.Policy {
		if p := set.Named(name); !slices.Contains(policies, p) {
			policies = append(policies, p)
		}
	}
	in := e.Input()
	var items []counter.Item
	for _, p := range policies {
		own, _ := l.appendItems(nil, p, &in)
		named := slices.Contains(e.Policy, p.Name)
		if named && len(own) == 0 { // the request need only say whose counter it is
			keys, err := p.EvaluateKeys(&in)
			if err != nil && p.Mode == policy.Enforce {
				return err
			}
			for _, key := range keys {
				own = append(own, l.plainItem(p, key, e.At))
			}
		}
		for _, it := range own {
			if it.Verb, it.Amount = counter.Look, 0; named {
				it.Verb = counter.Clear
			}
			items = append(items, it)
		}
	}
	return l.visit(j, items)
}

// visit clears or looks at counters, every shard of each, and answers with how they then stand.
func (l *Limiter) visit(j *adjustment, items []counter.Item) error {
	j.call, j.named, j.id = counter.Call{Now: j.event.At}, true, l.newID()
	for _, it := range items {
		it.Era = j.id
		for shard := range it.Policy.Shards {
			if it.Policy.Shards > 1 {
				it.Shard = shard + 1
			}
			j.call.Items = append(j.call.Items, it)
		}
	}
	if len(j.call.Items) > counter.MaxItems {
		return fault.Invalid.Errorf("this request would touch more than %d counters", counter.MaxItems)
	}
	if err := l.carryOut(j); err != nil {
		return err
	}
	shards := j.call.Items
	for i := range items {
		whole := &items[i]
		whole.Shard, whole.Outcome = 0, counter.Outcome{Ends: unknown}
		for _, it := range shards[:whole.Policy.Shards] {
			whole.Outcome.Used, whole.Outcome.Ends = whole.Outcome.Used+it.Outcome.Used, max(whole.Outcome.Ends, it.Outcome.Ends)
		}
		shards = shards[whole.Policy.Shards:]
	}
	j.call.Items = items
	j.render()
	return nil
}

// Inspect returns how a counter stands, under the limit that holds where no tier does. It charges nothing.
func (l *Limiter) Inspect(_ context.Context, p *policy.Policy, key policy.Key) (client.Limit, error) {
	answer, err := l.visitOne(p, key, counter.Look)
	if err != nil {
		return client.Limit{}, err
	}
	if limit := answer.Decision.Limits[0]; !answer.Decision.Degraded {
		return limit, nil
	}
	return client.Limit{}, fault.Unavailable.Errorf("the store that holds the counters of policy %q is out of reach", p.Name)
}

// Clear empties a counter. Bans stay.
func (l *Limiter) Clear(_ context.Context, p *policy.Policy, key policy.Key) error {
	_, err := l.visitOne(p, key, counter.Clear)
	return err
}

func (l *Limiter) visitOne(p *policy.Policy, key policy.Key, verb counter.Verb) (*Answer, error) {
	e := &request.Event{At: l.Now(), Request: client.Request{Op: client.OpReset}}
	j := &adjustment{attempt: &attempt{event: e, answer: &Answer{}}, deadline: time.Now().Add(l.config.Deadline)}
	it := l.plainItem(p, key, e.At)
	it.Verb = verb
	return j.answer, l.visit(j, []counter.Item{it})
}
