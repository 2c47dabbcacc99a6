// Package catalog keeps in memory what is in force: policies, overrides, bans and API keys.
// Reading it never touches the database.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	refreshEvery = 200 * time.Millisecond
	pollTimeout  = 2 * time.Second
	// loadTimeout is allowed instead once there is something to read, which may be a lot.
	loadTimeout = 20 * time.Second
)

// Catalog is one replica's picture of what is in force. It is safe for concurrent use.
type Catalog struct {
	// Clock tells Run which overrides and bans have ended. Replace it only before Run is called.
	Clock func() time.Time

	store      *store.Store // nil if the policies were given outright
	policies   atomic.Pointer[policy.Set]
	callers    atomic.Pointer[callers]
	exceptions exceptions
	generation atomic.Uint64

	// refreshing is a lock that can be given up on. Only its holder changes the fields below it.
	refreshing chan struct{}
	revision   atomic.Int64
	compiled   map[string]*policy.Policy
}

// New returns a catalog that follows a store. It is empty until the first Refresh.
func New(s *store.Store) *Catalog {
	c := &Catalog{Clock: time.Now, store: s, refreshing: make(chan struct{}, 1), compiled: map[string]*policy.Policy{}}
	c.policies.Store(policy.NewSet(nil))
	c.callers.Store(&callers{})
	c.exceptions.byKey = map[counterID]entry{}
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

// Refresh learns of every write that was committed before it was called. If a stored policy cannot
// be compiled, everything else is learnt, that policy stays as it was, and every call returns the error.
func (c *Catalog) Refresh(ctx context.Context) error {
	if c.store == nil {
		return nil
	}
	select {
	case c.refreshing <- struct{}{}:
		defer func() { <-c.refreshing }()
	case <-ctx.Done():
		return fault.Unavailable.Errorf("the database is unavailable: reading the policies takes too long")
	}
	changes, err := c.store.ChangesSince(ctx, c.revision.Load())
	if err != nil || changes.Revision == c.revision.Load() {
		return err
	}
	c.learnKeys(changes)
	c.exceptions.learn(changes)
	err = c.learnPolicies(changes)
	if changes.Whole || len(changes.Policies)+len(changes.Exceptions) > 0 {
		c.generation.Add(1)
	}
	if err == nil {
		c.revision.Store(changes.Revision)
	}
	return err
}

func (c *Catalog) learnPolicies(changes store.Changes) (failures error) {
	if !changes.Whole && len(changes.Policies) == 0 {
		return nil
	}
	known := c.compiled
	if changes.Whole {
		c.compiled = map[string]*policy.Policy{}
	}
	for _, v := range changes.Policies {
		name := v.Spec.Name
		p := known[name]
		if !v.Deleted && (p == nil || p.Stamp != v.Stamp) {
			if next, err := policy.Compile(v.Spec, v.Stamp); err != nil {
				failures = errors.Join(failures, fmt.Errorf("version %d of policy %s cannot be used by this freqcap: %s", v.Version, name, err.Error()))
			} else {
				p = next
			}
		}
		if v.Deleted || p == nil {
			delete(c.compiled, name)
		} else {
			c.compiled[name] = p
		}
	}
	c.publishPolicies()
	return failures
}

func (c *Catalog) publishPolicies() {
	all := make([]*policy.Policy, 0, len(c.compiled))
	for _, name := range slices.Sorted(maps.Keys(c.compiled)) {
		all = append(all, c.compiled[name])
	}
	c.policies.Store(policy.NewSet(all))
}

// Run keeps the catalog fresh until ctx ends. While the store is down, the last picture stays in force.
func (c *Catalog) Run(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(refreshEvery)
	defer ticker.Stop()
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := c.poll(ctx)
		switch {
		case err == nil && failing:
			log.Info("policies are being refreshed again")
		case err != nil && !failing && ctx.Err() == nil:
			log.Warn("cannot refresh policies; the last ones stay in force", "error", err)
		}
		failing = err != nil
		c.exceptions.sweep(c.Clock().UnixMilli())
	}
}

// poll refreshes the catalog if the store has moved on. It gives up soon on a store that hangs.
func (c *Catalog) poll(ctx context.Context) error {
	if c.store == nil {
		return nil
	}
	quick, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	if revision, err := c.store.Revision(quick); err != nil || revision == c.revision.Load() {
		return err
	}
	patient, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	return c.Refresh(patient)
}
