package ledger

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A transaction takes no more jobs past its room, which lies between these numbers of entries.
	leastRoom, batchEntries = 32, 1000
	// maxWaiting bounds the entries in a queue.
	maxWaiting = 16_384
	// A transaction starts beside another only for this many entries, or once they have waited this long.
	ownEntries, ownAfter = 32, 3 * time.Millisecond
)

// queue holds the jobs that wait for a transaction. It keeps a database that is busy from seeming
// down, which would turn overload into degraded answers: no job is started too late to finish, and
// no transaction is given more than it can commit in time.
type queue struct {
	jobs    chan *job
	waiting atomic.Int64 // entries
	// Of the workers, some are running a transaction, and the one that holds next gathers another.
	workers int
	running atomic.Int64
	next    sync.Mutex
	nudged  chan struct{}
	// finished counts the transactions that succeeded. The last gave the room, and the pace: its time for each entry that would fit.
	finished, pace, room atomic.Int64
}

type job struct {
	entries []*Entry
	queued  time.Time
	// patience is how long the caller waits.
	patience time.Duration
	// finished is the queue's, when the job joined it.
	finished int64
	// abandoned is set once the caller has answered without the ledger.
	abandoned atomic.Bool
	done      chan error
}

// pending yields the job's entries that still need a transaction.
func (j *job) pending(yield func(*Entry) bool) {
	for _, e := range j.entries {
		if !e.stored && !yield(e) {
			return
		}
	}
}

func (j *job) isStored() bool {
	return !slices.ContainsFunc(j.entries, func(e *Entry) bool { return !e.stored })
}

func countEntries(jobs []*job) (entries int) {
	for _, j := range jobs {
		entries += len(j.entries)
	}
	return entries
}

func newQueue(workers int) *queue {
	q := &queue{jobs: make(chan *job, maxWaiting), workers: workers, nudged: make(chan struct{}, 1)}
	q.room.Store(leastRoom)
	return q
}

// run queues the entries, and waits for their transaction until the deadline.
func (q *queue) run(deadline time.Time, entries []*Entry) error {
	if q.waiting.Add(int64(len(entries))) > maxWaiting {
		q.waiting.Add(-int64(len(entries)))
		return ErrOverloaded
	}
	now := time.Now()
	j := &job{entries: entries, queued: now, patience: deadline.Sub(now), finished: q.finished.Load(), done: make(chan error, 1)}
	if q.jobs <- j; q.waiting.Load() >= ownEntries {
		q.nudge()
	}
	timer := time.NewTimer(j.patience)
	defer timer.Stop()
	select {
	case err := <-j.done:
		return err
	case <-timer.C:
		j.abandoned.Store(true)
		return errSlow
	}
}

// begin waits for jobs and for their turn. Unless it returns none, the caller must call end.
func (q *queue) begin(ctx context.Context) (jobs []*job) {
	q.next.Lock()
	defer q.next.Unlock()
	select {
	case <-ctx.Done():
	case first := <-q.jobs:
		q.awaitTurn()
		if jobs = q.take(first); len(jobs) > 0 {
			q.running.Add(1)
		}
	}
	return jobs
}

func (q *queue) end() {
	q.running.Add(-1)
	q.nudge()
}

// awaitTurn lets a few entries wait for the transactions under way to end, so that those who come
// meanwhile share theirs: on a quick database, fewer commits are faster.
func (q *queue) awaitTurn() {
	patience := time.NewTimer(ownAfter)
	defer patience.Stop()
	for q.running.Load() > 0 && q.waiting.Load() < ownEntries {
		select {
		case <-q.nudged:
		case <-patience.C:
			return
		}
	}
}

// nudge has awaitTurn look again.
func (q *queue) nudge() {
	select {
	case q.nudged <- struct{}{}:
	default:
	}
}

// take returns a job and those queued behind it, less any that were abandoned or are turned away.
func (q *queue) take(next *job) (jobs []*job) {
	now, room := time.Now(), int(q.room.Load())
	for next != nil {
		q.waiting.Add(-int64(len(next.entries)))
		switch {
		case next.abandoned.Load():
		case now.Sub(next.queued) > next.patience/2 && q.finished.Load() > next.finished:
			next.done <- ErrOverloaded
		default:
			jobs, room = append(jobs, next), room-len(next.entries)
		}
		if next = nil; room > 0 {
			select {
			case next = <-q.jobs:
			default:
			}
		}
	}
	return jobs
}

// learn sizes the next transaction by one that succeeded, to take a fifth of its callers' patience even
// when every worker is busy. This one began as one of so many, which shared the database between them.
func (q *queue) learn(jobs []*job, took time.Duration, among int64) {
	entries, patience := int64(countEntries(jobs)), time.Duration(0)
	for _, j := range jobs {
		patience = max(patience, min(j.patience, statementTimeout))
	}
	q.finished.Add(1)
	fits := min(max(entries*int64(patience/5)/int64(took+1)*among/int64(q.workers), leastRoom), batchEntries)
	q.pace.Store(int64(took) / fits)
	// A small transaction says little of a large one, so the room grows only to twice what was tried.
	q.room.Store(min(fits, max(q.room.Load(), 2*entries)))
}

// backlog estimates how long a new job would wait.
func (q *queue) backlog() time.Duration {
	return time.Duration(q.pace.Load() * q.waiting.Load() / int64(q.workers))
}
