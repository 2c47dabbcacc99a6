package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// incrementPostgres takes the charges as chargePostgres does, then the earliest of their times, then the increments.
//
// ON CONFLICT sees only the row that was offered, so the bound on the old usage rides in `era`.
// That is 0, as a new row's era must be, unless the row exists.
var incrementPostgres = `WITH raised AS (
		INSERT INTO counters (` + counterColumns + `)
		SELECT series, key, shape, ` + asDigits("amount") + `, ends_at, below
		FROM (SELECT unnest($23::bigint[]), unnest($24::bytea[]), unnest($25::bigint[]), unnest($26::bigint[]),
			unnest($27::bigint[]), unnest($28::bigint[])) AS wanted (series, key, shape, amount, ends_at, below)
		WHERE below = 0 OR (SELECT true FROM counters WHERE series = wanted.series AND key = wanted.key)
		ON CONFLICT (series, key) DO UPDATE SET ends_at = excluded.ends_at, state = CASE WHEN excluded.era = 0 THEN excluded.state
			ELSE ` + asDigits(asNumber("counters.state")+" + "+asNumber("excluded.state")) + ` END
		WHERE CASE WHEN counters.shape <> excluded.shape THEN false
			WHEN excluded.era = 0 THEN counters.ends_at <= $22
			WHEN counters.ends_at = excluded.ends_at THEN ` + asNumber("counters.state") + ` < excluded.era END
		RETURNING series, key, ` + asNumber("state") + ` AS total)
	INSERT INTO charges (` + chargeColumns + `)
	SELECT ` + strings.Replace(chargeColumns, "used", "used + total", 1) + `
	FROM (SELECT ` + unnestCharges + `) AS made (` + chargeColumns + `) JOIN raised USING (series, key) RETURNING id, used`

// The plan is made once, for arrays of any length.
const guardIncrement = guardPostgres + `, set_config('enable_nestloop', 'off', true)`

func asDigits(number string) string { return "CAST(CAST(" + number + " AS text) AS bytea)" }
func asNumber(digits string) string { return "CAST(encode(" + digits + ", 'escape') AS bigint)" }

const uniqueViolation = "23505"

// Increment adds to a counter whose state is a plain integer.
type Increment struct {
	CounterID
	Shape, Amount, Ends int64
	// Below is 0 if the row must hold nothing live. Otherwise it must hold less than this, in a window that has the same end.
	Below int64
}

// CanIncrement reports whether the store has Increment. SQLite would gain nothing by it.
func (s *Store) CanIncrement() bool { return s.pool != nil }

// Increment commits, in one statement, each increment whose row is as it requires, and the charges
// on that counter. A charge's Used is given relative to what the increment leaves, and so is 0 for
// the last. It returns the true Used of each charge that it stored, by id. After an error any may have been stored.
func (s *Store) Increment(ctx context.Context, increments []Increment, charges []Charge) (map[int64]int64, error) {
	earliest := charges[0].At
	for i := range charges {
		earliest = min(earliest, charges[i].At)
	}
	stored, batch := make(map[int64]int64, len(charges)), &pgx.Batch{}
	batch.Queue(guardIncrement)
	batch.Queue(incrementPostgres, slices.Concat(chargeArrays(charges), []any{earliest}, incrementArrays(increments))...).Query(func(rows pgx.Rows) error {
		var id, used int64
		_, err := pgx.ForEachRow(rows, []any{&id, &used}, func() error { stored[id] = used; return nil })
		return err
	})
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, classify(err)
	}
	defer conn.Release()
	err = sendBatch(ctx, conn.Conn(), batch)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == uniqueViolation {
		return nil, nil //nolint:nilnil // one charge was stored as a debt meanwhile, and all were rolled back
	} else if err != nil {
		return nil, classify(err)
	}
	return stored, nil
}

func incrementArrays(increments []Increment) []any {
	slices.SortFunc(increments, func(a, b Increment) int { return inLockOrder(a.CounterID, b.CounterID) })
	n := len(increments)
	series, shapes, amounts, ends, bounds := make([]int64, n), make([]int64, n), make([]int64, n), make([]int64, n), make([]int64, n)
	keys := make([][]byte, n)
	for i, c := range increments {
		series[i], keys[i], shapes[i], amounts[i], ends[i], bounds[i] = c.Series, []byte(c.Key), c.Shape, c.Amount, c.Ends, c.Below
	}
	return []any{series, keys, shapes, amounts, ends, bounds}
}
