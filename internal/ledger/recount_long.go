package ledger

import (
	"context"
	"sync"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	// longRecountsAtOnce leaves the database's other connections to decisions. No more than maxLongRecounts wait for
	// their turn; the others are asked for again when their counters are next used.
	longRecountsAtOnce = 2
	maxLongRecounts    = 1000
	longRecountTimeout = 10 * time.Minute
)

// longRecounts are those that run in the background. They read a counter's history without locking its row.
type longRecounts struct {
	// life ends when the ledger is closed.
	life    context.Context
	end     context.CancelFunc
	turns   chan struct{}
	running sync.WaitGroup

	mu   sync.Mutex
	rows map[store.CounterID]bool
}

func (r *longRecounts) start() {
	r.life, r.end = context.WithCancel(context.Background())
	r.turns, r.rows = make(chan struct{}, longRecountsAtOnce), map[store.CounterID]bool{}
}

func (r *longRecounts) close() {
	r.end()
	r.running.Wait()
}

func (r *longRecounts) has(id store.CounterID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.rows[id]
}

// launch runs a counter's recount in its turn, unless one is under way.
func (r *longRecounts) launch(id store.CounterID, recount func(context.Context)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rows[id] || len(r.rows) >= maxLongRecounts {
		return
	}
	r.rows[id] = true
	r.running.Go(func() {
		r.turns <- struct{}{}
		ctx, cancel := context.WithTimeout(r.life, longRecountTimeout)
		defer cancel()
		recount(ctx)
		<-r.turns
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.rows, id)
	})
}

// recountApart has a counter recounted in the background.
func (l *Ledger) recountApart(p *policy.Policy, key policy.Key, since int64) {
	id := store.CounterID{Series: p.Series, Key: key}
	l.recounts.launch(id, func(ctx context.Context) {
		err := l.recountLong(ctx, p, id, since)
		if err != nil && l.recounts.life.Err() == nil {
			l.log.Warn("a long recount failed, and starts again when its counter is next used",
				"policy", p.Name, "error", err)
		}
	})
}

// recountLong stores its result only if the row has not changed since before its charges were read.
func (l *Ledger) recountLong(ctx context.Context, p *policy.Policy, id store.CounterID, since int64) error {
	var before store.Counter
	err := l.withRow(ctx, id, func(r *row) { before = r.Counter })
	if err != nil || before.Shape == p.Shape {
		return err
	}
	charges, err := l.database.LongHistory(ctx, id, since)
	if err != nil {
		return err
	}
	state, err := stateAfter(counter.NewScratch(), p, id.Key, charges)
	if err != nil {
		return err
	}
	state.Era = before.Era
	return l.withRow(ctx, id, func(r *row) {
		if r.Counter == before {
			r.set(p.Shape, state)
		}
	})
}

// withRow locks a row, and commits what use does to it.
func (l *Ledger) withRow(ctx context.Context, id store.CounterID, use func(*row)) error {
	t, err := l.open(ctx, store.Opening{Rows: []store.CounterID{id}, Lock: true})
	if err != nil {
		return err
	}
	defer t.Close(ctx)
	use(t.row(id))
	return t.Commit(ctx)
}
