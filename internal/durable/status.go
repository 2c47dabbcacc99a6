package durable

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/store"
)

// Owed returns how many allowed calls wait for the ledger: those in Redis, which all replicas share, and those in this
// replica's memory. With an error it leaves out the lists that it could not read.
func (s *Stores) Owed(ctx context.Context) (int64, error) {
	lists, err := s.redis.Lists(ctx)
	owed, failure := s.countRecords(ctx, lists)
	return owed + int64(s.remembered.count()), cmp.Or(err, failure)
}

func (s *Stores) countRecords(ctx context.Context, lists []uint16) (records int64, err error) {
	steps := make([]*counter.Call, len(lists))
	for i, slot := range lists {
		steps[i] = counter.CountRecords(slot)
	}
	s.runInRedis(ctx, steps)
	for _, step := range steps {
		records += step.Count()
	}
	return records, firstError(steps)
}

// WriteFailedWithin reports whether the ledger's last write failed, no longer than this ago.
func (s *Stores) WriteFailedWithin(span time.Duration) bool {
	return s.realNow()-s.writeFailedAt.Load() <= span.Milliseconds()
}

// Whole reports whether either store could now fail without loss: both answer, and neither lacks what the other has.
func (s *Stores) Whole(ctx context.Context) bool {
	stale, err := s.config.Database.StaleRows(ctx, store.CounterID{Series: -1}, 1)
	if err != nil || len(stale) > 0 || s.remembered.count() > 0 || s.refreshPolicies(ctx) != nil {
		return false
	}
	due, err := s.refillsDue(ctx)
	if err != nil || len(due) > 0 {
		return false
	}
	lists, err := s.redis.Lists(ctx)
	if err != nil {
		return false
	}
	owed, err := s.countRecords(ctx, lists)
	return err == nil && owed == 0 && !s.hasOverdue(ctx, lists)
}

// hasOverdue reports whether a charge or a fence has outstayed its time, or that cannot be told.
func (s *Stores) hasOverdue(ctx context.Context, lists []uint16) bool {
	now := s.realNow()
	isLatePending := func(p counter.Pending) bool { return p.Due < now }
	isLateFence := func(f counter.StandingFence) bool { return f.Due < now }
	return hasAny(ctx, s.redis, pagesOf(lists, counter.ReadPending), isLatePending) ||
		hasAny(ctx, s.redis, pagesOf(lists, counter.ReadFences), isLateFence)
}

func hasAny[T any](ctx context.Context, redis Redis, pages []*counter.Page[T], wanted func(T) bool) bool {
	return nil != readAll(ctx, redis, pages, func(values []T) error {
		if slices.ContainsFunc(values, wanted) {
			return errEnough
		}
		return nil
	})
}
