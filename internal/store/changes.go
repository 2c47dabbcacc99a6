package store

import (
	"context"
	"database/sql"
	"slices"
)

// TombstoneLife is the least time, in milliseconds, for which the tombstone of an exception is kept.
// A replica that has not asked for changes in so long may have missed a removal.
const TombstoneLife = Hour

// Changes is what a replica must learn to catch up. All of it was read at one instant.
type Changes struct {
	// Position is where to ask from next time.
	Position Position
	// Whole is true if these are all the rows there are, and anything else must be forgotten.
	Whole      bool
	Policies   []PolicyVersion
	Exceptions []Exception
	Keys       []APIKey
}

// ChangesSince returns the rows changed after a position, removals included. It returns everything if
// the position is the zero one, is long past, or is not part of the database's present history.
// The exceptions always include the unpublished bans, and the ladder bans of the keys in recheck.
func (s *Store) ChangesSince(ctx context.Context, since Position, recheck ...PolicyKey) (Changes, error) {
	// Without a snapshot, a replica could learn of a write beyond its position, and would not notice its loss.
	tx, err := s.reader.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return Changes{}, classify(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := s.limitIdleTime(ctx, tx, managementIdleTime); err != nil {
		return Changes{}, classify(err)
	}
	return View{tx}.changesSince(ctx, since, recheck)
}

func (v View) changesSince(ctx context.Context, since Position, recheck []PolicyKey) (c Changes, err error) {
	c.Position, err = v.Position(ctx)
	if err != nil {
		return c, err
	}
	if c.Position != since {
		continues, err := v.passedThrough(ctx, since)
		if err != nil {
			return c, err
		}
		c.Whole = !continues || c.Position.Revision < since.Revision
	}
	after := since.Revision
	if c.Whole {
		after = 0
	}
	c.Policies, err = collect(ctx, v.db, scanVersion, selectLatest+` WHERE p.revision > $1`, after)
	if err != nil {
		return c, err
	}
	c.Keys, err = collect(ctx, v.db, scanKey, selectKeys+` WHERE revision > $1`, after)
	if err != nil {
		return c, err
	}
	c.Exceptions, err = v.exceptionsAfter(ctx, after, recheck)
	return c, err
}

// exceptionsAfter returns the exceptions that changed after a revision or are unpublished,
// and the ladder bans of the keys in recheck.
func (v View) exceptionsAfter(ctx context.Context, revision int64, recheck []PolicyKey) ([]Exception, error) {
	const query = selectExceptions + ` WHERE revision > $1 UNION ALL ` + selectExceptions + ` WHERE revision = $2`
	rows, err := collect(ctx, v.db, scanException, query, revision, Unpublished)
	if err != nil {
		return nil, err
	}
	read := map[PolicyKey]bool{}
	for i := range rows {
		if rows[i].Kind == LadderBan {
			read[rows[i].PolicyKey()] = true
		}
	}
	missing := slices.DeleteFunc(slices.Clone(recheck), func(k PolicyKey) bool { return read[k] })
	bans, err := v.LadderBans(ctx, missing...)
	return append(rows, bans...), err
}
