package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// swapPostgres takes the charges as chargePostgres does, and the earliest of their times.
//
// ON CONFLICT sees only the row that was offered, so the usage that it must replace rides in `era`.
// That is 0, as a new row's era must be, unless the row exists. IS TRUE makes the last test a hash look-up.
const swapPostgres = `WITH wanted (` + chargeColumns + `) AS (SELECT * FROM ` + unnestCharges + `),
	swapped AS (
		INSERT INTO counters (` + counterColumns + `)
		SELECT series, key, shape, CAST(CAST(used AS text) AS bytea), ends_at, used - amount FROM wanted
		WHERE used = amount OR (SELECT true FROM counters WHERE series = wanted.series AND key = wanted.key)
		ON CONFLICT (series, key) DO UPDATE SET state = excluded.state, ends_at = excluded.ends_at
		WHERE counters.shape = excluded.shape AND CASE WHEN excluded.era = 0 THEN counters.ends_at <= $22
			ELSE counters.ends_at = excluded.ends_at AND counters.state = CAST(CAST(excluded.era AS text) AS bytea) END
		RETURNING series, key)
	INSERT INTO charges (` + chargeColumns + `)
	SELECT * FROM wanted WHERE ((series, key) IN (SELECT * FROM swapped)) IS TRUE RETURNING id`

const uniqueViolation = "23505"

// CanSwap reports whether the store has Swap. SQLite would gain nothing by it.
func (s *Store) CanSwap() bool { return s.pool != nil }

// Swap commits, in one statement, each charge whose row says just what Redis did before it: a plain
// integer of Used less Amount that ends at Ends or, if that is 0, nothing live. The row then holds
// Used. The charges must be on different counters. It returns the ids of those that it stored;
// after an error they may or may not have been.
func (s *Store) Swap(ctx context.Context, charges []Charge) (stored []int64, err error) {
	slices.SortFunc(charges, func(a, b Charge) int { return inLockOrder(a.CounterID, b.CounterID) })
	earliest := charges[0].At
	for i := range charges {
		earliest = min(earliest, charges[i].At)
	}
	batch := &pgx.Batch{}
	batch.Queue(guardPostgres)
	batch.Queue(swapPostgres, append(chargeArrays(charges), earliest)...).Query(func(rows pgx.Rows) error {
		stored, err = pgx.AppendRows(make([]int64, 0, len(charges)), rows, pgx.RowTo[int64])
		return err
	})
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, classify(err)
	}
	defer conn.Release()
	err = sendBatch(ctx, conn.Conn(), batch)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == uniqueViolation {
		return nil, nil // one of them was stored as a debt meanwhile, and all were rolled back
	}
	return stored, classify(err)
}
