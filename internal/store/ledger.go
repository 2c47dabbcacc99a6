package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/freqcap/freqcap/internal/policy"
)

// CounterID names a row of the ledger.
type CounterID struct {
	// Series is the policy's, or ReceiptSeries.
	Series int64
	Key    policy.Key
}

// inLockOrder is the order in which every transaction locks rows, so that none can deadlock with another.
func inLockOrder(a, b CounterID) int {
	return cmp.Or(cmp.Compare(a.Series, b.Series), cmp.Compare(a.Key, b.Key))
}

// ReceiptSeries holds the receipts of requests that had an id, under the key (subject, action, id).
const ReceiptSeries = 0

// Counter is the durable state of a counter, or a receipt.
type Counter struct {
	CounterID
	// Shape is that of the policy under which State was counted, or Uncounted.
	Shape int64
	State string
	Ends  int64
	Era   int64
}

// Uncounted is the Shape of a counter whose state lags behind its charges.
const Uncounted = -1

// ChargeID names a charge.
type ChargeID struct {
	CounterID
	At, ID int64
}

// OpImport is the Op of a charge that was loaded from a file of past events.
const OpImport = "import"

// Charge is one change to a durable counter.
type Charge struct {
	ChargeID
	Origin
	Policy  string
	Version int64
	// Amount is what the call did: negative for a refund. Net is what a recount takes from this row.
	Amount, Net int64
	Member      int64
	// Ends is when the charge stops counting under Shape, and Used the usage that it left.
	// An imported charge has none of the three.
	Shape, Ends, Used int64
	// Cap and Burst were in force for the request.
	Cap      policy.Amount
	Burst    int64
	Degraded bool
}

// Origin is the request that made a charge.
type Origin struct {
	Op, Action, Subject, RequestID string
	Cost                           int64
	// Attrs is a JSON object, or empty.
	Attrs string
}

// Amendment adds Delta to the net amount of a charge, unless that is already 0.
type Amendment struct {
	ChargeID
	Delta int64
}

// Books is a connection to the ledger: a transaction that holds some counters locked, or a reader.
// It must be closed, and is not safe for concurrent use.
type Books struct {
	conn     *sql.Conn
	postgres bool
	open     bool // a transaction is
	queued   pgx.Batch
	added    int64
}

// OpenBooks returns the rows with these ids; a row that was never written is left out or has Shape 0.
// With lock, they are locked until Commit or Close, whether they exist or not.
func (s *Store) OpenBooks(ctx context.Context, ids []CounterID, lock bool) (*Books, []Counter, error) {
	db := s.reader
	if lock {
		db = s.writer
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, nil, classify(err)
	}
	slices.SortFunc(ids, inLockOrder)
	b := &Books{conn: conn, postgres: s.pool != nil, open: lock}
	read := b.readSQLite
	if b.postgres {
		read = b.readPostgres
	}
	counters, err := read(ctx, slices.Compact(ids))
	if err != nil {
		b.Close(ctx)
		return nil, nil, classify(err)
	}
	return b, counters, nil
}

// AddCharges stores charges, and passes over those that are stored already.
func (b *Books) AddCharges(ctx context.Context, charges []Charge) error {
	if b.postgres {
		b.queuePostgres(nil, charges)
		return nil
	}
	return classify(b.writeSQLite(ctx, nil, charges))
}

// Commit stores the counters and charges, and ends the transaction. It returns how many of the
// transaction's charges were new. After an error it may or may not have been committed.
func (b *Books) Commit(ctx context.Context, counters []Counter, charges []Charge) (added int64, err error) {
	if b.postgres {
		b.queuePostgres(counters, charges)
	} else {
		err = b.writeSQLite(ctx, counters, charges)
	}
	if err == nil {
		err = cmp.Or(b.exec(ctx, "COMMIT"), b.send(ctx))
	}
	b.open = err != nil
	return b.added, classify(err)
}

// exec runs a statement. On Postgres it waits to travel with the next one that needs an answer.
func (b *Books) exec(ctx context.Context, statement string, args ...any) (err error) {
	if b.postgres {
		b.queued.Queue(statement, args...)
	} else {
		_, err = b.conn.ExecContext(ctx, statement, args...)
	}
	return classify(err)
}

// Close rolls back whatever was not committed.
func (b *Books) Close(ctx context.Context) {
	if b.open {
		// SQLite's one writer must not stay in a transaction. Postgres's pool drops such a connection.
		if !b.postgres {
			ctx = context.WithoutCancel(ctx)
		}
		_, _ = b.conn.ExecContext(ctx, "ROLLBACK")
	}
	_ = b.conn.Close()
}

