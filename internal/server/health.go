package server

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/freqcap/freqcap/internal/api"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
)

const (
	checkEvery   = time.Second
	checkTimeout = 2 * time.Second
	// replicaLife is how long after its last heartbeat a replica counts as live.
	replicaLife = 10 * time.Second
)

// health is what a replica last saw of its stores and its peers.
type health struct {
	id                 string
	started, draining  atomic.Bool
	counters, database atomic.Bool
	replicas           atomic.Int64
	// verified is true once Redis has been seen to take every command that counting needs.
	verified atomic.Bool
}

func (h *health) liveReplicas() int { return max(1, int(h.replicas.Load())) }

// Status says how the replica stands.
func (s *Server) Status() api.Status {
	h := &s.health
	return api.Status{Started: h.started.Load(), Ready: h.started.Load() && !h.draining.Load(), Counters: h.counters.Load(), Database: h.database.Load()}
}

// checkCounters finds out whether Redis takes writes. It also asks it the time, which keeps the clock in step with it.
func (s *Server) checkCounters(ctx context.Context) (err error) {
	defer func() { s.health.counters.Store(err == nil) }()
	if s.redis == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if err := s.redis.Sync(ctx); err != nil {
		return err
	}
	if !s.health.verified.Load() {
		if err := s.redis.Verify(ctx); err != nil {
			return err
		}
		s.health.verified.Store(true)
	}
	return s.redis.Probe(ctx)
}

// checkDatabase finds out whether the ledger takes writes. It also sends this replica's heartbeat, and counts the
// others'.
func (s *Server) checkDatabase(ctx context.Context) (err error) {
	// A full disk may still take a heartbeat, and no charge.
	defer func() { s.health.database.Store(err == nil && !s.stores.WriteFailedWithin(checkEvery)) }()
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	now := s.config.Clock()
	live, err := s.store.Heartbeat(ctx, s.health.id, now.UnixMilli(), now.Add(-replicaLife).UnixMilli())
	if err != nil {
		return err
	}
	if !s.config.embedded() {
		s.health.replicas.Store(int64(live))
	}
	return s.store.ProbeLedger(ctx)
}

// leave takes this replica out of the count at once. Failing that, its heartbeat runs out.
func (s *Server) leave(ctx context.Context) {
	if !s.config.embedded() && s.health.database.Load() {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		_ = s.store.Leave(ctx, s.health.id)
	}
}

func (s *Server) watchStores() {
	s.tasks.Go(func() { s.watch("Redis", s.checkCounters) })
	s.tasks.Go(func() { s.watch("the database", s.checkDatabase) })
}

// watch checks a store until the server is closed. Status and the metrics tell of an outage, and the log of a mistake.
func (s *Server) watch(name string, check func(context.Context) error) {
	var wasMistaken bool
	for {
		select {
		case <-s.life.Done():
			return
		case <-time.After(checkEvery):
		}
		err := check(context.WithoutCancel(s.life))
		isMistaken := err != nil && !isOutage(err)
		if isMistaken && !wasMistaken {
			s.config.Log.Error(name+" refuses freqcap", "error", err)
		}
		wasMistaken = isMistaken
	}
}

func isOutage(err error) bool {
	return fault.KindOf(err) == fault.Unavailable ||
		errors.Is(err, counter.ErrUnavailable) || errors.Is(err, counter.ErrOverloaded)
}
