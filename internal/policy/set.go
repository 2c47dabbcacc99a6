package policy

import (
	"slices"
	"strings"
)

// Set is policies indexed by name and by action. It never changes, and nor may the slices it returns.
type Set struct {
	all    []*Policy
	named  map[string]*Policy
	series map[int64]*Policy
	exact  map[string][]*Policy
	// Each pattern with a star is filed under its literal start or its literal end.
	starts, ends affixes
	matched      memo[[]*Policy]
}

type pattern struct {
	text   string
	policy *Policy
}

type affixes struct {
	patterns map[string][]pattern
	lengths  []int // of the keys of patterns
}

func (a *affixes) add(affix string, p pattern) {
	if a.patterns == nil {
		a.patterns = map[string][]pattern{}
	}
	if !slices.Contains(a.lengths, len(affix)) {
		a.lengths = append(a.lengths, len(affix))
	}
	a.patterns[affix] = append(a.patterns[affix], p)
}

// appendMatches adds the policies whose patterns match action. affix cuts n bytes off one end of it.
func (a *affixes) appendMatches(found []*Policy, action string, affix func(n int) string) []*Policy {
	for _, n := range a.lengths {
		if n > len(action) {
			continue
		}
		for _, p := range a.patterns[affix(n)] {
			if MatchAction(p.text, action) {
				found = append(found, p.policy)
			}
		}
	}
	return found
}

func byName(a, b *Policy) int { return strings.Compare(a.Name, b.Name) }

// NewSet indexes policies, whose names must differ.
func NewSet(policies []*Policy) *Set {
	s := &Set{
		all:     slices.SortedFunc(slices.Values(policies), byName),
		named:   make(map[string]*Policy, len(policies)),
		series:  make(map[int64]*Policy, len(policies)),
		exact:   map[string][]*Policy{},
		matched: memo[[]*Policy]{room: 16_384},
	}
	for _, p := range s.all {
		s.named[p.Name], s.series[p.Series] = p, p
		if p.Mode == Off {
			continue
		}
		for _, action := range actionSet(p) {
			s.add(action, p)
		}
	}
	return s
}

func actionSet(p *Policy) []string {
	return slices.Compact(slices.Sorted(slices.Values(p.Spec.Action)))
}

func (s *Set) add(action string, p *Policy) {
	start, _, wild := strings.Cut(action, "*")
	end := action[strings.LastIndexByte(action, '*')+1:]
	switch {
	case !wild:
		s.exact[action] = append(s.exact[action], p)
	case start == "" || end != "" && len(s.ends.patterns[end]) < len(s.starts.patterns[start]):
		s.ends.add(end, pattern{action, p})
	default:
		s.starts.add(start, pattern{action, p})
	}
}

// ForAction returns the policies that match an action and are not off, in order of name.
func (s *Set) ForAction(action string) []*Policy {
	if s.starts.patterns == nil && s.ends.patterns == nil {
		return slices.Clip(s.exact[action])
	}
	found, ok := s.matched.get(action)
	if ok {
		return found
	}
	found = slices.Clone(s.exact[action])
	found = s.starts.appendMatches(found, action, func(n int) string { return action[:n] })
	found = s.ends.appendMatches(found, action, func(n int) string { return action[len(action)-n:] })
	slices.SortFunc(found, byName)
	const mostRemembered = 100
	if found = slices.Clip(slices.Compact(found)); len(found) <= mostRemembered {
		s.matched.put(action, found)
	}
	return found
}

// Named returns the policy of this name, even if it is off, or nil.
func (s *Set) Named(name string) *Policy { return s.named[name] }

// OfSeries returns the policy that counts this series, even if it is off, or nil.
func (s *Set) OfSeries(series int64) *Policy { return s.series[series] }

// All returns every policy in order of name.
func (s *Set) All() []*Policy { return slices.Clip(s.all) }

// MatchAction reports whether action matches pattern, in which * stands for any run of characters.
func MatchAction(pattern, action string) bool {
	literal, pattern, wild := strings.Cut(pattern, "*")
	if !wild {
		return literal == action
	}
	action, ok := strings.CutPrefix(action, literal)
	for ok {
		if literal, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(action, literal)
		}
		_, action, ok = strings.Cut(action, literal)
	}
	return false
}

// MatchAny reports whether action matches one of the patterns.
func MatchAny(patterns []string, action string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return MatchAction(pattern, action) })
}
