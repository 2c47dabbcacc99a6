package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// incrementPostgres is the rule of a fixed window, in one statement. Its first 21 parameters are the charges. Then
// come the earliest and the latest of their times, the increments, and the series and shapes that these have.
var incrementPostgres = `
	WITH increments (series, key, shape, amount, ends_at, cap) AS (
		SELECT unnest($24::bigint[]), unnest($25::bytea[]), unnest($26::bigint[]), unnest($27::bigint[]),
			unnest($28::bigint[]), unnest($29::bigint[])
	), retired AS (
		SELECT shape FROM unnest($30::bigint[], $31::bigint[]) AS used (series, shape)
		WHERE shape < (SELECT max(shape) FROM policy_versions WHERE series = used.series)
	), raised AS (
		INSERT INTO counters (series, key, shape, state, ends_at, cap, era)
		SELECT series, key, shape, ` + asDigits("amount") + `, ends_at, cap, 0
		FROM increments WHERE shape <> ALL (ARRAY(SELECT shape FROM retired))
		ON CONFLICT (series, key) DO UPDATE SET
			state = CASE WHEN ` + windowHasEnded + ` THEN excluded.state ELSE ` + asDigits(raisedUsage) + ` END,
			ends_at = CASE WHEN ` + windowHasEnded + ` THEN excluded.ends_at ELSE counters.ends_at END,
			shape = excluded.shape, cap = excluded.cap
		WHERE CASE WHEN counters.shape NOT IN (0, excluded.shape) THEN false
			WHEN ` + windowHasEnded + ` THEN true
			WHEN ` + windowIsOpen + ` THEN ` + raisedUsage + ` <= excluded.cap END
		RETURNING series, key, ` + asNumber("state") + ` AS total, ends_at AS window_end
	)
	INSERT INTO charges (` + chargeColumns + `)
	SELECT ` + strings.NewReplacer("used", "total + used", "ends_at", "window_end").Replace(chargeColumns) + `
	FROM (SELECT ` + unnestCharges + `) AS made (` + chargeColumns + `) JOIN raised USING (series, key)
	RETURNING id, used, ends_at`

// A window that ends between the earliest and the latest charge is neither, and is left to the algorithm.
const windowHasEnded, windowIsOpen = `counters.ends_at <= $22`, `counters.ends_at > $23`

var raisedUsage = asNumber("counters.state") + " + " + asNumber("excluded.state")

func asDigits(number string) string { return "CAST(CAST(" + number + " AS text) AS bytea)" }
func asNumber(digits string) string { return "CAST(encode(" + digits + ", 'escape') AS bigint)" }

// The plan is made once, for arrays of any length.
const guardIncrement = guardPostgres + `, set_config('enable_nestloop', 'off', true)`

const uniqueViolation = "23505"

// Increment adds Amount to a counter whose state is a plain integer, if that leaves it at Cap or below. Amount must
// not be above Cap. If the counter's window has ended, it opens one that lasts until Ends.
type Increment struct {
	CounterID
	Shape, Amount, Cap, Ends int64
}

// Incremented is how a charge left its counter.
type Incremented struct{ Used, Ends int64 }

// CanIncrement reports whether the store has Increment. SQLite would gain nothing by it.
func (s *Store) CanIncrement() bool { return s.pool != nil }

// Increment commits, in one statement, each increment that fits and the charges on its counter. A charge's Used is
// given relative to what the increment leaves, and so is 0 for the last. It returns the charges that it stored, by
// id. It stores none if any is stored or void already. An error wraps ErrUncertain if some may have been stored.
func (s *Store) Increment(
	ctx context.Context, increments []Increment, charges []Charge,
) (map[int64]Incremented, error) {
	earliest, latest := charges[0].At, charges[0].At
	for i := range charges {
		earliest, latest = min(earliest, charges[i].At), max(latest, charges[i].At)
	}
	args := slices.Concat(chargeArrays(charges), []any{earliest, latest}, incrementArrays(increments))
	stored, batch := make(map[int64]Incremented, len(charges)), &pgx.Batch{}
	batch.Queue(guardIncrement)
	batch.Queue(incrementPostgres, args...).Query(func(rows pgx.Rows) error {
		var (
			id   int64
			left Incremented
		)
		_, err := pgx.ForEachRow(rows, []any{&id, &left.Used, &left.Ends}, func() error {
			stored[id] = left
			return nil
		})
		return err
	})
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, classify(err)
	}
	defer conn.Release()
	err = sendBatch(ctx, conn.Conn(), batch)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == uniqueViolation {
		return map[int64]Incremented{}, nil
	}
	if err != nil {
		return nil, classifyCommit(err)
	}
	return stored, nil
}

// incrementArrays returns the increments in the order in which rows are locked, and then their series and shapes.
func incrementArrays(increments []Increment) []any {
	slices.SortFunc(increments, func(a, b Increment) int { return inLockOrder(a.CounterID, b.CounterID) })
	n := len(increments)
	series, keys, shapes := make([]int64, n), make([][]byte, n), make([]int64, n)
	amounts, ends, caps := make([]int64, n), make([]int64, n), make([]int64, n)
	var usedSeries, usedShapes []int64
	for i, c := range increments {
		series[i], keys[i], shapes[i] = c.Series, []byte(c.Key), c.Shape
		amounts[i], ends[i], caps[i] = c.Amount, c.Ends, c.Cap
		if i == 0 || c.Shape != shapes[i-1] {
			usedSeries, usedShapes = append(usedSeries, c.Series), append(usedShapes, c.Shape)
		}
	}
	return []any{series, keys, shapes, amounts, ends, caps, usedSeries, usedShapes}
}
