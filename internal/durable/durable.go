// Package durable keeps the counts for the limiter. It holds the whole protocol between the two stores: Redis, which
// counts everything, and the ledger, which has the last word on durable counters. It keeps one invariant, so that
// either store can decide while the other is out of reach:
//
//	A durable counter in Redis equals its row in the ledger plus its pending charges.
//
// docs/architecture.md follows a decision through it, and explains the words. To read the code, start at Decide.
package durable

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/freqcap/freqcap/internal/batcher"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// DefaultPendingLimit is how many bytes the owed calls of one pending list may take, unless Config says otherwise.
const DefaultPendingLimit = 512 << 20

// Redis is where the counters are: a Redis, or a keyspace in this process that stands for one.
type Redis interface {
	counter.Runner
	// Clustered reports whether each slot has a pending list of its own.
	Clustered() bool
	// Lists returns the slots whose pending lists may hold something. With an error it returns those that it found.
	Lists(context.Context) ([]uint16, error)
	// Epoch returns a text that changes whenever keys may have been lost.
	Epoch(context.Context) (string, error)
}

// Database is where the ledger is.
type Database interface {
	ledger.Database
	Writers() int
	Accounts(ctx context.Context, after store.CounterID, limit int) ([]store.Account, error)
	StaleRows(ctx context.Context, after store.CounterID, limit int) ([]store.StaleRow, error)
	ClearStale(context.Context, []store.StaleRow) error
}

// Catalog is this replica's copy of the policies.
type Catalog interface {
	Policies() *policy.Set
	Refresh(context.Context) error
}

// Config is what Stores works with. Only Catalog and Redis are required.
type Config struct {
	Catalog Catalog
	// Redis must give up within half of Deadline.
	Redis Redis
	// Without a Database, no policy is treated as durable.
	Database Database
	// CheckDatabase returns an error unless the Database takes writes just now.
	CheckDatabase func(context.Context) error
	// Embedded is true if Redis is this process's memory. It is then no second store, and no call is ever owed.
	Embedded bool
	// Clock is the time that policies go by, which a test may drive.
	Clock func() time.Time
	// RealClock says when work is overdue. It should agree between replicas, though only speed depends on that.
	RealClock func() time.Time
	// Deadline is the limiter's.
	Deadline time.Duration
	// PendingLimit bounds the bytes that the owed calls of one pending list take.
	PendingLimit int64
	// Replicas returns how many replicas are live, for `on_error: local`.
	Replicas func() int
	Log      *slog.Logger
}

// Stores is one replica's part in the protocol. It implements limiter.Counts, and is safe for concurrent use.
// With a Database, it must be closed.
type Stores struct {
	config Config
	redis  Redis
	ledger *ledger.Ledger // nil without a Database
	// Tasks that write share transactions through one queue, and those that only read through another.
	writes, reads queue
	// writeFailedAt is when the last transaction that writes failed, on the real clock, and 0 if it did not.
	writeFailedAt atomic.Int64
	// local counts for `on_error: local`.
	local  func() *counter.Memory
	lastID atomic.Int64
	// pause lets other goroutines and replicas get on. It returns an error once ctx has ended.
	pause func(ctx context.Context) error
	// behind starts work that the answer does not wait for.
	behind func(work func())

	committed  committedCalls
	suspects   suspects
	remembered rememberedCalls
	claims     claims
	// drained holds the shapes whose earlier shapes are known to have no pending charges.
	drained sync.Map
	refills refills
	// fullListWarnings spaces out what the log says of a full pending list.
	fullListWarnings rate.Sometimes

	// life ends when the stores are closed, and with it the work that goes on behind the answers.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
}

// queue is a batcher of tasks.
type queue interface {
	Do(context.Context, []*task) error
	Down() bool
	Backlog() time.Duration
	Close()
}

