package store

import (
	"context"
	"slices"
)

// Books is a connection to the ledger: a transaction that holds some rows locked, or a reader. It reads first, and then
// writes everything at once. It must be closed, and is not safe for concurrent use.
type Books interface {
	// Find returns those of the charges that are stored.
	Find(ctx context.Context, ids []ChargeID) (map[ChargeID]Found, error)
	// History returns up to limit of the charges that stand on a counter from an instant on, oldest first.
	// It sets the same fields as Store.LongHistory.
	History(ctx context.Context, id CounterID, since int64, limit int) ([]Charge, error)
	// Commit stores the writes and ends the transaction. An error wraps ErrUncertain if that may have happened.
	Commit(ctx context.Context, w *Writes) error
	// Close rolls back whatever was not committed.
	Close(ctx context.Context)
}

// Opening says what to read as the books are opened.
type Opening struct {
	// Rows are locked until Commit or Close if Lock is set, whether they exist or not.
	Rows []CounterID
	Lock bool
	// Charges are looked up, and the latest shape of each of Series, once the rows are locked.
	Charges []ChargeID
	Series  []int64
}

// Opened is what an Opening found.
type Opened struct {
	// Rows leaves out a row that was never written, or gives it the Shape 0.
	Rows    []Counter
	Charges map[ChargeID]Found
	// Shapes holds the latest shape by series. It is 0 for a series that no stored policy has.
	Shapes map[int64]int64
}

// Found is what is stored under the id of a charge.
type Found struct {
	// Void is true if the charge was never made, and Stands if it was and something is left of it.
	Void, Stands bool
}

// Writes is all that a transaction changes. The resets and amendments concern charges that were stored before it.
type Writes struct {
	// Resets take every charge of a counter out of future recounts.
	Resets     []CounterID
	Amendments []Amendment
	Rows       []Counter
	Charges    []Charge
	Stale      []StaleRow
}

// Amendment adds Delta to the net amount of a charge, unless that is already 0.
type Amendment struct {
	ChargeID
	Delta int64
}

// OpenBooks opens the ledger, and reads what is asked for. A database that cannot be written to cannot be read this
// way either, as it may be a standby that lags.
func (s *Store) OpenBooks(ctx context.Context, o Opening) (Books, *Opened, error) {
	o.Rows = sortedOnce(o.Rows)
	open := s.openSQLiteBooks
	if s.pool != nil {
		open = s.openPostgresBooks
	}
	books, opened, err := open(ctx, o)
	return books, opened, classify(err)
}

// sortedOnce returns each of the rows once, in the order in which they must be locked.
func sortedOnce(ids []CounterID) []CounterID {
	ids = slices.Clone(ids)
	slices.SortFunc(ids, inLockOrder)
	return slices.Compact(ids)
}

// The statements that both databases share.
const (
	resetCharges = `UPDATE charges SET net = 0 WHERE series = $1 AND key = $2 AND net > 0`
	amendCharge  = `UPDATE charges SET net = CASE WHEN net + $1 > 0 THEN net + $1 ELSE 0 END
		WHERE series = $2 AND key = $3 AND at = $4 AND id = $5 AND net > 0`
	overwriteCounter = `ON CONFLICT (series, key) DO UPDATE
		SET shape = excluded.shape, state = excluded.state, ends_at = excluded.ends_at, era = excluded.era`
	overwriteMark = `ON CONFLICT (series, key) DO UPDATE SET mark = excluded.mark`
	foundColumns  = `op = '` + OpVoid + `', net > 0`
)

func (id CounterID) values() []any { return []any{id.Series, []byte(id.Key)} }
func (id ChargeID) values() []any  { return []any{id.Series, []byte(id.Key), id.At, id.ID} }
func (a Amendment) values() []any  { return append([]any{a.Delta}, a.ChargeID.values()...) }
