// Package catalog keeps in memory what is in force: policies, overrides, bans and API keys.
// Reading it never touches the database.
package catalog

import (
	"sync/atomic"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// Catalog is one replica's picture of what is in force. It is safe for concurrent use.
type Catalog struct {
	// Clock tells which overrides and bans have ended, and how long the store has been silent.
	// Replace it only before the catalog is used.
	Clock func() time.Time

	store      *store.Store // nil if the policies were given outright
	policies   atomic.Pointer[policy.Set]
	callers    atomic.Pointer[callers]
	exceptions exceptions
	generation atomic.Uint64
	// heardAt is the last instant at which the catalog was known to match its store.
	heardAt atomic.Int64

	// refreshing is a lock that can be given up on. Only its holder changes the fields below it.
	refreshing chan struct{}
	progress   atomic.Pointer[progress]
	compiled   map[string]*policy.Policy
	// unusable says, by name, why the latest version of a policy cannot be compiled.
	unusable map[string]error
}

// New returns a catalog that follows a store. It is empty until the first Refresh.
func New(s *store.Store) *Catalog {
	c := &Catalog{Clock: time.Now, store: s, refreshing: make(chan struct{}, 1)}
	c.compiled = map[string]*policy.Policy{}
	c.unusable = map[string]error{}
	c.progress.Store(&progress{})
	c.policies.Store(policy.NewSet(nil))
	c.callers.Store(&callers{})
	c.exceptions.init()
	return c
}

// Of returns a catalog of these policies, with no store behind it. Its bans last as long as it does.
func Of(specs []policy.Spec) (*Catalog, error) {
	c := New(nil)
	for i, spec := range specs {
		if c.compiled[spec.Name] != nil {
			return nil, fault.Invalid.Errorf("two policies are named %s", spec.Name)
		}
		p, err := policy.Compile(spec, policy.Stamp{Version: 1, Series: int64(i + 1), Shape: int64(i + 1)})
		if err != nil {
			return nil, err
		}
		c.compiled[p.Name] = p
	}
	c.publishPolicies()
	return c, nil
}

// Policies returns the policies in force. The set never changes.
func (c *Catalog) Policies() *policy.Set { return c.policies.Load() }

// Generation changes after any policy, override or ban does.
func (c *Catalog) Generation() uint64 { return c.generation.Load() }
