package admin

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/policy"
)

// Snapshot is the policies in force, as far as one caller sees them. Its methods read no store.
type Snapshot struct {
	// Policies is in order of name.
	Policies []*policy.Policy

	catalog *catalog.Catalog
	now     int64
	// byOnly holds the policies that count by one expression, under that expression.
	byOnly map[string][]*policy.Policy
}

// Snapshot returns what was last committed by any replica. It needs a viewer.
func (a *Admin) Snapshot(ctx context.Context, caller *catalog.Caller) (Snapshot, error) {
	if err := require(caller, catalog.RoleViewer); err != nil {
		return Snapshot{}, err
	}
	set, err := a.inForce(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{catalog: a.catalog, now: a.now(), byOnly: map[string][]*policy.Policy{}}
	for _, p := range set.All() {
		if !caller.Covers(p.Spec.Action) {
			continue
		}
		s.Policies = append(s.Policies, p)
		if by := p.ByParts(); len(by) == 1 {
			s.byOnly[by[0]] = append(s.byOnly[by[0]], p)
		}
	}
	return s, nil
}

// Named returns a policy, or nil.
func (s Snapshot) Named(name string) *policy.Policy {
	if i, ok := slices.BinarySearchFunc(s.Policies, name, func(p *policy.Policy, name string) int { return strings.Compare(p.Name, name) }); ok {
		return s.Policies[i]
	}
	return nil
}

// Banned reports whether a ban holds a key of one of its policies.
func (s Snapshot) Banned(p *policy.Policy, key policy.Key) bool {
	return s.catalog.Exceptions(p.Name, key).BannedUntil(p, s.now) != 0
}

// KeysOf yields, in no order, each policy that counts by this attribute alone, with the key that it makes
// of the value: of an address, perhaps its network. With no attribute, the value is a subject.
func (s Snapshot) KeysOf(attribute, value string) iter.Seq2[*policy.Policy, policy.Key] {
	in := &policy.Input{Cost: 1, Now: s.now, Attrs: map[string]any{attribute: value}}
	return func(yield func(*policy.Policy, policy.Key) bool) {
		for by, policies := range s.byOnly {
			var keys []policy.Key
			switch {
			case attribute == "" && by == "subject":
				keys = []policy.Key{policy.KeyOf(value)}
			case attribute != "" && strings.Contains(by, "attrs") && strings.Contains(by, attribute):
				keys, _ = policies[0].EvaluateKeys(in) // it fails if it needs more than this value
			}
			for _, p := range policies {
				if len(keys) == 1 && !yield(p, keys[0]) {
					return
				}
			}
		}
	}
}
