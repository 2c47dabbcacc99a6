// Package ledger keeps durable counters true. Redis decides first; the ledger then runs the same
// algorithms on rows that it holds locked, many calls to a transaction, and its answer stands.
package ledger

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	// readers is how many transactions that only read run at once.
	readers = 2
	// statementTimeout gives up on a connection that hangs. A recount may read very many rows.
	statementTimeout = 2 * time.Second
	recountTimeout   = 30 * time.Second
)

// Ledger confirms calls against the database. It is safe for concurrent use.
type Ledger struct {
	store         *store.Store
	runner        counter.Runner
	log           *slog.Logger
	writes, reads *queue
	breaker       *gobreaker.TwoStepCircuitBreaker[struct{}]
	debts         debts
	suspects      suspects

	stop    context.CancelFunc
	stopped sync.WaitGroup
}

// Entry is a call on its way through the ledger. Only its durable items are run; the outcomes of
// the others are taken as they stand.
type Entry struct {
	Call counter.Call
	// ID is even, and tells the call's charges from all others.
	ID     int64
	Origin store.Origin
	// Targets holds, at the index of each Amend item, the charge that it changes.
	Targets []Target

	// States is set, at the index of each durable item, to its counter as the transaction left it.
	// It stays nil if the entry took no transaction, and need not put Redis right.
	States []counter.State
	stored bool
}

// Target is a charge that was made earlier.
type Target struct{ At, ID, Shape int64 }

// New starts a ledger that keeps the runner's durable counters in line with the store's.
func New(s *store.Store, runner counter.Runner, log *slog.Logger) *Ledger {
	ctx, stop := context.WithCancel(context.Background())
	l := &Ledger{store: s, runner: runner, log: log, writes: newQueue(s.Writers()), reads: newQueue(readers), stop: stop}
	l.breaker = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:      500 * time.Millisecond,
		ReadyToTrip:  func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= 3 },
		IsSuccessful: func(err error) bool { return fault.KindOf(err) != fault.Unavailable },
		IsExcluded:   func(err error) bool { return errors.Is(err, ErrOverloaded) },
		OnStateChange: func(_ string, from, to gobreaker.State) {
			if from == gobreaker.StateClosed {
				log.Error("the ledger's database is out of reach; durable decisions are degraded")
			} else if to == gobreaker.StateClosed {
				log.Info("the ledger's database is back")
			}
		},
	})
	for _, q := range []*queue{l.writes, l.reads} {
		for range q.workers {
			l.stopped.Go(func() { l.work(ctx, q) })
		}
	}
	l.stopped.Go(func() { every(ctx, repayEvery, l.repay) })
	l.stopped.Go(func() { every(ctx, healEvery, l.heal) })
	return l
}

// Close stores the charges that are still owed, for as long as ctx allows, and stops the ledger.
func (l *Ledger) Close(ctx context.Context) error {
	l.stop()
	l.stopped.Wait()
	for {
		err := l.repayAll(ctx)
		if fault.KindOf(err) != fault.Unavailable || ctx.Err() != nil {
			return err
		}
		time.Sleep(repayEvery)
	}
}

// Backlog estimates how long a charge would wait for its turn, behind a database that is working.
func (l *Ledger) Backlog() time.Duration { return l.writes.backlog() }

var (
	// ErrOverloaded is the error of entries that were not run, because the database had too much else to do.
	ErrOverloaded = fault.Unavailable.Errorf("freqcap is overloaded, and charged nothing; try again shortly")

	errTripped = fault.Unavailable.Errorf("the database is unavailable")
	errSlow    = fault.Unavailable.Errorf("the database did not answer in time")
)

// Confirm runs the entries in order, and commits before it returns. After an
// error they may have been committed, and the caller must not touch them again.
func (l *Ledger) Confirm(deadline time.Time, entries []*Entry) (err error) {
	report, err := l.breaker.Allow()
	if err != nil {
		return errTripped
	}
	defer func() { report(err) }()
	q := l.reads
	for _, e := range entries {
		if !e.Call.Dry {
			q = l.writes
		}
	}
	return q.run(deadline, entries)
}

// work runs whatever is queued as one transaction, over and over.
func (l *Ledger) work(ctx context.Context, q *queue) {
	scratch := counter.NewScratch()
	for ctx.Err() == nil {
		if jobs := q.begin(ctx); len(jobs) > 0 {
			l.finish(context.WithoutCancel(ctx), scratch, q, jobs)
		}
	}
}

// finish runs the jobs, and tells their callers.
func (l *Ledger) finish(ctx context.Context, scratch *counter.Scratch, q *queue, jobs []*job) {
	var err error
	started, among, rest := time.Now(), q.running.Load(), jobs
	if q == l.writes && l.store.CanIncrement() {
		err, rest = l.increment(ctx, jobs), nil
		for _, j := range jobs {
			if j.isStored() {
				j.done <- nil
			} else {
				rest = append(rest, j)
			}
		}
	}
	if err == nil && len(rest) > 0 {
		err = l.transact(ctx, scratch, rest, q == l.writes)
	}
	if err == nil {
		q.learn(jobs, time.Since(started), among)
	} else if fault.KindOf(err) != fault.Unavailable {
		err = errors.Join(errors.New("the ledger failed"), err)
	}
	for _, j := range rest {
		j.done <- err
	}
	q.end()
}

// every runs a pass at each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, pass func(context.Context)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			pass(ctx)
		}
	}
}
