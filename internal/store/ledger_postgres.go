package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// On Postgres a transaction takes two round trips, however many rows it has: they travel as arrays.
const (
	beginPostgres = `BEGIN ISOLATION LEVEL READ COMMITTED`
	// The timeout frees the rows of a replica that froze, or was cut off, while it held them. The
	// other settings plan each statement once, in a way that stays good as an empty table grows.
	guardPostgres = `SELECT set_config('idle_in_transaction_session_timeout', '3s', true), set_config('enable_seqscan', 'off', true),
		set_config('plan_cache_mode', 'force_generic_plan', true)`
	// A conflicting row is locked even though the condition leaves it unwritten.
	lockPostgres = `INSERT INTO counters (` + counterColumns + `)
		SELECT series, key, 0, '', 0, 0 FROM unnest($1::bigint[], $2::bytea[]) AS wanted (series, key)
		ON CONFLICT (series, key) DO UPDATE SET era = 0 WHERE false`
	// OFFSET keeps this a look-up for each key.
	readPostgres = `SELECT c.* FROM unnest($1::bigint[], $2::bytea[]) AS wanted (series, key),
		LATERAL (SELECT ` + counterColumns + ` FROM counters WHERE series = wanted.series AND key = wanted.key OFFSET 0) AS c`
	savePostgres = `INSERT INTO counters (` + counterColumns + `)
		SELECT * FROM unnest($1::bigint[], $2::bytea[], $3::bigint[], $4::bytea[], $5::bigint[], $6::bigint[]) ` + overwriteCounter
	chargePostgres = `INSERT INTO charges (` + chargeColumns + `) SELECT ` + unnestCharges + ` ON CONFLICT DO NOTHING`
	unnestCharges  = `unnest($1::bigint[]), unnest($2::bytea[]), unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::bigint[]),
		unnest($6::bigint[]), unnest($7::bigint[]), unnest($8::bigint[]), unnest($9::bigint[]), unnest($10::bigint[]),
		unnest($11::bigint[]), unnest($12::bigint[]), unnest($13::bigint[]), unnest($14::bigint[]), unnest($15::boolean[]),
		unnest($16::text[]), unnest($17::text[]), unnest($18::text[]), unnest($19::text[]), unnest($20::text[]), unnest($21::text[])`
)

const overwriteCounter = `ON CONFLICT (series, key) DO UPDATE
	SET shape = excluded.shape, state = excluded.state, ends_at = excluded.ends_at, era = excluded.era`

func (b *Books) readPostgres(ctx context.Context, ids []CounterID) (counters []Counter, err error) {
	series, keys := make([]int64, len(ids)), make([][]byte, len(ids))
	for i, id := range ids {
		series[i], keys[i] = id.Series, []byte(id.Key)
	}
	batch := &b.queued
	if b.open {
		batch.Queue(beginPostgres)
		batch.Queue(guardPostgres)
		batch.Queue(lockPostgres, series, keys)
	}
	batch.Queue(readPostgres, series, keys).Query(func(rows pgx.Rows) error {
		counters, err = pgx.AppendRows(make([]Counter, 0, len(ids)), rows, func(row pgx.CollectableRow) (Counter, error) { return scanCounter(row) })
		return err
	})
	err = b.send(ctx)
	return counters, err
}

func (b *Books) queuePostgres(counters []Counter, charges []Charge) {
	if len(counters) > 0 {
		b.queued.Queue(savePostgres, counterArrays(counters)...)
	}
	if len(charges) > 0 {
		b.queued.Queue(chargePostgres, chargeArrays(charges)...).Exec(func(tag pgconn.CommandTag) error {
			b.added += tag.RowsAffected()
			return nil
		})
	}
}

// send runs the statements that are queued, if any.
func (b *Books) send(ctx context.Context) error {
	batch := b.queued
	if b.queued = (pgx.Batch{}); batch.Len() == 0 {
		return nil
	}
	return b.conn.Raw(func(driver any) error {
		conn, ok := driver.(*stdlib.Conn)
		if !ok {
			return errors.ErrUnsupported
		}
		return sendBatch(ctx, conn.Conn(), &batch)
	})
}

// sendBatch runs statements in one round trip. It prepares them, as planning them in every transaction
// costs more than running them, unless a pooler may give the next transaction another session.
// A pooler shows itself by announcing a process id that is not the server's.
func sendBatch(ctx context.Context, conn *pgx.Conn, batch *pgx.Batch) error {
	known := conn.PgConn().CustomData()
	if known["direct"] == nil {
		var pid uint32
		if err := conn.QueryRow(ctx, "SELECT pg_backend_pid()").Scan(&pid); err != nil {
			return err
		}
		known["direct"] = pid == conn.PgConn().PID()
	}
	for i := 0; known["direct"] == true && i < len(batch.QueuedQueries); i++ {
		if _, err := conn.Prepare(ctx, batch.QueuedQueries[i].SQL, batch.QueuedQueries[i].SQL); err != nil {
			return err
		}
	}
	return conn.SendBatch(ctx, batch).Close()
}

func counterArrays(counters []Counter) []any {
	n := len(counters)
	series, shapes, ends, eras := make([]int64, n), make([]int64, n), make([]int64, n), make([]int64, n)
	keys, states := make([][]byte, n), make([][]byte, n)
	for i, c := range counters {
		series[i], keys[i], shapes[i], states[i], ends[i], eras[i] = c.Series, []byte(c.Key), c.Shape, []byte(c.State), c.Ends, c.Era
	}
	return []any{series, keys, shapes, states, ends, eras}
}

func chargeArrays(charges []Charge) []any {
	n := len(charges)
	series, keys, degraded := make([]int64, n), make([][]byte, n), make([]bool, n)
	numbers, texts := make([]int64, 12*n), make([]string, 6*n)
	for i := range charges {
		c := &charges[i]
		series[i], keys[i], degraded[i] = c.Series, []byte(c.Key), c.Degraded
		for column, number := range c.numbers() {
			numbers[column*n+i] = number
		}
		for column, text := range c.texts() {
			texts[column*n+i] = text
		}
	}
	arrays := []any{series, keys}
	for ; len(numbers) > 0; numbers = numbers[n:] {
		arrays = append(arrays, numbers[:n])
	}
	for arrays = append(arrays, degraded); len(texts) > 0; texts = texts[n:] {
		arrays = append(arrays, texts[:n])
	}
	return arrays
}
