package catalog

import (
	"context"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	pollTimeout = 2 * time.Second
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
	current, err := c.isCurrent(checkCtx, known.position)
	if err != nil {
		return err
	}
	if !current {
		return c.load(loadCtx)
	}
	c.heardAt.Store(now)
	return known.unusable
}

// isCurrent reports whether the store stands at this position, and neither side has an unpublished ban.
func (c *Catalog) isCurrent(ctx context.Context, known store.Position) (bool, error) {
	held := c.exceptions.hasUnpublished.Load()
	// The bans are asked for first, so that one which is published in between shows in the position.
	stored, err := c.store.View().HasUnpublishedBans(ctx)
	if err != nil || stored || held {
		return false, err
	}
	position, err := c.store.View().Position(ctx)
	return position == known, err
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
	unpublished := c.exceptions.beginLoad()
	changes, err := c.store.ChangesSince(ctx, since, unpublished...)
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
