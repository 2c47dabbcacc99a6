// Package batcher lets the work of many callers share a database transaction. It keeps a database that is busy from
// seeming down: no job is started too late to finish, and no transaction is given more than it can commit in time.
// While the database really is down, it fails jobs at once.
package batcher

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/freqcap/freqcap/internal/fault"
)

var (
	// ErrOverloaded means that a job was not run, because the database had too much else to do.
	ErrOverloaded = fault.Unavailable.Errorf("the database has too much to do")
	// ErrNotRun means that a job was not run, because the last ones failed or its caller had no time left.
	ErrNotRun = fault.Unavailable.Errorf("the database is unavailable")
	// ErrLate means that a job did not end in time. It may yet be run.
	ErrLate = fault.Unavailable.Errorf("the database did not answer in time")
)

// maxWaiting bounds the weight of the jobs that wait.
const maxWaiting = 16_384

// Config is what a Batcher works with. Only Changed may be left out.
type Config[T any] struct {
	// Workers is how many transactions may run at once.
	Workers int
	// Weigh says how much work an item is, where the usual one weighs 1.
	Weigh func(T) int
	// Run carries out items in one transaction, and leaves their results in them. Its error only tells the batcher
	// how the database is doing.
	Run func(context.Context, []T) error
	// Changed hears when the database has gone out of reach, or has come back.
	Changed func(reachable bool)
}

// Batcher queues jobs for transactions. It is safe for concurrent use, and must be closed.
type Batcher[T any] struct {
	config  Config[T]
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
	sizer   sizer

	jobs chan *job[T]
	// waiting is the weight of the jobs in the channel.
	waiting atomic.Int64
	// running counts the transactions under way, and committed those that have succeeded.
	running, committed atomic.Int64
	// gathering is held by the worker that gathers the next transaction, and nudged has it look again.
	gathering sync.Mutex
	nudged    chan struct{}

	stop    context.CancelFunc
	stopped sync.WaitGroup
}

// job is the items of one caller.
type job[T any] struct {
	items  []T
	weight int64
	queued time.Time
	// patience is how long the caller waits.
	patience time.Duration
	// committedBefore is the batcher's count of commits when the job was queued.
	committedBefore int64
	// abandoned is set once the caller has stopped waiting.
	abandoned atomic.Bool
	done      chan error
}

// New starts a batcher.
func New[T any](config Config[T]) *Batcher[T] {
	ctx, stop := context.WithCancel(context.Background())
	b := &Batcher[T]{config: config, jobs: make(chan *job[T], maxWaiting), nudged: make(chan struct{}, 1), stop: stop}
	b.sizer.capacity.Store(leastCapacity)
	b.breaker = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:       500 * time.Millisecond,
		ReadyToTrip:   func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= 3 },
		IsSuccessful:  func(err error) bool { return fault.KindOf(err) != fault.Unavailable },
		IsExcluded:    func(err error) bool { return errors.Is(err, ErrOverloaded) },
		OnStateChange: b.stateChanged,
	})
	for range config.Workers {
		b.stopped.Go(func() { b.work(ctx) })
	}
	return b
}

func (b *Batcher[T]) stateChanged(_ string, from, to gobreaker.State) {
	if b.config.Changed != nil && (from == gobreaker.StateClosed || to == gobreaker.StateClosed) {
		b.config.Changed(to == gobreaker.StateClosed)
	}
}

// Close waits for the transactions under way. No caller may be waiting.
func (b *Batcher[T]) Close() {
	b.stop()
	b.stopped.Wait()
}

// Down reports whether a job would fail at once.
func (b *Batcher[T]) Down() bool { return b.breaker.State() == gobreaker.StateOpen }

// Backlog estimates how long a new job would wait for its turn, behind a database that is working.
func (b *Batcher[T]) Backlog() time.Duration {
	return time.Duration(b.sizer.pace.Load() * b.waiting.Load() / int64(b.config.Workers))
}

// Do has the items run in order, in one transaction, and waits until the deadline of ctx, which must have one. It
// returns one of this package's errors if they have no results. After ErrLate the caller must not touch them again.
func (b *Batcher[T]) Do(ctx context.Context, items []T) error {
	if ctx.Err() != nil {
		return ErrNotRun
	}
	report, err := b.breaker.Allow()
	if err != nil {
		return ErrNotRun
	}
	j := b.newJob(ctx, items)
	if waiting := b.waiting.Add(j.weight); waiting > max(maxWaiting, j.weight) {
		b.waiting.Add(-j.weight)
		report(ErrOverloaded)
		return ErrOverloaded
	}
	b.jobs <- j
	if b.waiting.Load() >= worthATransaction {
		b.nudge()
	}
	select {
	case err := <-j.done:
		report(err)
		if errors.Is(err, ErrOverloaded) {
			return err
		}
		return nil
	case <-ctx.Done():
		j.abandoned.Store(true)
		if b.hasCommittedSince(j) {
			report(ErrOverloaded) // the database works, if not for this job
		} else {
			report(ErrLate)
		}
		return ErrLate
	}
}

func (b *Batcher[T]) newJob(ctx context.Context, items []T) *job[T] {
	deadline, _ := ctx.Deadline()
	j := &job[T]{items: items, queued: time.Now(), committedBefore: b.committed.Load(), done: make(chan error, 1)}
	j.patience = deadline.Sub(j.queued)
	for _, item := range items {
		j.weight += int64(max(1, b.config.Weigh(item)))
	}
	return j
}

func (b *Batcher[T]) hasCommittedSince(j *job[T]) bool { return b.committed.Load() > j.committedBefore }
