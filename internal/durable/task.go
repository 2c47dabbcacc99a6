package durable

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/ledger"
)

// backgroundPatience is how long work that has no deadline of its own waits for one transaction.
const backgroundPatience = 5 * time.Second

// task is an entry on its way through the ledger.
type task struct {
	ledger.Entry
	// syncs are the rows to make Redis match as the task is committed. If Redis is silent, they are marked stale.
	syncs []*rowSync
	// caughtUp is true once the charges that those rows were owed have been stored.
	caughtUp bool
	// skipsRecount is true for a task that had better fail than wait for a long recount. metRecount is true if
	// it has waited for one.
	skipsRecount, metRecount bool
	// failure is why the task has no result. The rest of the task must then not be touched, as it may still be running.
	failure error
	// oneItem saves the usual task from allocating.
	oneItem [1]counter.Item
}

func (t *task) err() error {
	if t.failure != nil {
		return t.failure
	}
	return t.Call.Err
}

func (t *task) writes() bool { return !t.Call.Dry || len(t.syncs) > 0 }

// run takes tasks through the ledger in order, and leaves each with its result or its error. A task that must wait
// for owed charges or for a recount goes again.
func (s *Stores) run(ctx context.Context, tasks []*task) {
	if _, limited := ctx.Deadline(); !limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, backgroundPatience)
		defer cancel()
	}
	for len(tasks) > 0 {
		q := s.reads
		if slices.ContainsFunc(tasks, (*task).writes) {
			q = s.writes
		}
		if err := q.Do(ctx, tasks); err != nil {
			for _, t := range tasks {
				t.failure = err
			}
			return
		}
		tasks = s.unblock(ctx, tasks)
	}
}

// unblock returns the tasks that could not run yet, once it has done or waited for what they need.
func (s *Stores) unblock(ctx context.Context, tasks []*task) (next []*task) {
	var owedRows []counter.Row
	for _, t := range tasks {
		switch err := t.Call.Err; {
		case err == nil:
			continue
		case errors.Is(err, errOwed):
			t.caughtUp = true
			for _, sync := range t.syncs {
				owedRows = append(owedRows, sync.Row)
			}
		case errors.Is(err, ledger.ErrRecounting) && !t.skipsRecount:
			t.metRecount = true
		case !errors.Is(err, ledger.ErrDeferred):
			continue
		}
		next = append(next, t)
	}
	if len(next) == 0 {
		return nil
	}
	err := s.payRows(ctx, owedRows)
	if err == nil && slices.ContainsFunc(next, func(t *task) bool { return t.metRecount }) {
		err = s.pause(ctx)
	}
	if err != nil {
		return nil // each keeps the error that says what it waited for
	}
	for _, t := range next {
		t.Call.Err = nil
	}
	return next
}

// write runs tasks for the queue of writes: the usual ones in a single statement, and the others in a transaction.
func (s *Stores) write(ctx context.Context, tasks []*task) error {
	committed, err := s.ledger.Increment(ctx, entriesOf(tasks))
	var rest []*task
	for i, t := range tasks {
		if !committed[i] {
			rest = append(rest, t)
		}
	}
	if err == nil && len(rest) > 0 {
		err = s.transact(ctx, rest, true)
	}
	if err == nil {
		s.writeFailedAt.Store(0)
	} else {
		s.writeFailedAt.Store(s.realNow())
	}
	return failAll(rest, err)
}

// read runs tasks for the queue of reads, which locks nothing.
func (s *Stores) read(ctx context.Context, tasks []*task) error {
	return failAll(tasks, s.transact(ctx, tasks, false))
}

// transact runs tasks in one transaction, and syncs the rows that they ask it to.
func (s *Stores) transact(ctx context.Context, tasks []*task, lock bool) error {
	tx, err := s.ledger.Begin(ctx, entriesOf(tasks), lock)
	if err != nil {
		return err
	}
	fences := s.fence(ctx, tasks)
	for _, t := range tasks {
		tx.Run(&t.Entry)
	}
	err = fences.readTruth(ctx, tx)
	if err == nil {
		err = tx.Commit(ctx)
	}
	tx.Close(ctx)
	if err == nil {
		s.rewrite(ctx, fences)
	}
	return err
}

func entriesOf(tasks []*task) []*ledger.Entry {
	entries := make([]*ledger.Entry, len(tasks))
	for i, t := range tasks {
		entries[i] = &t.Entry
	}
	return entries
}

func failAll(tasks []*task, err error) error {
	for i := 0; err != nil && i < len(tasks); i++ {
		tasks[i].Call.Err = err
	}
	return err
}

// runInPieces is run for any number of tasks, in pieces that one transaction can take. It stops at an outage, and
// gives that error to the tasks that are left.
func (s *Stores) runInPieces(ctx context.Context, tasks []*task) {
	const pieceWeight = 500
	for len(tasks) > 0 {
		size := 0
		for weight := 0; size < len(tasks) && weight < pieceWeight; size++ {
			weight += max(1, tasks[size].Weight())
		}
		piece := tasks[:size]
		tasks = tasks[size:]
		s.run(ctx, piece)
		if err := piece[0].err(); isLedgerOutage(err) {
			for _, t := range tasks {
				t.failure = err
			}
			return
		}
	}
}

// isLedgerOutage reports whether a task's error is an outage of the database, and not a matter of the task's own rows.
func isLedgerOutage(err error) bool {
	for _, own := range []error{ledger.ErrRecounting, ledger.ErrDeferred, ledger.ErrOutdated, errOwed} {
		if errors.Is(err, own) {
			return false
		}
	}
	return fault.KindOf(err) == fault.Unavailable
}
