package durable

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
)

// Sweep finishes what calls have left in Redis. It pays every owed call, resolves the charges that are pending past
// their time, and syncs the rows whose fences have stood for too long. It does no harm if several replicas sweep.
func (s *Stores) Sweep(ctx context.Context) error {
	lists, first := s.redis.Lists(ctx)
	for _, step := range []func(context.Context, []uint16) error{s.payLists, s.resolveOverdue, s.liftOverdueFences} {
		err := step(ctx, lists)
		if isLedgerOutage(err) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (s *Stores) payLists(ctx context.Context, lists []uint16) error {
	return readAll(ctx, s.redis, pagesOf(lists, counter.ReadRecords), func(texts []string) error {
		return cmp.Or(s.refreshPolicies(ctx), s.pay(ctx, texts))
	})
}

func (s *Stores) resolveOverdue(ctx context.Context, lists []uint16) error {
	now := s.realNow()
	return s.resolveWhere(ctx, lists, func(p counter.Pending) bool { return p.Due < now })
}

// resolveWhere resolves the pending charges that are wanted.
func (s *Stores) resolveWhere(ctx context.Context, lists []uint16, wanted func(counter.Pending) bool) error {
	return readAll(ctx, s.redis, pagesOf(lists, counter.ReadPending), func(pendings []counter.Pending) error {
		pendings = slices.DeleteFunc(pendings, func(p counter.Pending) bool { return !wanted(p) })
		if len(pendings) == 0 {
			return nil
		}
		// A call that is revoked in Redis can no longer be completed by its repeat, so it is left alone for as long as
		// the ledger could not void it.
		if err := s.config.CheckDatabase(ctx); err != nil {
			return err
		}
		if err := s.refreshPolicies(ctx); err != nil {
			return err
		}
		return s.resolve(ctx, pendings)
	})
}

func (s *Stores) liftOverdueFences(ctx context.Context, lists []uint16) error {
	now := s.realNow()
	return readAll(ctx, s.redis, pagesOf(lists, counter.ReadFences), func(fences []counter.StandingFence) error {
		fences = slices.DeleteFunc(fences, func(f counter.StandingFence) bool { return f.Due >= now })
		if len(fences) == 0 {
			return nil
		}
		if err := s.refreshPolicies(ctx); err != nil {
			return err
		}
		return s.lift(ctx, fences)
	})
}

// lift ends fences by a sync of their rows, or without one if no policy reads the counter any more.
func (s *Stores) lift(ctx context.Context, fences []counter.StandingFence) (err error) {
	rows := make([]counter.Row, len(fences))
	for i, f := range fences {
		rows[i] = f.Row
	}
	var removals []*counter.Call
	results := s.syncRows(ctx, rows)
	for _, f := range fences {
		if failure := results[f.Row].err; errors.Is(failure, errNoPolicy) {
			removals = append(removals, f.Remove())
		} else {
			err = cmp.Or(err, failure)
		}
	}
	s.runInRedis(ctx, removals)
	return err
}

// refreshPolicies keeps a policy that is newer than this replica's from passing for one that has gone. It returns only
// an outage: a policy that cannot be compiled must not hold up the others.
func (s *Stores) refreshPolicies(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, backgroundPatience)
	defer cancel()
	if err := s.config.Catalog.Refresh(ctx); isOutage(err) {
		return err
	}
	return nil
}
