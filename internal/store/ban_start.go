package store

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/policy"
)

// Unpublished is the revision of a ladder ban from its start until PublishBans gives it a real one.
const Unpublished int64 = 0

const (
	// banIdleTime is how long a frozen replica may keep the row of a ban that it is starting.
	banIdleTime = 3 * time.Second
	// keysPerQuery bounds the keys that one query lists.
	keysPerQuery = 500
)

// LadderBans returns the ladder ban of each key, in order, whether or not it has ended.
// A key that has none gets a tombstone.
func (v View) LadderBans(ctx context.Context, keys ...PolicyKey) ([]Exception, error) {
	found := map[PolicyKey]Exception{}
	for chunk := range slices.Chunk(keys, keysPerQuery) {
		var c conditions
		c.add(`kind = ?`, string(LadderBan))
		addIn(&c, "policy", chunk, func(k PolicyKey) any { return k.Policy })
		addIn(&c, "key", chunk, func(k PolicyKey) any { return []byte(k.Key) })
		rows, err := collect(ctx, v.db, scanException, selectExceptions+c.where(), c.args...)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			found[row.PolicyKey()] = row
		}
	}
	bans := make([]Exception, len(keys))
	for i, k := range keys {
		ban, ok := found[k]
		if !ok {
			ban = Exception{ExceptionID: ExceptionID{Policy: k.Policy, Key: k.Key, Kind: LadderBan}, Removed: true}
		}
		bans[i] = ban
	}
	return bans, nil
}

// StartBan commits an unpublished ladder ban in place of last, which is nil if the key had none. It stores
// nothing, and returns false, if somebody has changed the key's ladder ban since last was read.
// It locks only that ban's row. The actions are those of the policy, for the history.
func (s *Store) StartBan(ctx context.Context, ban *Exception, last *policy.Ban, actions []string) (bool, error) {
	started := false
	err := s.transact(ctx, func(tx *sql.Tx) error {
		if err := s.limitIdleTime(ctx, tx, banIdleTime); err != nil {
			return err
		}
		replaced, err := replaceLadderBan(ctx, tx, ban, last)
		if err != nil || !replaced {
			return err
		}
		started = true
		return queueBanEntry(ctx, tx, ban, actions)
	})
	return started && err == nil, err
}

// replaceLadderBan writes the ban's row, provided that the row still holds last, and reports whether it did.
func replaceLadderBan(ctx context.Context, tx *sql.Tx, ban *Exception, last *policy.Ban) (bool, error) {
	c := conditions{args: ban.values(Unpublished)}
	c.add(`exceptions.removed = ?`, last == nil)
	if last != nil {
		c.add(`exceptions.starts_at = ? AND exceptions.ends_at = ?`, last.From, last.Until)
		c.add(`exceptions.step = ? AND exceptions.shadow = ?`, int64(last.Step), last.Shadow)
	}
	const insert = `INSERT INTO exceptions (` + exceptionColumns + `)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) `
	rows, err := changes(tx.ExecContext(ctx, insert+overwriteException+c.where(), c.args...))
	return rows > 0, err
}

// queueBanEntry keeps what the history will say of a ban until the ban is published.
func queueBanEntry(ctx context.Context, tx *sql.Tx, ban *Exception, actions []string) error {
	actionsJSON, err := json.Marshal(actions)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO started_bans (id, `+startedBanColumns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		rand.Int64(), ban.Policy, []byte(ban.Key), ban.From, ban.Until, ban.Shadow, ban.Reason, string(actionsJSON))
	return err
}
