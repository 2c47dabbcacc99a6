package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// What a change does to a policy.
const (
	Create    = "create"
	Update    = "update"
	Delete    = "delete"
	Unchanged = "unchanged"
)

// maxFailures bounds the failures reported for one policy.
const maxFailures = 5

// Outcome is what a write did to policies or, in a dry run, would do.
type Outcome struct {
	DryRun bool `json:"dry_run"`
	// Changes has an entry for each policy that was sent, changed or not, and for each that is deleted.
	Changes []Change `json:"changes"`
}

// Change is the difference between two versions of a policy, and what follows from it.
type Change struct {
	Name string `json:"name"`
	Verb string `json:"verb"`
	// Replaces is the version before, or 0 if there was none, and Version is the one after.
	Replaces int `json:"replaces,omitzero"`
	Version  int `json:"version"`
	// Was and Sentence are the policy in plain words, before and after.
	Was      string               `json:"was,omitempty"`
	Sentence string               `json:"sentence,omitempty"`
	Fields   []policy.FieldChange `json:"fields,omitempty"`
	Usage    policy.Usage         `json:"usage"`
	// ChargesFrom is the oldest charge that a recount finds. It is zero if there is none.
	ChargesFrom wire.Time `json:"charges_from,omitzero"`
	// Flips names the defaults that change although their fields are not written.
	Flips []string `json:"flips,omitempty"`
	// Failures tells of recent requests that the policy would have failed. Saving it then needs force.
	Failures []string `json:"failures,omitempty"`
}

// step is a Change with what is needed to save it. Any of its pointers may be nil.
type step struct {
	Change
	last      *store.PolicyVersion
	old, next *policy.Policy
}

func (a *Admin) newStep(name string, last *store.PolicyVersion, next *policy.Policy) *step {
	s := &step{last: last, old: a.compiled(last), next: next}
	difference := policy.Compare(s.old, next)
	s.Change = Change{Name: name, Verb: Update, Was: sentence(s.old), Sentence: sentence(next),
		Fields: difference.Changes, Usage: difference.Usage, Flips: difference.Flips}
	if last != nil {
		s.Replaces = last.Version
	}
	s.Version = s.Replaces + 1
	switch {
	case next == nil:
		s.Verb = Delete
	case last == nil || last.Deleted:
		s.Verb = Create
	case len(s.Fields) == 0:
		s.Verb, s.Version, s.Was = Unchanged, s.Replaces, ""
	}
	return s
}

// actions returns the action patterns of the policy before and after.
func (s *step) actions() (all []string) {
	if s.last != nil {
		all = append(all, s.last.Spec.Action...)
	}
	if s.next != nil {
		all = append(all, s.next.Spec.Action...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// summary is the step in a line, for the history.
func (s *step) summary(note string) string {
	var parts []string
	switch s.Verb {
	case Create:
		parts = append(parts, strings.TrimSuffix(s.Sentence, "."))
	case Update:
		for _, f := range s.Fields {
			parts = append(parts, DescribeField(f))
		}
	}
	if note != "" {
		parts = append(parts, note)
	}
	if len(s.Failures) > 0 {
		parts = append(parts, "forced")
	}
	return strings.Join(parts, "; ")
}

// DescribeField returns the change of one field as "limit: 1 → 2".
func DescribeField(f policy.FieldChange) string {
	return fmt.Sprintf("%s: %s → %s", f.Field, cmp.Or(f.From, "(not set)"), cmp.Or(f.To, "(not set)"))
}

// trySamples notes, on each step that enforces a change, the recent requests that it would newly fail.
func trySamples(steps []*step, samples []request.Event) {
	byName := map[string]*step{}
	var enforced []*policy.Policy
	for _, s := range steps {
		if s.Verb != Unchanged && s.next != nil && s.next.Mode == policy.Enforce {
			byName[s.Name], enforced = s, append(enforced, s.next)
		}
	}
	set := policy.NewSet(enforced)
	for i := range samples {
		sample := &samples[i]
		for _, p := range set.ForAction(sample.Action) {
			s := byName[p.Name]
			if err := failure(p, sample); err != nil && failure(s.old, sample) == nil {
				text := fmt.Sprintf("a recent %s request would fail: %v", sample.Action, err)
				if len(s.Failures) < maxFailures && !slices.Contains(s.Failures, text) {
					s.Failures = append(s.Failures, text)
				}
			}
		}
	}
}

// failure returns the error with which p, which may be nil, would answer a request.
func failure(p *policy.Policy, e *request.Event) error {
	if p == nil || p.Mode != policy.Enforce || !policy.MatchAny(p.Spec.Action, e.Action) {
		return nil
	}
	_, err := p.Evaluate(new(e.Input()), &policy.Terms{})
	return err
}

// needsForce returns an Invalid fault that lists the failures of these steps, or nil if there are none.
func needsForce(steps []*step) error {
	const advice = "; to save this, change the policy, put it in shadow mode first, or use force"
	var mistakes []wire.Mistake
	for _, s := range steps {
		for _, text := range s.Failures {
			mistakes = append(mistakes, wire.Mistake{Policy: s.Name, Message: text + advice})
		}
	}
	if len(mistakes) == 0 {
		return nil
	}
	return &fault.Error{Kind: fault.Invalid, Mistakes: mistakes, Text: mistakes[0].Message}
}

func (a *Admin) outcome(ctx context.Context, steps []*step, dryRun bool) Outcome {
	o := Outcome{DryRun: dryRun, Changes: make([]Change, len(steps))}
	for i, s := range steps {
		if s.Usage == policy.Recounted {
			// The change may be saved by now, and must not be reported as failed for want of this detail.
			if at, found, err := a.store.OldestCharge(ctx, s.old.Series); found && err == nil {
				s.ChargesFrom = wire.UnixMilli(at)
			}
		}
		o.Changes[i] = s.Change
	}
	return o
}
