package store

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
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
	findPostgres = `SELECT place, c.* FROM unnest($1::bigint[], $2::bytea[], $3::bigint[], $4::bigint[])
		WITH ORDINALITY AS wanted (series, key, at, id, place), LATERAL (SELECT ` + foundColumns + ` FROM charges
			WHERE series = wanted.series AND key = wanted.key AND at = wanted.at AND id = wanted.id OFFSET 0) AS c`
	shapesPostgres = `SELECT series, (SELECT coalesce(max(shape), 0) FROM policy_versions WHERE series = wanted.series)
		FROM unnest($1::bigint[]) AS wanted (series)`
	markPostgres = `INSERT INTO stale_rows (series, key, mark)
		SELECT * FROM unnest($1::bigint[], $2::bytea[], $3::bigint[]) ` + overwriteMark
	savePostgres = `INSERT INTO counters (` + counterColumns + `)
		SELECT * FROM unnest($1::bigint[], $2::bytea[], $3::bigint[], $4::bytea[], $5::bigint[], $6::bigint[]) ` + overwriteCounter
	chargePostgres = `INSERT INTO charges (` + chargeColumns + `) SELECT ` + unnestCharges
	unnestCharges  = `unnest($1::bigint[]), unnest($2::bytea[]), unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::bigint[]),
		unnest($6::bigint[]), unnest($7::bigint[]), unnest($8::bigint[]), unnest($9::bigint[]), unnest($10::bigint[]),
		unnest($11::bigint[]), unnest($12::bigint[]), unnest($13::bigint[]), unnest($14::bigint[]), unnest($15::boolean[]),
		unnest($16::text[]), unnest($17::text[]), unnest($18::text[]), unnest($19::text[]), unnest($20::text[]), unnest($21::text[])`
)

// amendPostgres is amendCharge for many charges. Every row conflicts, and so is updated. An UPDATE would need a join,
// for which a plan that was made while the table was small reads all of it.
var amendPostgres = `INSERT INTO charges (` + chargeColumns + `)
	SELECT c.* FROM (
		SELECT series, key, at, id, sum(delta) AS delta
		FROM unnest($1::bigint[], $2::bytea[], $3::bigint[], $4::bigint[], $5::bigint[]) AS a (series, key, at, id, delta)
		GROUP BY series, key, at, id
	) AS wanted, LATERAL (
		SELECT ` + strings.Replace(chargeColumns, "net", "greatest(net + delta, 0)", 1) + ` FROM charges
		WHERE series = wanted.series AND key = wanted.key AND at = wanted.at AND id = wanted.id AND net > 0 OFFSET 0
	) AS c
	ON CONFLICT (series, key, at, id) DO UPDATE SET net = excluded.net`

type postgresBooks struct {
	conn *pgxpool.Conn
	// inTransaction is true from the lock until the commit.
	inTransaction bool
}

func (s *Store) openPostgresBooks(ctx context.Context, o Opening) (Books, *Opened, error) {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	if isReadOnly(conn.Conn()) {
		conn.Release()
		return nil, nil, errReadOnly
	}
	b := &postgresBooks{conn: conn, inTransaction: o.Lock}
	opened := &Opened{Charges: map[ChargeID]Found{}, Shapes: map[int64]int64{}}
	batch, rows := &pgx.Batch{}, idArrays(o.Rows)
	if o.Lock {
		batch.Queue(beginPostgres)
		batch.Queue(guardPostgres)
		batch.Queue(lockPostgres, rows...)
	} else {
		batch.Queue(guardPostgres)
	}
	batch.Queue(readPostgres, rows...).Query(func(rows pgx.Rows) (err error) {
		scan := func(row pgx.CollectableRow) (Counter, error) { return scanCounter(row) }
		opened.Rows, err = pgx.AppendRows(make([]Counter, 0, len(o.Rows)), rows, scan)
		return err
	})
	queueFind(batch, o.Charges, opened.Charges)
	queueShapes(batch, o.Series, opened.Shapes)
	if err := b.send(ctx, batch); err != nil {
		b.Close(ctx)
		return nil, nil, err
	}
	return b, opened, nil
}

func queueFind(batch *pgx.Batch, ids []ChargeID, into map[ChargeID]Found) {
	if len(ids) == 0 {
		return
	}
	batch.Queue(findPostgres, chargeIDArrays(ids)...).Query(func(rows pgx.Rows) error {
		var (
			place int
			found Found
		)
		_, err := pgx.ForEachRow(rows, []any{&place, &found.Void, &found.Stands}, func() error {
			into[ids[place-1]] = found
			return nil
		})
		return err
	})
}

func queueShapes(batch *pgx.Batch, series []int64, into map[int64]int64) {
	if len(series) == 0 {
		return
	}
	batch.Queue(shapesPostgres, series).Query(func(rows pgx.Rows) error {
		var one, shape int64
		_, err := pgx.ForEachRow(rows, []any{&one, &shape}, func() error {
			into[one] = shape
			return nil
		})
		return err
	})
}

func (b *postgresBooks) send(ctx context.Context, batch *pgx.Batch) error {
	if batch.Len() == 0 {
		return nil
	}
	return sendBatch(ctx, b.conn.Conn(), batch)
}

func (b *postgresBooks) Find(ctx context.Context, ids []ChargeID) (map[ChargeID]Found, error) {
	batch, found := &pgx.Batch{}, map[ChargeID]Found{}
	queueFind(batch, ids, found)
	return found, classify(b.send(ctx, batch))
}

func (b *postgresBooks) History(ctx context.Context, id CounterID, since int64, limit int) (all []Charge, err error) {
	batch := &pgx.Batch{}
	batch.Queue(readHistory, append(id.values(), since, limit)...).Query(func(rows pgx.Rows) (err error) {
		all, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (Charge, error) { return scanHistory(row) })
		return err
	})
	err = b.send(ctx, batch)
	return all, classify(err)
}

func (b *postgresBooks) Commit(ctx context.Context, w *Writes) error {
	batch := &pgx.Batch{}
	for _, id := range w.Resets {
		batch.Queue(resetCharges, id.values()...)
	}
	if len(w.Amendments) > 0 {
		batch.Queue(amendPostgres, amendmentArrays(w.Amendments)...)
	}
	if len(w.Rows) > 0 {
		batch.Queue(savePostgres, counterArrays(w.Rows)...)
	}
	if len(w.Charges) > 0 {
		batch.Queue(chargePostgres, chargeArrays(w.Charges)...)
	}
	if len(w.Stale) > 0 {
		slices.SortFunc(w.Stale, func(a, b StaleRow) int { return inLockOrder(a.CounterID, b.CounterID) })
		batch.Queue(markPostgres, staleArrays(w.Stale)...)
	}
	batch.Queue("COMMIT")
	err := b.send(ctx, batch)
	b.inTransaction = err != nil
	return classifyCommit(err)
}

// Close leaves it to the pool to drop a connection whose transaction could not be ended.
func (b *postgresBooks) Close(ctx context.Context) {
	if b.inTransaction {
		_, _ = b.conn.Exec(ctx, "ROLLBACK")
	}
	b.conn.Release()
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
