package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json/v2"
	"errors"
	"slices"

	"github.com/freqcap/freqcap/internal/policy"
)

const (
	startedBanColumns = `policy, key, starts_at, ends_at, shadow, reason, actions`
	// selectItsRow finds, as x, the row in exceptions that belongs to a row of started_bans.
	selectItsRow = `SELECT 1 FROM exceptions x
		WHERE x.policy = started_bans.policy AND x.key = started_bans.key AND x.kind = 'ladder'`
)

// HasUnpublishedBans reports whether PublishBans has anything to do.
func (v View) HasUnpublishedBans(ctx context.Context) (bool, error) {
	return collectOne(ctx, v.db, scanOne[bool], `SELECT EXISTS (SELECT 1 FROM started_bans)`)
}

// PublishBans gives the ladder bans started so far a revision, and puts them in the history.
// If there are any, it waits for the management lock.
func (s *Store) PublishBans(ctx context.Context) error { return s.publishBans(ctx, waitForLock) }

// TryPublishBans is PublishBans, except that on Postgres it does nothing while somebody holds the management lock.
func (s *Store) TryPublishBans(ctx context.Context) error {
	if s.pool == nil {
		return s.PublishBans(ctx)
	}
	err := s.publishBans(ctx, lockIfFree)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

func (s *Store) publishBans(ctx context.Context, lock string) error {
	needed, err := s.View().HasUnpublishedBans(ctx)
	if err != nil || !needed {
		return err
	}
	return s.editUnder(ctx, lock, func(e *Edit) error { return e.publishBans(ctx) })
}

// publishBans locks the rows of the bans, so it must not be part of an edit that may take long.
func (e *Edit) publishBans(ctx context.Context) error {
	needed, err := e.HasUnpublishedBans(ctx) // Another replica may have come first.
	if err != nil || !needed {
		return err
	}
	if err := e.dropDoubledBanEntries(ctx); err != nil {
		return err
	}
	_, err = e.tx.ExecContext(ctx, `UPDATE exceptions SET revision = $1 WHERE revision = $2`, e.Next(), Unpublished)
	if err != nil {
		return err
	}
	// A ban that has started since the statement above keeps its entry waiting, to be published with it.
	entries, err := collect(ctx, e.tx, scanBanEntry, `DELETE FROM started_bans
		WHERE NOT EXISTS (`+selectItsRow+` AND x.revision = $1)
		RETURNING `+startedBanColumns+`, EXISTS (`+selectItsRow+` AND x.removed)`, Unpublished)
	if err != nil {
		return err
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.At, b.At) })
	return e.Log(ctx, entries...)
}

// dropDoubledBanEntries drops the waiting entry of each ban that a replica of freqcap 0.1.0 started at
// the same moment. That replica has overwritten the ban's row, and has logged the ban itself.
func (e *Edit) dropDoubledBanEntries(ctx context.Context) error {
	_, err := e.tx.ExecContext(ctx, `DELETE FROM started_bans WHERE EXISTS (`+selectItsRow+`
		AND x.revision <> $1 AND x.author = $2 AND NOT x.removed AND x.shadow = started_bans.shadow
		AND x.starts_at < started_bans.ends_at AND x.ends_at > started_bans.starts_at)`, Unpublished, SystemAuthor)
	return err
}

// scanBanEntry reads a row of started_bans, followed by whether its key has been erased since.
func scanBanEntry(rows *sql.Rows) (Entry, error) {
	var key, actionsJSON []byte
	var erased bool
	ban := Exception{ExceptionID: ExceptionID{Kind: LadderBan}, Author: SystemAuthor}
	err := rows.Scan(&ban.Policy, &key, &ban.From, &ban.Until, &ban.Shadow, &ban.Reason, &actionsJSON, &erased)
	if err != nil {
		return Entry{}, err
	}
	var actions []string
	if err := json.Unmarshal(actionsJSON, &actions); err != nil {
		return Entry{}, err
	}
	ban.Key = policy.Key(key)
	ban.At = ban.From
	entry := ban.Entry("start", actions)
	if erased {
		entry.Key = nil
		entry.Reason = ErasedReason
	}
	return entry, nil
}
