package store

import (
	"context"
	"database/sql"
)

// StaleRow names a row that changed while Redis could not be told. Mark differs with every such change.
type StaleRow struct {
	CounterID
	Mark int64
}

// StaleRows returns up to limit of them that follow a row, in key order.
func (s *Store) StaleRows(ctx context.Context, after CounterID, limit int) ([]StaleRow, error) {
	scan := func(rows *sql.Rows) (r StaleRow, err error) {
		err = rows.Scan(&r.Series, &r.Key, &r.Mark)
		return r, err
	}
	const query = `SELECT series, key, mark FROM stale_rows
		WHERE (series, key) > ($1, $2) ORDER BY series, key LIMIT $3`
	return collect(ctx, s.reader, scan, query, append(after.values(), limit)...)
}

// ClearStale forgets that rows are stale, unless they have been marked again. They must be in key order.
func (s *Store) ClearStale(ctx context.Context, rows []StaleRow) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, r := range rows {
			const statement = `DELETE FROM stale_rows WHERE series = $1 AND key = $2 AND mark = $3`
			if _, err := tx.ExecContext(ctx, statement, r.values()...); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r StaleRow) values() []any { return append(r.CounterID.values(), r.Mark) }
