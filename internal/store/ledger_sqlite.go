package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
)

// SQLite has one writer and no round trips, so a transaction locks everything and goes row by row.
const (
	readSQLite  = `SELECT ` + counterColumns + ` FROM counters WHERE series = ? AND key = ?`
	findSQLite  = `SELECT ` + foundColumns + ` FROM charges WHERE series = ? AND key = ? AND at = ? AND id = ?`
	shapeSQLite = `SELECT coalesce(max(shape), 0) FROM policy_versions WHERE series = ?`
	saveSQLite  = `INSERT INTO counters (` + counterColumns + `) VALUES (?, ?, ?, ?, ?, ?) ` + overwriteCounter
	markSQLite  = `INSERT INTO stale_rows (series, key, mark) VALUES (?, ?, ?) ` + overwriteMark
)

var chargeSQLite = `INSERT INTO charges (` + chargeColumns + `) VALUES (?` + strings.Repeat(", ?", 20) + `)`

// statements holds the ledger's statements, prepared once: that costs SQLite more than running them.
type statements struct {
	mu       sync.Mutex
	prepared map[string]*sql.Stmt
}

// on returns the statements, by their text. It needs a free connection the first time.
func (s *statements) on(ctx context.Context, db *sql.DB) (map[string]*sql.Stmt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.prepared != nil {
		return s.prepared, nil
	}
	prepared := map[string]*sql.Stmt{}
	for _, text := range []string{
		readSQLite, findSQLite, shapeSQLite, readHistory, saveSQLite, chargeSQLite, markSQLite,
		resetCharges, amendCharge,
	} {
		statement, err := db.PrepareContext(ctx, text)
		if err != nil {
			return nil, err
		}
		prepared[text] = statement
	}
	s.prepared = prepared
	return prepared, nil
}

// sqliteBooks passes the driver no context that can end, as that costs it a goroutine for each row.
type sqliteBooks struct {
	prepared map[string]*sql.Stmt
	conn     *sql.Conn
	tx       *sql.Tx
}

func (s *Store) openSQLiteBooks(ctx context.Context, o Opening) (Books, *Opened, error) {
	db, cache := s.reader, &s.readerStatements
	if o.Lock {
		db, cache = s.writer, &s.writerStatements
	}
	prepared, err := cache.on(ctx, db)
	if err != nil {
		return nil, nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, nil, err
	}
	tx, err := conn.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	b := &sqliteBooks{prepared: prepared, conn: conn, tx: tx}
	opened, err := b.read(ctx, o)
	if err != nil {
		b.Close(ctx)
		return nil, nil, err
	}
	return b, opened, nil
}

func (b *sqliteBooks) read(ctx context.Context, o Opening) (*Opened, error) {
	opened := &Opened{Shapes: make(map[int64]int64, len(o.Series))}
	err := lookUpEach(b, readSQLite, o.Rows, CounterID.values, func(_ CounterID, row *sql.Row) error {
		c, err := scanCounter(row)
		if err == nil {
			opened.Rows = append(opened.Rows, c)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	asValues := func(series int64) []any { return []any{series} }
	err = lookUpEach(b, shapeSQLite, o.Series, asValues, func(series int64, row *sql.Row) error {
		var shape int64
		err := row.Scan(&shape)
		opened.Shapes[series] = shape
		return err
	})
	if err != nil {
		return nil, err
	}
	opened.Charges, err = b.Find(ctx, o.Charges)
	return opened, err
}

func (b *sqliteBooks) Find(_ context.Context, ids []ChargeID) (map[ChargeID]Found, error) {
	all := map[ChargeID]Found{}
	err := lookUpEach(b, findSQLite, ids, ChargeID.values, func(id ChargeID, row *sql.Row) error {
		var found Found
		err := row.Scan(&found.Void, &found.Stands)
		if err == nil {
			all[id] = found
		}
		return err
	})
	return all, classify(err)
}

func (b *sqliteBooks) History(_ context.Context, id CounterID, since int64, limit int) (all []Charge, err error) {
	rows, err := b.tx.Stmt(b.prepared[readHistory]).Query(append(id.values(), since, limit)...)
	if err != nil {
		return nil, classify(err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		c, err := scanHistory(rows)
		if err != nil {
			return nil, classify(err)
		}
		all = append(all, c)
	}
	return all, classify(rows.Err())
}

func (b *sqliteBooks) Commit(_ context.Context, w *Writes) error {
	for _, write := range []func() error{
		func() error { return execEach(b, resetCharges, w.Resets, CounterID.values) },
		func() error { return execEach(b, amendCharge, w.Amendments, Amendment.values) },
		func() error { return execEach(b, saveSQLite, w.Rows, Counter.values) },
		func() error { return execEach(b, chargeSQLite, w.Charges, Charge.values) },
		func() error { return execEach(b, markSQLite, w.Stale, StaleRow.values) },
		b.tx.Commit,
	} {
		if err := write(); err != nil {
			return classify(err)
		}
	}
	return nil
}

func (b *sqliteBooks) Close(context.Context) {
	_ = b.tx.Rollback()
	_ = b.conn.Close()
}

// lookUpEach runs a query of at most one row for each item. It passes over the items that have none.
func lookUpEach[T any](
	b *sqliteBooks, query string, items []T, values func(T) []any, scan func(T, *sql.Row) error,
) error {
	if len(items) == 0 {
		return nil
	}
	statement := b.tx.Stmt(b.prepared[query])
	for _, item := range items {
		err := scan(item, statement.QueryRow(values(item)...))
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
	}
	return nil
}

func execEach[T any](b *sqliteBooks, text string, items []T, values func(T) []any) error {
	if len(items) == 0 {
		return nil
	}
	statement := b.tx.Stmt(b.prepared[text])
	for _, item := range items {
		if _, err := statement.Exec(values(item)...); err != nil {
			return err
		}
	}
	return nil
}

func (c Counter) values() []any {
	return []any{c.Series, []byte(c.Key), c.Shape, []byte(c.State), c.Ends, c.Era}
}

func (c Charge) values() []any {
	values := append(make([]any, 0, 21), c.Series, []byte(c.Key))
	for _, number := range c.numbers() {
		values = append(values, number)
	}
	values = append(values, c.Degraded)
	for _, text := range c.texts() {
		values = append(values, text)
	}
	return values
}
