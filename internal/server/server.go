// Package server wires the service together. It alone knows whether it runs embedded, or on
// Postgres and Redis.
package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/api"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/durable"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/metrics"
	"github.com/freqcap/freqcap/internal/record"
	"github.com/freqcap/freqcap/internal/store"
)

// Server is one replica. Its handler answers from the start, but takes calls only after Start.
type Server struct {
	Catalog *catalog.Catalog
	Limiter *limiter.Limiter
	Admin   *admin.Admin
	Auditor *audit.Auditor
	Handler http.Handler

	config   Config
	store    *store.Store
	runner   counters
	memory   *counter.Memory // nil unless embedded
	redis    *counter.Redis  // nil when embedded
	lock     *flock.Flock    // nil unless embedded
	stores   *durable.Stores
	sampler  *record.Sampler
	recorder *record.Recorder
	metrics  *metrics.Metrics
	health   health

	// life ends when the server is closed, and with it the background tasks.
	life  context.Context // it is the server's own, not a call's
	end   context.CancelFunc
	tasks sync.WaitGroup
}

// counters is Redis, or its stand-in in memory.
type counters interface {
	durable.Redis
	counter.Keyspace
}

// New builds a server without waiting for any store. It must be closed.
func New(config Config) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	s := &Server{config: config, metrics: metrics.New(), health: health{id: rand.Text()}}
	open := s.openShared
	if config.embedded() {
		open = s.openEmbedded
	}
	if err := open(); err != nil {
		return nil, errors.Join(err, s.closeStores())
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.wire()
	return s, nil
}

func (s *Server) openEmbedded() (err error) {
	if err := os.MkdirAll(s.config.Data, 0o700); err != nil {
		return fmt.Errorf("making the data folder: %w", err)
	}
	s.lock = flock.New(filepath.Join(s.config.Data, lockFile))
	if locked, err := s.lock.TryLock(); err != nil {
		return fmt.Errorf("locking the data folder: %w", err)
	} else if !locked {
		return fmt.Errorf("another freqcap is using the data folder %s; stop it, or choose another with --data", s.config.Data)
	}
	s.memory = counter.NewMemory()
	s.runner = s.memory
	if s.config.Clock == nil {
		s.config.Clock = time.Now
	}
	// SQLite would make the file readable by everyone, and gives its journals the same mode.
	path := filepath.Join(s.config.Data, DatabaseFile)
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return fmt.Errorf("making the database: %w", err)
	}
	_ = file.Close()
	s.store, err = store.OpenSQLite(path)
	if err != nil {
		return err
	}
	return s.loadCounters()
}

func (s *Server) openShared() (err error) {
	c := &s.config
	s.redis, err = counter.NewRedis(counter.RedisConfig{URL: c.Redis, Prefix: c.RedisPrefix, Timeout: c.Deadline / 2,
		MachineClock: c.MachineClock, Log: c.Log})
	if err != nil {
		return err
	}
	if s.runner = s.redis; c.Clock == nil {
		c.Clock = s.redis.Now
	}
	s.store, err = store.OpenPostgres(c.Postgres)
	return err
}

func (s *Server) wire() {
	c := &s.config
	s.Catalog = catalog.New(s.store)
	s.Catalog.Clock = c.Clock
	s.stores = durable.New(durable.Config{
		Catalog: s.Catalog, Redis: s.runner, Database: s.store, CheckDatabase: s.checkDatabase, Embedded: c.embedded(),
		Clock: c.Clock, RealClock: s.realNow, Deadline: c.Deadline, PendingLimit: c.PendingLimit,
		Replicas: s.health.liveReplicas, Log: c.Log,
	})
	s.sampler = record.NewSampler(s.store)
	s.Limiter = limiter.New(limiter.Config{
		Catalog: s.Catalog, Counts: s.stores, Clock: c.Clock, Deadline: c.Deadline, Floods: true, Observe: s.observe,
	})
	s.recorder = record.NewRecorder(s.store)
	s.Auditor = audit.New(audit.Config{Settings: c.Audit, Store: s.store, Catalog: s.Catalog, Limiter: s.Limiter,
		Stores: s.stores, Recorder: s.recorder, Keyspace: s.runner, Log: c.Log})
	s.Admin = admin.New(admin.Config{Auditor: s.Auditor, Store: s.store, Catalog: s.Catalog, Limiter: s.Limiter, Clock: c.Clock})
	s.Handler = s.withConsole(api.New(api.Config{Limiter: s.Limiter, Admin: s.Admin, Catalog: s.Catalog, Metrics: s.metrics, Log: c.Log, Status: s.Status}))
	s.addGauges()
}

// realNow returns the time that replicas share, even if policies go by a driven clock.
func (s *Server) realNow() time.Time {
	if s.redis == nil {
		return time.Now()
	}
	return s.redis.Now()
}

// runTasks starts what a server does beside answering calls.
func (s *Server) runTasks() {
	s.tasks.Go(func() { s.Catalog.Run(s.life, s.config.Log) })
	s.tasks.Go(func() { s.stores.Run(s.life) })
	s.tasks.Go(func() { s.sampler.Run(s.life, s.config.Log) })
	s.tasks.Go(func() { s.recorder.Run(s.life, s.config.Log) })
	s.tasks.Go(func() { s.Auditor.Run(s.life) })
	s.watchStores()
}

// Close stores what only this replica holds, for as long as ctx allows, and releases the stores. No call may be under
// way.
func (s *Server) Close(ctx context.Context) error {
	s.end()
	s.tasks.Wait()
	s.Auditor.Close()
	err := errors.Join(s.stores.Close(ctx), s.saveCounters())
	if lost := s.recorder.Flush(ctx); lost != nil {
		s.config.Log.Warn("the last decisions were not recorded", "error", lost)
	}
	s.leave(ctx)
	return errors.Join(err, s.closeStores())
}

func (s *Server) closeStores() (err error) {
	if s.store != nil {
		err = s.store.Close()
	}
	if s.redis != nil {
		err = errors.Join(err, s.redis.Close())
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Unlock())
	}
	return err
}
