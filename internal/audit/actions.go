package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// maxActions bounds the actions that a query names, and that a list shows.
const maxActions = 5000

// actionsOf returns the actions of a span that the caller may touch and the policy, if any, names: nil for all.
func (a *Auditor) actionsOf(ctx context.Context, s scope, span policy.Span, policyName string) ([]string, error) {
	if policyName == "" && s.Covers(nil) {
		return nil, nil
	}
	sums, err := a.busiest(ctx, store.TotalsQuery{Span: span})
	names := []string{}
	for _, sum := range sums {
		if len(names) < maxActions && s.May(sum.Name) && (policyName == "" || policy.MatchAny(s.set.Named(policyName).Spec.Action, sum.Name)) {
			names = append(names, sum.Name)
		}
	}
	return names, err
}

// Action is an action that was seen in traffic.
type Action struct {
	Name string `json:"name"`
	Counts
	// Policies names those that match it now. It is empty for an action that has no policy.
	Policies []string `json:"policies"`
	// Attributes are those of a few recent requests.
	Attributes []Attribute `json:"attributes"`
}

// Attribute is something that an action's requests carry.
type Attribute struct {
	Name string `json:"name"`
	// Type is string, number, boolean, list or object.
	Type    string `json:"type"`
	Example any    `json:"example"`
	// Always is true if every sampled request had it.
	Always bool `json:"always"`
}

// Actions returns the actions of a span, by default the last week, busiest first.
func (a *Auditor) Actions(ctx context.Context, caller *catalog.Caller, within Span) ([]Action, error) {
	span, err := within.resolve(a.now(), 7*store.Day, store.Minute)
	if err != nil {
		return nil, err
	}
	s, err := a.scopeOf(ctx, caller)
	if err != nil {
		return nil, err
	}
	sums, err := a.busiest(ctx, store.TotalsQuery{Span: span})
	samples, sampleErr := a.store.Samples(ctx)
	attrs := map[string][]map[string]any{}
	for i := range samples {
		attrs[samples[i].Action] = append(attrs[samples[i].Action], samples[i].Attrs)
	}
	var actions []Action
	for _, sum := range sums {
		if sum.Name == store.OtherActions || !s.May(sum.Name) || len(actions) == maxActions {
			continue
		}
		action := Action{Name: sum.Name, Counts: sum.Counts, Attributes: attributesOf(attrs[sum.Name])}
		for _, p := range s.set.ForAction(sum.Name) {
			if s.sees(p.Name) {
				action.Policies = append(action.Policies, p.Name)
			}
		}
		actions = append(actions, action)
	}
	return actions, cmp.Or(err, sampleErr)
}

// attributesOf describes the attributes of some requests, newest first, by name.
func attributesOf(requests []map[string]any) (all []Attribute) {
	examples, times := map[string]any{}, map[string]int{}
	for _, attrs := range slices.Backward(requests) {
		for name, value := range attrs {
			examples[name], times[name] = value, times[name]+1
		}
	}
	for _, name := range slices.Sorted(maps.Keys(examples)) {
		kind := "number"
		switch examples[name].(type) {
		case string:
			kind = "string"
		case bool:
			kind = "boolean"
		case []any:
			kind = "list"
		case map[string]any:
			kind = "object"
		}
		all = append(all, Attribute{Name: name, Type: kind, Example: examples[name], Always: times[name] == len(requests)})
	}
	return all
}