// Amend changes the net amount of a charge.
func (b *Books) Amend(ctx context.Context, a Amendment) error {
	return b.exec(ctx, `UPDATE charges SET net = CASE WHEN net + $1 > 0 THEN net + $1 ELSE 0 END
		WHERE series = $2 AND key = $3 AND at = $4 AND id = $5 AND net > 0`, a.Delta, a.Series, []byte(a.Key), a.At, a.ID)
}

// Find reports whether a charge is stored, and whether anything is left of it.
func (b *Books) Find(ctx context.Context, id ChargeID) (stored, stands bool, err error) {
	if err = b.send(ctx); err == nil {
		err = b.conn.QueryRowContext(ctx, `SELECT count(*) > 0, coalesce(max(net), 0) > 0 FROM charges
			WHERE series = $1 AND key = $2 AND at = $3 AND id = $4`, id.Series, []byte(id.Key), id.At, id.ID).Scan(&stored, &stands)
	}
	return stored, stands, classify(err)
}

// Void takes every charge of a counter out of future recounts.
func (b *Books) Void(ctx context.Context, id CounterID) error {
	return b.exec(ctx, `UPDATE charges SET net = 0 WHERE series = $1 AND key = $2 AND net > 0`, id.Series, []byte(id.Key))
}

// recountSteps is how many charges of one counter are recounted one by one.
const recountSteps = 20_000

// Standing returns what stands of a counter's charges from an instant on, oldest first. Only At, Net,
// Member, Shape, Ends and the Origin are set. Where there are very many, close ones come merged into the later.
func (b *Books) Standing(ctx context.Context, id CounterID, since int64) ([]Charge, error) {
	const from = ` FROM charges WHERE series = $1 AND key = $2 AND at >= $3 AND net > 0`
	if err := b.send(ctx); err != nil {
		return nil, classify(err)
	}
	var count, span int64
	err := b.conn.QueryRowContext(ctx, `SELECT count(*), coalesce(max(at) - min(at), 0)`+from, id.Series, []byte(id.Key), since).Scan(&count, &span)
	if err != nil || count == 0 {
		return nil, classify(err)
	}
	grain := int64(1)
	if count > recountSteps {
		grain += span / recountSteps
	}
	return collect(ctx, b.conn, func(rows *sql.Rows) (c Charge, err error) {
		err = rows.Scan(&c.At, &c.Net, &c.Member, &c.Shape, &c.Ends, &c.Action, &c.Subject, &c.Cost, &c.Attrs)
		return c, err
	}, `SELECT max(at), CAST(sum(net) AS BIGINT), member, shape, max(ends_at), max(action), max(subject), max(cost), max(attrs)`+
		from+` GROUP BY at / $4, member, shape ORDER BY 1, min(id)`, id.Series, []byte(id.Key), since, grain)
}

// OldestCharge returns the time of the oldest charge that is retained in a series.
func (s *Store) OldestCharge(ctx context.Context, series int64) (at int64, found bool, err error) {
	var oldest sql.NullInt64
	err = s.reader.QueryRowContext(ctx, `SELECT min(at) FROM charges WHERE series = $1`, series).Scan(&oldest)
	return oldest.Int64, oldest.Valid, classify(err)
}

// The columns of the two tables, in the order in which both databases are given them.
const (
	counterColumns = "series, key, shape, state, ends_at, era"
	chargeColumns  = "series, key, at, id, shape, version, amount, net, member, ends_at, cap, burst, used, cost, " +
		"degraded, policy, op, action, subject, request_id, attrs"
)

func scanCounter(row interface{ Scan(...any) error }) (c Counter, err error) {
	var key, state []byte
	err = row.Scan(&c.Series, &key, &c.Shape, &state, &c.Ends, &c.Era)
	c.Key, c.State = policy.Key(key), string(state)
	return c, err
}

// numbers returns the twelve columns that follow a charge's key.
func (c *Charge) numbers() [12]int64 {
	return [...]int64{c.At, c.ID, c.Shape, c.Version, c.Amount, c.Net, c.Member, c.Ends, int64(c.Cap), c.Burst, c.Used, c.Cost}
}

// texts returns a charge's last six columns.
func (c *Charge) texts() [6]string {
	return [...]string{c.Policy, c.Op, c.Action, c.Subject, c.RequestID, c.Attrs}
}
