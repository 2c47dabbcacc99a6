// Package ledger keeps the durable counters in the database. It runs the same algorithms as Redis does, on rows that it
// holds locked, and stores each charge beside them. It knows nothing of Redis: package durable joins the two.
package ledger

import (
	"context"
	"log/slog"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
)

// StatementTimeout gives up on a connection that hangs.
const StatementTimeout = 2 * time.Second

// These are errors of one entry, which was not run. The rest of its transaction goes on.
var (
	// ErrOutdated means that the entry's policy has been replaced by one that counts in another shape.
	ErrOutdated = fault.Unavailable.Errorf("a policy has just changed; try again")
	// ErrRecounting means that one of the entry's counters has a long history, which is being recounted.
	ErrRecounting = fault.Unavailable.Errorf("a counter is being recounted; try again shortly")
	// ErrDeferred means that the entry must wait for the next transaction.
	ErrDeferred = fault.Unavailable.Errorf("a counter is about to be recounted; try again")
)

// Database is what the ledger needs of a store.
type Database interface {
	OpenBooks(context.Context, store.Opening) (store.Books, *store.Opened, error)
	LongHistory(ctx context.Context, id store.CounterID, since int64) ([]store.Charge, error)
	CanIncrement() bool
	Increment(context.Context, []store.Increment, []store.Charge) (map[int64]store.Incremented, error)
}

// Ledger opens transactions on a database. It is safe for concurrent use, and must be closed.
type Ledger struct {
	database Database
	log      *slog.Logger
	recounts longRecounts
}

// New returns the ledger in a database.
func New(database Database, log *slog.Logger) *Ledger {
	l := &Ledger{database: database, log: log}
	l.recounts.start()
	return l
}

// Close interrupts the recounts under way, and waits for them.
func (l *Ledger) Close() { l.recounts.close() }

// bounded runs a step that must not wait for ever on a connection that hangs.
func bounded(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, StatementTimeout)
	defer cancel()
	return step(ctx)
}
