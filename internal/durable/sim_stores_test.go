package durable

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/batcher"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/receipt"
	"github.com/freqcap/freqcap/internal/store"
)

// simRedis is the way from one replica to the keyspace.
type simRedis struct {
	w       *world
	replica *replica
}

func (r simRedis) Clustered() bool { return r.w.isClustered }

func (r simRedis) Lists(ctx context.Context) ([]uint16, error) {
	if r.w.failing == redisFails && r.replica.isCutOff {
		return nil, counter.ErrUnavailable
	}
	return r.w.keyspace.Lists(ctx)
}

func (r simRedis) Epoch(context.Context) (string, error) { return fmt.Sprint(r.w.epoch), nil }

// Run lets other activities come between the slots of a call, on a Cluster, and between any two calls.
func (r simRedis) Run(_ context.Context, calls []*counter.Call) {
	dispatch := func(calls []*counter.Call) {
		for _, call := range calls {
			r.send(call)
		}
	}
	if r.w.isClustered {
		counter.RunBySlot(calls, dispatch)
	} else {
		dispatch(calls)
	}
	r.w.step()
}

func (r simRedis) send(call *counter.Call) {
	w := r.w
	w.step()
	run := func(call *counter.Call) {
		w.keyspace.Run(background, []*counter.Call{call})
		if !errors.Is(call.Err, counter.ErrVoided) {
			check(call.Err)
		}
		w.note("Redis: %s", describe(call))
	}
	if w.failing != redisFails || !r.replica.isCutOff && !w.chance(w.faultPercent) {
		run(call)
		return
	}
	w.history.disturb()
	unheard := *call
	unheard.Items = slices.Clone(call.Items)
	call.Err = counter.ErrUnavailable
	switch dice := w.random.IntN(3); {
	case r.replica.isCutOff || dice == 0:
		w.note("Redis is not reached")
	case dice == 1:
		run(&unheard)
		w.note("that reply is lost")
	default:
		w.seen.add("late script")
		w.spawn(nil, "late script", func() {
			w.idle(80)
			w.note("a script runs late")
			run(&unheard)
		})
	}
}

