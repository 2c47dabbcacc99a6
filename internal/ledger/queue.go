package ledger

import (
	"sync/atomic"
	"time"
)

const (
	// A transaction takes no more jobs past its room, which lies between these numbers of entries.
	leastRoom, batchEntries = 32, 1000
	// maxWaiting bounds the entries in a queue.
	maxWaiting = 16_384
	// A transaction starts beside another only for this many entries, or if that takes this long.
	ownEntries, ownAfter = 16, 3 * time.Millisecond
)

// queue holds the jobs that wait for a transaction. It keeps a database that is busy from seeming
// down, which would turn overload into degraded answers: no job is started too late to finish, and
// no transaction is given more than it can commit in time.
type queue struct {
	jobs    chan *job
	waiting atomic.Int64 // entries
	turn    chan struct{}
	// finished counts the transactions that succeeded. The last took pace, which gave the room.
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

func newQueue() *queue {
	q := &queue{jobs: make(chan *job, maxWaiting), turn: make(chan struct{}, 1)}
	q.room.Store(batchEntries)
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
	q.jobs <- j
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

// awaitTurn lets a few entries wait for the transaction under way to end, so that those who come
// meanwhile share theirs: on a quick database, fewer commits are faster. It returns the way to end the turn.
func (q *queue) awaitTurn() (leave func()) {
	if q.waiting.Load() < ownEntries {
		select {
		case q.turn <- struct{}{}:
			return func() { <-q.turn }
		case <-time.After(ownAfter):
		}
	}
	return func() {}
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

// learn sizes the next transaction by one that succeeded, to take a fifth of its callers' patience.
func (q *queue) learn(jobs []*job, took time.Duration) {
	entries, patience := int64(0), time.Duration(0)
	for _, j := range jobs {
		entries, patience = entries+int64(len(j.entries)), max(patience, j.patience)
	}
	q.finished.Add(1)
	q.pace.Store(int64(took))
	q.room.Store(min(max(entries*int64(patience/5)/int64(took+1), leastRoom), batchEntries))
}

// backlog estimates how long a new job would wait.
func (q *queue) backlog() time.Duration {
	return time.Duration(q.pace.Load() * q.waiting.Load() / (workers * q.room.Load()))
}
