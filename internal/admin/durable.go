package admin

import (
	"context"
	"slices"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// settleDurable writes out durable in each step that saves a long concurrency hold without it, so that
// replicas of freqcap 0.1.0, whose default is false, read the same policy as this one.
//
// The value is true, except for a policy that 0.1.0 stored without durable and that is still not durable.
// To make that one durable would drop its live holds, so the user has to ask for it.
func (a *Admin) settleDurable(ctx context.Context, view store.View, steps []*step) (err error) {
	var hasOldDefault map[string]bool
	if slices.ContainsFunc(steps, (*step).wouldMakeHoldDurable) {
		hasOldDefault, err = view.NamesWithOldDefault(ctx)
		if err != nil {
			return err
		}
	}
	for i, s := range steps {
		if !s.leavesDurableOpen() {
			continue
		}
		keepsOldDefault := s.wouldMakeHoldDurable() && hasOldDefault[s.Name]
		steps[i], err = a.withDurable(s, !keepsOldDefault)
		if err != nil {
			return err
		}
	}
	return nil
}

// leavesDurableOpen reports whether the step saves a long concurrency hold that does not write durable.
func (s *step) leavesDurableOpen() bool { return s.next != nil && s.next.Spec.HasAmbiguousDefault() }

// wouldMakeHoldDurable reports whether the default would make a long hold durable that is not durable now.
func (s *step) wouldMakeHoldDurable() bool {
	return s.leavesDurableOpen() && s.old != nil && s.old.Spec.IsLongHold() && !s.old.Durable
}

// withDurable returns the step with durable written out in the policy that it saves.
func (a *Admin) withDurable(s *step, durable bool) (*step, error) {
	spec := s.next.Spec
	spec.Durable = &durable
	next, err := policy.Compile(spec, policy.Stamp{})
	if err != nil {
		return nil, err
	}
	settled := a.newStep(s.Name, s.last, next)
	if durable == s.next.Durable {
		// The user left the field out, and must still be told if its default flips.
		settled.Flips = s.Flips
	}
	return settled, nil
}
