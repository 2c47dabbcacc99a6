package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// learnPolicies puts the changed policies in force. One that cannot be compiled stays as it was,
// and is noted in c.unusable. Only the holder of c.refreshing may call it.
func (c *Catalog) learnPolicies(changes store.Changes) {
	if !changes.Whole && len(changes.Policies) == 0 {
		return
	}
	known := c.compiled
	if changes.Whole {
		c.compiled = map[string]*policy.Policy{}
		clear(c.unusable)
	}
	for _, v := range changes.Policies {
		name := v.Spec.Name
		old := known[name]
		delete(c.compiled, name)
		delete(c.unusable, name)
		if v.Deleted {
			continue
		}
		p, err := v.Compile(old)
		if err != nil {
			// The cause is not wrapped, as its kind of fault would blame the caller.
			const format = "version %d of policy %s cannot be used by this freqcap: %s"
			c.unusable[name] = fmt.Errorf(format, v.Version, name, err.Error())
			p = old
		}
		if p != nil {
			c.compiled[name] = p
		}
	}
	c.publishPolicies()
}

// unusableError lists the stored policies that cannot be compiled, or is nil if there are none.
func (c *Catalog) unusableError() error {
	var all []error
	for _, name := range slices.Sorted(maps.Keys(c.unusable)) {
		all = append(all, c.unusable[name])
	}
	return errors.Join(all...)
}

func (c *Catalog) publishPolicies() {
	all := make([]*policy.Policy, 0, len(c.compiled))
	for _, name := range slices.Sorted(maps.Keys(c.compiled)) {
		all = append(all, c.compiled[name])
	}
	c.policies.Store(policy.NewSet(all))
}
