package catalog

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const refreshEvery = 200 * time.Millisecond

// Run keeps the catalog fresh, and publishes the bans that any replica has started, until ctx ends.
// While the store is down, the last picture stays in force.
func (c *Catalog) Run(ctx context.Context, log *slog.Logger) {
	polling := chore{
		do:        c.pollAndSweep,
		failing:   "cannot refresh policies; the last ones stay in force",
		recovered: "policies are being refreshed again",
	}
	publishing := chore{
		do:        c.publishBans,
		failing:   "cannot add started bans to the history; they stay in force, and are added later",
		recovered: "started bans are being added to the history again",
	}
	var chores sync.WaitGroup
	chores.Go(func() { polling.repeat(ctx, log) })
	chores.Go(func() { publishing.repeat(ctx, log) })
	chores.Wait()
}

func (c *Catalog) pollAndSweep(ctx context.Context) error {
	err := c.poll(ctx)
	c.exceptions.sweep(c.Clock().UnixMilli())
	return err
}

func (c *Catalog) publishBans(ctx context.Context) error {
	if c.store == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	return c.store.TryPublishBans(ctx)
}

// chore is work that Run repeats, with the messages to log when it begins to fail and when it recovers.
type chore struct {
	do                 func(context.Context) error
	failing, recovered string
}

// repeat does the chore every refreshEvery until ctx ends.
func (c chore) repeat(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(refreshEvery)
	defer ticker.Stop()
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := c.do(ctx)
		switch {
		case err == nil && failing:
			log.Info(c.recovered)
		case err != nil && !failing && ctx.Err() == nil:
			log.Warn(c.failing, "error", err)
		}
		failing = err != nil
	}
}
