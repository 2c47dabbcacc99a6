package server

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/freqcap/freqcap/internal/api"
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
}

func (h *health) liveReplicas() int { return max(1, int(h.replicas.Load())) }

// Status says how the replica stands.
func (s *Server) Status() api.Status {
	h := &s.health
	return api.Status{Started: h.started.Load(), Ready: h.started.Load() && !h.draining.Load(), Counters: h.counters.Load(), Database: h.database.Load()}
}

// checkCounters asks Redis the time, which also keeps the clock in step with it.
func (s *Server) checkCounters(ctx context.Context) (err error) {
	if s.redis != nil {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		err = s.redis.Sync(ctx)
	}
	s.health.counters.Store(err == nil)
	return err
}

// checkDatabase sends this replica's heartbeat, and counts the others'.
func (s *Server) checkDatabase(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if s.config.embedded() {
		err = s.store.Ping(ctx)
	} else {
		var live int
		now := s.config.Clock()
		if live, err = s.store.Heartbeat(ctx, s.health.id, now.UnixMilli(), now.Add(-replicaLife).UnixMilli()); err == nil {
			s.health.replicas.Store(int64(live))
		}
	}
	s.health.database.Store(err == nil)
	return err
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
	for _, check := range []func(context.Context) error{s.checkCounters, s.checkDatabase} {
		s.tasks.Go(func() {
			for {
				select {
				case <-s.life.Done():
					return
				case <-time.After(checkEvery):
					_ = check(context.WithoutCancel(s.life)) // Status and the metrics tell of a failure
				}
			}
		})
	}
}

func (s *Server) addGauges() {
	for name, up := range map[string]*atomic.Bool{"counters": &s.health.counters, "database": &s.health.database} {
		s.metrics.Gauge("freqcap_store_up", "Whether a store answered its last check.", func() float64 {
			if up.Load() {
				return 1
			}
			return 0
		}, "store", name)
	}
	s.metrics.Gauge("freqcap_replicas", "Replicas that are live.", func() float64 { return float64(s.health.liveReplicas()) })
	s.metrics.Gauge("freqcap_policies", "Policies in force.", func() float64 { return float64(len(s.Catalog.Policies().All())) })
	s.metrics.Gauge("freqcap_ledger_owed", "Allowed calls whose charges wait for the database.", func() float64 { return float64(s.ledger.Owed()) })
}
