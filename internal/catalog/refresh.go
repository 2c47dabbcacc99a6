package catalog

import (
	"context"
	"log/slog"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	refreshEvery = 200 * time.Millisecond
	pollTimeout  = 2 * time.Second
	// loadTimeout is allowed instead once there is something to read, which may be a lot.
	loadTimeout = 20 * time.Second
	// maxSilence is how many milliseconds a catalog may go without hearing from its store, and still
	// count on finding the tombstones of all that was removed meanwhile.
	maxSilence = store.TombstoneLife / 2
)

// progress is how far a catalog has followed its store. It never changes.
type progress struct {
	position store.Position
	// unusable tells of the policies at that position that cannot be compiled. It is nil if there are none.
	unusable error
}

// Refresh learns of every write that was committed before it was called, and forgets any that the
// database has lost. If a stored policy cannot be compiled, everything else is learnt, that policy
// stays as it was, and every call returns the error.
func (c *Catalog) Refresh(ctx context.Context) error { return c.refresh(ctx, ctx) }

// poll is Refresh with time limits. It gives up soon on a store that hangs.
func (c *Catalog) poll(ctx context.Context) error {
	quick, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	patient, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	return c.refresh(quick, patient)
}

// refresh asks under checkCtx whether there is anything to read, and reads it under loadCtx.
func (c *Catalog) refresh(checkCtx, loadCtx context.Context) error {
	if c.store == nil {
		return nil
	}
	now := c.Clock().UnixMilli()
	known := c.progress.Load()
	position, err := c.store.View().Position(checkCtx)
	if err != nil {
		return err
	}
	if position != known.position {
		return c.load(loadCtx)
	}
	c.heardAt.Store(now)
	return known.unusable
}

// load reads what has changed, and puts it in force.
func (c *Catalog) load(ctx context.Context) error {
	select {
	case c.refreshing <- struct{}{}:
		defer func() { <-c.refreshing }()
	case <-ctx.Done():
		return fault.Unavailable.Errorf("the database is unavailable: reading the policies takes too long")
	}
	now := c.Clock().UnixMilli()
	since := c.progress.Load().position
	if now-c.heardAt.Load() > maxSilence {
		since = store.Position{}
	}
	changes, err := c.store.ChangesSince(ctx, since)
	if err != nil {
		return err
	}
	c.learnKeys(changes)
	c.exceptions.learn(changes)
	c.learnPolicies(changes)
	if changes.Whole || len(changes.Policies)+len(changes.Exceptions) > 0 {
		c.generation.Add(1)
	}
	reached := &progress{position: changes.Position, unusable: c.unusableError()}
	c.progress.Store(reached)
	c.heardAt.Store(now)
	return reached.unusable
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
