package limiter

import (
	"context"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// planReset works out the call that clears the request's counters in the policies that it names, and
// reports the others. It touches no store.
func (l *Limiter) planReset(j *adjustment) error {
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
	return j.planVisit(items)
}

// planVisit works out the call that clears or looks at counters, every shard of each.
func (j *adjustment) planVisit(items []counter.Item) error {
	j.call, j.wholes = counter.Call{Now: j.event.At, Items: j.room.items[:0]}, items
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
	return nil
}

// renderVisit answers with how the counters stand, with their shards added up.
func (j *adjustment) renderVisit() {
	shards := j.call.Items
	for i := range j.wholes {
		whole := &j.wholes[i]
		whole.Shard, whole.Outcome = 0, counter.Outcome{Ends: unknown}
		for _, it := range shards[:whole.Policy.Shards] {
			whole.Outcome.Used, whole.Outcome.Ends = whole.Outcome.Used+it.Outcome.Used, max(whole.Outcome.Ends, it.Outcome.Ends)
		}
		shards = shards[whole.Policy.Shards:]
	}
	j.call.Items = j.wholes
	j.render()
}

// Inspect returns how a counter stands, under the limit that holds where no tier does. It charges nothing.
func (l *Limiter) Inspect(_ context.Context, p *policy.Policy, key policy.Key) (wire.Limit, error) {
	answer, err := l.visitOne(p, key, counter.Look)
	if err != nil {
		return wire.Limit{}, err
	}
	if limit := answer.Decision.Limits[0]; !answer.Decision.Degraded {
		return limit, nil
	}
	return wire.Limit{}, fault.Unavailable.Errorf("the store that holds the counters of policy %q is out of reach", p.Name)
}

// Clear empties a counter. Bans stay.
func (l *Limiter) Clear(_ context.Context, p *policy.Policy, key policy.Key) error {
	_, err := l.visitOne(p, key, counter.Clear)
	return err
}

func (l *Limiter) visitOne(p *policy.Policy, key policy.Key, verb counter.Verb) (*Answer, error) {
	e := &request.Event{At: l.Now(), Request: wire.Request{Op: wire.OpReset}}
	g := group{[]adjustment{{attempt: &attempt{event: e, answer: &Answer{}, named: true, id: l.newID()}}}, time.Now().Add(l.config.Deadline)}
	j, it := &g.all[0], l.plainItem(p, key, e.At)
	it.Verb = verb
	j.answer.Err = j.planVisit([]counter.Item{it})
	if l.carryOut(g); j.live() {
		j.renderVisit()
	}
	return j.answer, j.answer.Err
}
