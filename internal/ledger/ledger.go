// Package ledger keeps durable counters true. Redis decides first; the ledger then runs the same
// algorithms on rows that it holds locked, many calls to a transaction, and its answer stands.
package ledger

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	// workers is how many transactions that write, and how many that only read, run at once.
	workers = 2
	// batchEntries is the number of entries after which a transaction takes no more jobs.
	batchEntries = 1000
	// maxWaiting bounds the entries in each queue.
	maxWaiting = 16_384
	// The ledger is busy once busyEntries wait and the last of them to start had waited for busyLag.
	busyEntries = 256
	busyLag     = 125 * time.Millisecond
	// statementTimeout gives up on a connection that hangs. A recount may read very many rows.
	statementTimeout = 2 * time.Second
	recountTimeout   = 30 * time.Second
)

// Ledger confirms calls against the database. It is safe for concurrent use.
type Ledger struct {
	store         *store.Store
	runner        counter.Runner
	log           *slog.Logger
	writes, reads queue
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
	States []counter.State
}

// Target is a charge that was made earlier.
type Target struct{ At, ID, Shape int64 }

type job struct {
	entries []*Entry
	queued  time.Time
	// abandoned is set once the caller has answered without the ledger.
	abandoned atomic.Bool
	done      chan error
}

type queue struct {
	jobs    chan *job
	waiting atomic.Int64 // entries
	lag     atomic.Int64 // how long the last job to start had waited
}

// New starts a ledger that keeps the runner's durable counters in line with the store's.
func New(s *store.Store, runner counter.Runner, log *slog.Logger) *Ledger {
	ctx, stop := context.WithCancel(context.Background())
	l := &Ledger{store: s, runner: runner, log: log, stop: stop}
	l.breaker = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:      500 * time.Millisecond,
		ReadyToTrip:  func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= 3 },
		IsSuccessful: func(err error) bool { return fault.KindOf(err) != fault.Unavailable },
		OnStateChange: func(_ string, from, to gobreaker.State) {
			if from == gobreaker.StateClosed {
				log.Error("the ledger's database is out of reach; durable decisions are degraded")
			} else if to == gobreaker.StateClosed {
				log.Info("the ledger's database is back")
			}
		},
	})
	for _, q := range []*queue{&l.writes, &l.reads} {
		q.jobs = make(chan *job, maxWaiting)
		for range workers {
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
	return l.repayAll(ctx)
}

// Busy reports whether a call would wait so long, behind a database that is working, that it had
// better be turned away.
func (l *Ledger) Busy() bool {
	return l.writes.waiting.Load() > busyEntries && time.Duration(l.writes.lag.Load()) > busyLag
}

var (
	errTripped = fault.Unavailable.Errorf("the database is unavailable")
	errSlow    = fault.Unavailable.Errorf("the database did not answer in time")
)

// Confirm runs the entries in order, in one transaction, and commits before it returns. After an
// error they may have been committed, and the caller must not touch them again.
func (l *Ledger) Confirm(deadline time.Time, entries []*Entry) (err error) {
	report, err := l.breaker.Allow()
	if err != nil {
		return errTripped
	}
	defer func() { report(err) }()
	q := &l.reads
	for _, e := range entries {
		if !e.Call.Dry {
			q = &l.writes
		}
	}
	if q.waiting.Add(int64(len(entries))) > maxWaiting {
		q.waiting.Add(-int64(len(entries)))
		return errSlow
	}
	j := &job{entries: entries, queued: time.Now(), done: make(chan error, 1)}
	q.jobs <- j
	timer := time.NewTimer(deadline.Sub(j.queued))
	defer timer.Stop()
	select {
	case err := <-j.done:
		return err
	case <-timer.C:
		j.abandoned.Store(true)
		return errSlow
	}
}

// work runs whatever is queued as one transaction, over and over.
func (l *Ledger) work(ctx context.Context, q *queue) {
	scratch := counter.NewScratch()
	for {
		var jobs []*job
		select {
		case <-ctx.Done():
			return
		case first := <-q.jobs:
			jobs = q.take(first)
		}
		if len(jobs) == 0 {
			continue
		}
		err := l.transact(context.WithoutCancel(ctx), scratch, jobs, q == &l.writes)
		if err != nil && fault.KindOf(err) != fault.Unavailable {
			err = errors.Join(errors.New("the ledger failed"), err)
		}
		for _, j := range jobs {
			j.done <- err
		}
	}
}

// take returns a job and those queued behind it, less any that were abandoned.
func (q *queue) take(next *job) (jobs []*job) {
	for entries := 0; next != nil; {
		q.waiting.Add(-int64(len(next.entries)))
		if q.lag.Store(0); !next.abandoned.Load() {
			q.lag.Store(int64(time.Since(next.queued)))
			jobs, entries = append(jobs, next), entries+len(next.entries)
		}
		if next = nil; entries < batchEntries {
			select {
			case next = <-q.jobs:
			default:
			}
		}
	}
	return jobs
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