// New returns stores that can decide at once. Run does the rest of their work.
func New(config Config) *Stores {
	s := newStores(config)
	if s.ledger == nil {
		return s
	}
	const readers = 2
	s.writes = batcher.New(batcher.Config[*task]{
		Workers: config.Database.Writers(), Weigh: (*task).Weight, Run: s.write, Changed: s.logReach,
	})
	s.reads = batcher.New(batcher.Config[*task]{Workers: readers, Weigh: (*task).Weight, Run: s.read})
	s.background.Go(func() { s.keepUnlisting(s.life) })
	return s
}

// InMemory returns stores that keep every counter in a keyspace of this process, and need not be closed.
func InMemory(policies Catalog, keyspace *counter.Memory) *Stores {
	return New(Config{Catalog: policies, Redis: keyspace, Deadline: time.Hour})
}

// newStores returns stores that have no queues yet, and have started nothing.
func newStores(config Config) *Stores {
	config.Deadline = cmp.Or(config.Deadline, limiter.DefaultDeadline)
	config.PendingLimit = cmp.Or(config.PendingLimit, DefaultPendingLimit)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if config.Clock == nil {
		config.Clock = time.Now
	}
	if config.RealClock == nil {
		config.RealClock = time.Now
	}
	if config.CheckDatabase == nil {
		config.CheckDatabase = func(context.Context) error { return nil }
	}
	if config.Replicas == nil {
		config.Replicas = func() int { return 1 }
	}
	s := &Stores{config: config, redis: config.Redis, pause: pauseBriefly}
	s.behind = s.background.Go
	s.fullListWarnings.Interval = time.Minute
	s.local = sync.OnceValue(func() *counter.Memory { return counter.NewBoundedMemory(maxLocalKeys) })
	s.lastID.Store(rand.Int64N(1<<51) * 2)
	s.committed.added = make(chan struct{}, 1)
	if config.Database != nil {
		s.ledger = ledger.New(config.Database, config.Log)
		s.life, s.end = context.WithCancel(context.Background())
	}
	return s
}

func (s *Stores) logReach(reachable bool) {
	if reachable {
		s.config.Log.Info("the ledger's database is back")
	} else {
		s.config.Log.Error("the ledger's database takes no writes; durable decisions are degraded")
	}
}

// Close finishes the work behind the answers. Only calls that were allowed while both stores were out of reach need
// this replica: it tries to store them for as long as ctx allows, and returns an error if it cannot. No call may be
// under way, and Run must have returned.
func (s *Stores) Close(ctx context.Context) error {
	if s.ledger == nil {
		return nil
	}
	s.end()
	s.background.Wait()
	s.unlistCommitted(ctx)
	err := s.storeRemembered(ctx)
	for isOutage(err) && sleep(ctx, tendEvery) == nil {
		err = s.storeRemembered(ctx)
	}
	s.writes.Close()
	s.reads.Close()
	s.ledger.Close()
	return err
}

// newID returns an even number that fits a double, and is above the last.
func (s *Stores) newID() int64 { return s.lastID.Add(2) }

func (s *Stores) now() int64     { return s.config.Clock().UnixMilli() }
func (s *Stores) realNow() int64 { return s.config.RealClock().UnixMilli() }

// due returns when work that begins now is overdue, so that another replica may take it over.
func (s *Stores) due() int64 {
	const slack = 500 * time.Millisecond
	return s.realNow() + (s.config.Deadline + slack).Milliseconds()
}

// hasTime reports whether a round trip to Redis would end before the deadline, even if Redis hung.
func (s *Stores) hasTime(deadline time.Time) bool { return time.Until(deadline) > s.config.Deadline/2 }

func (s *Stores) isDurable(it *counter.Item) bool  { return it.Policy.Durable && s.ledger != nil }
func (s *Stores) isVolatile(it *counter.Item) bool { return !s.isDurable(it) }

func (s *Stores) hasDurable(call *counter.Call) bool {
	for i := range call.Items {
		if s.isDurable(&call.Items[i]) {
			return true
		}
	}
	return false
}

func pauseBriefly(ctx context.Context) error { return sleep(ctx, 5*time.Millisecond) }

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}
