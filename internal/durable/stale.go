package durable

import (
	"cmp"
	"context"

	"github.com/freqcap/freqcap/internal/store"
)

// syncStaleRows syncs the rows that changed while Redis could not be told.
func (s *Stores) syncStaleRows(ctx context.Context) (first error) {
	after := store.CounterID{Series: -1}
	for {
		stale, err := s.config.Database.StaleRows(ctx, after, rowsPerPage)
		if err != nil || len(stale) == 0 {
			return cmp.Or(err, first)
		}
		after = stale[len(stale)-1].CounterID
		done, err := s.syncStalePage(ctx, stale)
		if done == 0 && err != nil {
			return err
		}
		first = cmp.Or(first, err)
	}
}

// syncStalePage returns how many of the rows are stale no more, and the first error of the others.
func (s *Stores) syncStalePage(ctx context.Context, stale []store.StaleRow) (int, error) {
	ids := make([]store.CounterID, len(stale))
	for i, row := range stale {
		ids[i] = row.CounterID
	}
	if err := s.refreshPolicies(ctx); err != nil {
		return 0, err
	}
	failures := s.syncIDs(ctx, ids)
	var (
		done  []store.StaleRow
		first error
	)
	for i, row := range stale {
		if failures[i] == nil {
			done = append(done, row)
		}
		first = cmp.Or(first, failures[i])
	}
	if len(done) == 0 {
		return 0, first
	}
	return len(done), cmp.Or(s.config.Database.ClearStale(ctx, done), first)
}
