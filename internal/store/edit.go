package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// managementIdleTime is how long a transaction on the management tables may pause between two statements.
const managementIdleTime = 30 * time.Second

// View reads the management tables: policies, exceptions, API keys and history.
type View struct{ db querier }

// View returns a view of what is committed.
func (s *Store) View() View { return View{s.reader} }

// Edit is a management write under way. No other overlaps it, on any replica, and its View sees what it wrote.
type Edit struct {
	View
	store     *Store
	tx        *sql.Tx
	revision  int64
	lastEntry int64
}

// These statements take the management lock, which is the lock on the one row of the table revision.
const (
	waitForLock = `UPDATE revision SET revision = revision RETURNING revision, last_entry`
	// lockIfFree gives no row if somebody holds the lock. It is for Postgres only.
	lockIfFree = `SELECT revision, last_entry FROM revision FOR UPDATE SKIP LOCKED`
)

// Edit runs work in a transaction, and commits if it returns nil. Work finds every ban that was started
// before the call in the history.
func (s *Store) Edit(ctx context.Context, work func(*Edit) error) error {
	if err := s.PublishBans(ctx); err != nil {
		return err
	}
	return s.editUnder(ctx, waitForLock, work)
}

// editUnder runs work in a transaction that takes the management lock with this statement.
func (s *Store) editUnder(ctx context.Context, lock string, work func(*Edit) error) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := s.limitIdleTime(ctx, tx, managementIdleTime); err != nil {
			return err
		}
		e := &Edit{View: View{tx}, store: s, tx: tx}
		if err := tx.QueryRowContext(ctx, lock).Scan(&e.revision, &e.lastEntry); err != nil {
			return err
		}
		before := e.revision
		if err := work(e); err != nil {
			return err
		}
		if e.revision != before {
			if err := e.rememberRevision(ctx); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `UPDATE revision SET revision = $1, last_entry = $2`, e.revision, e.lastEntry)
		return err
	})
}

// limitIdleTime has Postgres end the transaction if it sends nothing for so long. A replica that
// vanishes must not keep its locks until TCP gives up on it.
func (s *Store) limitIdleTime(ctx context.Context, tx *sql.Tx, limit time.Duration) error {
	if s.pool == nil {
		return nil
	}
	_, err := tx.ExecContext(ctx, fmt.Sprint(`SET LOCAL idle_in_transaction_session_timeout = `, limit.Milliseconds()))
	return err
}

// Next takes a revision above every earlier one. Revisions follow the real clock, so that
// a database restored from a backup does not hand out again a number that names keys in Redis.
func (e *Edit) Next() int64 {
	e.revision = max(e.revision+1, time.Now().UnixMilli())
	return e.revision
}
