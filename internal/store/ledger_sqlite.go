package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// SQLite has one writer and no round trips, so a transaction locks everything and goes row by row.
var (
	readSQLite   = `SELECT ` + counterColumns + ` FROM counters WHERE series = ? AND key = ?`
	saveSQLite   = `INSERT INTO counters (` + counterColumns + `) VALUES (?, ?, ?, ?, ?, ?) ` + overwriteCounter
	chargeSQLite = `INSERT INTO charges (` + chargeColumns + `) VALUES (?` + strings.Repeat(", ?", 20) + `) ON CONFLICT DO NOTHING`
)

func (b *Books) readSQLite(ctx context.Context, ids []CounterID) (counters []Counter, err error) {
	if b.open {
		if _, err := b.conn.ExecContext(ctx, "BEGIN IMMEDIATE"); err != nil {
			return nil, err
		}
	}
	err = b.repeat(ctx, readSQLite, len(ids), func(ctx context.Context, statement *sql.Stmt, i int) error {
		c, err := scanCounter(statement.QueryRowContext(ctx, ids[i].Series, []byte(ids[i].Key)))
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		counters = append(counters, c)
		return err
	})
	return counters, err
}

func (b *Books) writeSQLite(ctx context.Context, counters []Counter, charges []Charge) error {
	err := b.repeat(ctx, saveSQLite, len(counters), func(ctx context.Context, statement *sql.Stmt, i int) error {
		c := &counters[i]
		_, err := statement.ExecContext(ctx, c.Series, []byte(c.Key), c.Shape, []byte(c.State), c.Ends, c.Era)
		return err
	})
	if err != nil {
		return err
	}
	return b.repeat(ctx, chargeSQLite, len(charges), func(ctx context.Context, statement *sql.Stmt, i int) error {
		result, err := statement.ExecContext(ctx, charges[i].values()...)
		if err != nil {
			return err
		}
		n, err := result.RowsAffected()
		b.added += n
		return err
	})
}

// repeat prepares a statement and runs it for each index below n.
func (b *Books) repeat(ctx context.Context, query string, n int, run func(context.Context, *sql.Stmt, int) error) error {
	if n == 0 {
		return nil
	}
	statement, err := b.conn.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = statement.Close() }()
	// A context that can end costs the driver a goroutine for each row.
	steady := context.WithoutCancel(ctx)
	for i := 0; i < n && err == nil; i++ {
		err = run(steady, statement, i)
	}
	return err
}

func (c *Charge) values() []any {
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
