package catalog

import (
	"context"
	"fmt"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// StartBan bans a key for the next rung of the policy's ladder, or returns the ladder ban that
// already holds it. When it returns, the ban is committed and in force on this replica.
// It neither takes nor waits for the management lock.
func (c *Catalog) StartBan(ctx context.Context, p *policy.Policy, key policy.Key, now int64) (policy.Ban, error) {
	if c.store == nil {
		return c.startBanInMemory(p, key, now), nil
	}
	row, err := c.commitBan(ctx, p, key, now)
	if err != nil {
		return policy.Ban{}, err
	}
	c.exceptions.putStarted(row)
	c.generation.Add(1)
	return *row.Ban(), nil
}

func (c *Catalog) startBanInMemory(p *policy.Policy, key policy.Key, now int64) policy.Ban {
	c.exceptions.sweep(now)
	c.exceptions.writing.Lock()
	defer c.exceptions.writing.Unlock()
	last := c.Exceptions(p.Name, key).LadderBan
	if stillHolds(p, last, now) {
		return *last
	}
	row := nextBan(p, key, last, now)
	c.exceptions.put(&row)
	c.generation.Add(1)
	return *row.Ban()
}

// commitBan stores the key's next ban, or returns the stored one that still holds.
// Of replicas that race, one stores its ban, and the others find that when they read again.
func (c *Catalog) commitBan(ctx context.Context, p *policy.Policy, key policy.Key, now int64) (store.Exception, error) {
	for {
		stored, err := c.store.View().LadderBans(ctx, store.PolicyKey{Policy: p.Name, Key: key})
		if err != nil {
			return store.Exception{}, err
		}
		last := unless(stored[0].Removed, stored[0].Ban())
		if stillHolds(p, last, now) {
			return stored[0], nil
		}
		row := nextBan(p, key, last, now)
		started, err := c.store.StartBan(ctx, &row, last, p.Spec.Action)
		if started || err != nil {
			return row, err
		}
	}
}

// counts reports whether a ladder ban, which may be nil, counts under p. A shadow ban lapses once p is enforced.
func counts(p *policy.Policy, ban *policy.Ban) bool {
	return ban != nil && (!ban.Shadow || p.Mode == policy.Shadow)
}

// stillHolds reports whether a ladder ban, which may be nil, counts under p and has not ended.
func stillHolds(p *policy.Policy, ban *policy.Ban, now int64) bool {
	return counts(p, ban) && now < ban.Until
}

// nextBan returns the ban that follows last, which may be nil.
func nextBan(p *policy.Policy, key policy.Key, last *policy.Ban, now int64) store.Exception {
	if !counts(p, last) {
		last = nil
	}
	ban := p.Ladder.Next(last, now)
	return store.Exception{
		ExceptionID: store.ExceptionID{Policy: p.Name, Key: key, Kind: store.LadderBan},
		Span:        ban.Span,
		Step:        ban.Step,
		Shadow:      p.Mode == policy.Shadow,
		Author:      store.SystemAuthor,
		At:          now,
		Reason:      fmt.Sprintf("strike %d; rung %d of the ladder", p.Ladder.After, ban.Step+1),
	}
}
