package store

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"fmt"
	"slices"
)

// rowsPerStep bounds the rows that one statement of upkeep changes, and so how long it holds a lock.
const rowsPerStep = 1000

// locked runs work while it holds some counters as a decision would, so that neither can deadlock the other.
func (s *Store) locked(ctx context.Context, ids []CounterID, work func(*sql.Tx) error) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if s.pool == nil { // SQLite's one writer holds every row
			return work(tx)
		}
		// Whatever the planner believes, nothing but the keys' own rows is read under the lock.
		const settings = guardPostgres +
			`, set_config('enable_bitmapscan', 'off', true), set_config('jit', 'off', true)`
		if _, err := tx.ExecContext(ctx, settings); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, lockPostgres, idArrays(sortedOnce(ids))...); err != nil {
			return err
		}
		return work(tx)
	})
}

// someRows returns a condition that holds for up to rowsPerStep of the rows that match.
func (s *Store) someRows(table, where string) string {
	if s.pool == nil {
		return fmt.Sprintf(` WHERE rowid IN (SELECT rowid FROM %s%s LIMIT %d)`, table, where, rowsPerStep)
	}
	return fmt.Sprintf(` WHERE ctid = ANY (ARRAY(SELECT ctid FROM %s%s LIMIT %d))`, table, where, rowsPerStep)
}

// dropAll deletes the rows that match, a step at a time, and calls between after each.
func (s *Store) dropAll(ctx context.Context, table, where string, between func() error, args ...any) (dropped int64, err error) {
	for n := int64(rowsPerStep); n == rowsPerStep && err == nil; dropped += n {
		if s.pool == nil { // the search for rows must not hold SQLite's one writer
			n, err = s.dropFound(ctx, table, where, args)
		} else {
			n, err = changes(s.writer.ExecContext(ctx, `DELETE FROM `+table+s.someRows(table, ` WHERE `+where), args...))
		}
		if err == nil {
			err = between()
		}
	}
	return dropped, err
}

func (s *Store) dropFound(ctx context.Context, table, where string, args []any) (int64, error) {
	ids, err := collect(ctx, s.reader, scanOne[int64], fmt.Sprintf(`SELECT rowid FROM %s WHERE %s LIMIT %d`, table, where, rowsPerStep), args...)
	if len(ids) == 0 {
		return 0, err
	}
	list, _ := json.Marshal(ids) // numbers cannot fail
	return changes(s.writer.ExecContext(ctx, fmt.Sprintf(`DELETE FROM %s WHERE rowid IN (SELECT value FROM json_each($%d)) AND (%s)`,
		table, len(args)+1, where), append(slices.Clone(args), string(list))...))
}
