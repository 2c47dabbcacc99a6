package store

import (
	"context"
	"database/sql"
	"time"
)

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

// Edit runs work in a transaction, and commits if it returns nil.
func (s *Store) Edit(ctx context.Context, work func(*Edit) error) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if s.pool != nil {
			// A replica that vanishes here must not keep the lock until TCP gives up on it.
			if _, err := tx.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = '30s'`); err != nil {
				return err
			}
		}
		e := &Edit{View: View{tx}, store: s, tx: tx}
		lock := `UPDATE revision SET revision = revision RETURNING revision, last_entry`
		if err := tx.QueryRowContext(ctx, lock).Scan(&e.revision, &e.lastEntry); err != nil {
			return err
		}
		if err := work(e); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE revision SET revision = $1, last_entry = $2`, e.revision, e.lastEntry)
		return err
	})
}

// Next takes a revision above every earlier one. Revisions follow the real clock, so that
// a database restored from a backup does not hand out again a number that names keys in Redis.
func (e *Edit) Next() int64 {
	e.revision = max(e.revision+1, time.Now().UnixMilli())
	return e.revision
}

// Revision returns that of the last management write, or 0 if there was none.
func (s *Store) Revision(ctx context.Context) (revision int64, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT revision FROM revision`).Scan(&revision)
	return revision, classify(err)
}

// Changes is what a replica must learn to catch up.
type Changes struct {
	// Revision is where to ask from next time. A row that is newer than it will come again.
	Revision int64
	// Whole is true if these are all the rows there are, and anything else must be forgotten.
	Whole      bool
	Policies   []PolicyVersion
	Exceptions []Exception
	Keys       []APIKey
}

// ChangesSince returns the rows changed after this revision, removals included. It returns
// everything if since is 0, or if the database went back to before it.
func (s *Store) ChangesSince(ctx context.Context, since int64) (c Changes, err error) {
	if c.Revision, err = s.Revision(ctx); err != nil || c.Revision == since {
		return c, err
	}
	if c.Whole = since == 0 || c.Revision < since; c.Whole {
		since = 0
	}
	if c.Policies, err = collect(ctx, s.reader, scanVersion, selectLatest+` WHERE p.revision > $1`, since); err != nil {
		return c, err
	}
	if c.Exceptions, err = collect(ctx, s.reader, scanException, selectExceptions+` WHERE revision > $1`, since); err != nil {
		return c, err
	}
	c.Keys, err = collect(ctx, s.reader, scanKey, selectKeys+` WHERE revision > $1`, since)
	return c, err
}