func describe(call *counter.Call) string {
	if call.Step() != "" {
		result, _, _ := strings.Cut(strconv.QuoteToASCII(string(call.Result())), `\`)
		return call.Step() + " " + result
	}
	text := fmt.Sprintf("dry %t, conflict %t, owed %t", call.Dry, call.Conflict, call.Owed)
	if call.Listing != nil {
		text += fmt.Sprint(", call ", call.Listing.Home.ID)
	}
	for _, it := range call.Items {
		text += fmt.Sprintf(", %s %+d to %d", it.Policy.Name, it.Outcome.Charged, it.Outcome.Used)
	}
	return text
}

// simQueue stands for the batcher: tasks share a transaction if they happen to wait together, and a caller may give up.
type simQueue struct {
	w       *world
	replica *replica
	run     func(context.Context, []*task) error
	waiting []*simJob
}

type simJob struct {
	tasks []*task
	done  bool
}

func (q *simQueue) Down() bool             { return false }
func (q *simQueue) Backlog() time.Duration { return 0 }
func (q *simQueue) Close()                 {}

func (q *simQueue) Do(_ context.Context, tasks []*task) error {
	w, job := q.w, &simJob{tasks: tasks}
	mayFail := w.failing == ledgerFails && w.chance(w.faultPercent)
	if mayFail && w.chance(20) {
		w.note("the ledger is overloaded")
		w.history.excuseOpenCalls()
		w.history.disturb()
		return batcher.ErrOverloaded
	}
	q.waiting = append(q.waiting, job)
	w.spawn(q.replica, "transaction", q.work)
	givesUpAt := math.MaxInt
	if mayFail {
		givesUpAt = w.steps + w.random.IntN(20)
	}
	w.await(func() bool { return job.done || w.steps >= givesUpAt })
	if !job.done {
		w.note("the ledger takes too long")
		w.history.disturb()
		w.seen.add("late transaction")
		return batcher.ErrLate
	}
	return nil
}

func (q *simQueue) work() {
	jobs := q.waiting
	q.waiting = nil
	var tasks []*task
	for _, job := range jobs {
		tasks = append(tasks, job.tasks...)
	}
	if len(tasks) > 0 {
		_ = q.run(background, tasks)
	}
	for _, job := range jobs {
		job.done = true
	}
}

var errSimOutage = fault.Unavailable.Errorf("the database is out of reach")

// simDatabase is the way from one replica to the database. It keeps row locks as Postgres does, which SQLite has not.
type simDatabase struct {
	*store.Store
	w       *world
	replica *replica
}

// reach takes the step of one round trip, and reports whether it gets there.
func (d simDatabase) reach() error {
	w := d.w
	w.step()
	if w.failing == ledgerFails && (d.replica.isCutOff || w.chance(w.faultPercent/2)) {
		w.note("the ledger is not reached")
		return errSimOutage
	}
	return nil
}

func (d simDatabase) StaleRows(ctx context.Context, after store.CounterID, limit int) ([]store.StaleRow, error) {
	if err := d.reach(); err != nil {
		return nil, err
	}
	return d.Store.StaleRows(ctx, after, limit)
}

func (d simDatabase) ClearStale(ctx context.Context, rows []store.StaleRow) error {
	if err := d.reach(); err != nil {
		return err
	}
	return d.Store.ClearStale(ctx, rows)
}

func (d simDatabase) Accounts(ctx context.Context, after store.CounterID, limit int) ([]store.Account, error) {
	if err := d.reach(); err != nil {
		return nil, err
	}
	return d.Store.Accounts(ctx, after, limit)
}

func (d simDatabase) OpenBooks(_ context.Context, o store.Opening) (store.Books, *store.Opened, error) {
	if err := d.reach(); err != nil {
		return nil, nil, err
	}
	w, b := d.w, &simBooks{simDatabase: d}
	if o.Lock {
		isLocked := func(id store.CounterID) bool { return w.locks[id] != nil }
		w.await(func() bool { return !slices.ContainsFunc(o.Rows, isLocked) })
		for _, id := range o.Rows {
			w.locks[id] = b
		}
		w.note("ledger: locks %d rows", len(o.Rows))
	}
	o.Lock = false
	books, opened, err := d.Store.OpenBooks(background, o)
	check(err)
	books.Close(background)
	w.step()
	return b, opened, nil
}

type simBooks struct {
	simDatabase
	isEnded bool
}

func (b *simBooks) end() {
	b.isEnded = true
	maps.DeleteFunc(b.w.locks, func(_ store.CounterID, holder *simBooks) bool { return holder == b })
}

// use runs one round trip of the transaction on the real database.
func (b *simBooks) use(lock bool, work func(store.Books) error) error {
	if err := b.reach(); err != nil || b.isEnded {
		b.w.history.disturb()
		return errSimOutage
	}
	books, _, err := b.Store.OpenBooks(background, store.Opening{Lock: lock})
	check(err)
	defer books.Close(background)
	check(work(books))
	return nil
}

func (b *simBooks) Find(_ context.Context, ids []store.ChargeID) (found map[store.ChargeID]store.Found, err error) {
	err = b.use(false, func(books store.Books) (err error) {
		found, err = books.Find(background, ids)
		return err
	})
	return found, err
}

func (b *simBooks) History(
	_ context.Context,
	id store.CounterID,
	since int64,
	limit int,
) (all []store.Charge, err error) {
	err = b.use(false, func(books store.Books) (err error) {
		all, err = books.History(background, id, since, limit)
		return err
	})
	return all, err
}

func (b *simBooks) Commit(_ context.Context, writes *store.Writes) error {
	w := b.w
	if err := b.use(true, func(books store.Books) error { return books.Commit(background, writes) }); err != nil {
		return err
	}
	b.end()
	if len(writes.Resets) > 0 || slices.ContainsFunc(writes.Rows, isAmendedReceipt) {
		w.history.commits = append(w.history.commits, w.history.clock)
	}
	text := fmt.Sprintf("ledger: commits, %d stale", len(writes.Stale))
	for _, c := range writes.Charges {
		text += fmt.Sprintf(", %s %d of call %d in series %d", c.Op, c.Amount, c.ID, c.Series)
		if c.Op == store.OpVoid {
			w.seen.add("void")
		}
	}
	w.note("%s", text)
	w.step()
	if w.failing == ledgerFails && w.chance(w.faultPercent) {
		w.note("that acknowledgement is lost")
		w.history.disturb()
		w.seen.add("lost acknowledgement")
		return fmt.Errorf("%w (%w)", errSimOutage, store.ErrUncertain)
	}
	return nil
}

func isAmendedReceipt(row store.Counter) bool {
	r, err := receipt.Parse(row.State)
	return row.Series == store.ReceiptSeries && err == nil && r.Amended
}

func (b *simBooks) Close(context.Context) { b.end() }
