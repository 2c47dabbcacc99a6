package catalog

import (
	"context"
	"fmt"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// StartBan bans a key for the next rung of the policy's ladder, or returns the ladder ban that
// already holds it. When it returns, the ban is committed and in force on this replica.
func (c *Catalog) StartBan(ctx context.Context, p *policy.Policy, key policy.Key, now int64) (policy.Ban, error) {
	if c.store == nil {
		c.exceptions.sweep(now)
		c.exceptions.writing.Lock()
		defer c.exceptions.writing.Unlock()
		row, _ := nextBan(p, key, c.Exceptions(p.Name, key).LadderBan, now)
		c.exceptions.put(&row)
		c.generation.Add(1)
		return *row.Ban(), nil
	}
	var row store.Exception
	err := c.store.Edit(ctx, func(e *store.Edit) (err error) {
		row, err = commitBan(ctx, e, p, key, now)
		return err
	})
	if err != nil {
		return policy.Ban{}, err
	}
	c.exceptions.learn(store.Changes{Exceptions: []store.Exception{row}})
	c.generation.Add(1)
	return *row.Ban(), nil
}

func commitBan(ctx context.Context, e *store.Edit, p *policy.Policy, key policy.Key, now int64) (store.Exception, error) {
	bans, err := e.Exceptions(ctx, store.ExceptionFilter{Bans: true, Policy: p.Name, Key: &key, Limit: 2})
	if err != nil {
		return store.Exception{}, err
	}
	var last *policy.Ban
	var lastRow store.Exception
	for _, ban := range bans {
		if ban.Kind == store.LadderBan {
			last, lastRow = ban.Ban(), ban
		}
	}
	row, isNew := nextBan(p, key, last, now)
	if !isNew {
		return lastRow, nil
	}
	if row.Revision, err = e.PutExceptions(ctx, row); err != nil {
		return row, err
	}
	return row, e.Log(ctx, row.Entry("start", p.Spec.Action))
}

// nextBan returns the ban that follows last, which may be nil, or last itself if it has not ended.
func nextBan(p *policy.Policy, key policy.Key, last *policy.Ban, now int64) (row store.Exception, isNew bool) {
	if last != nil && last.Shadow && p.Mode != policy.Shadow {
		last = nil
	}
	ban := last
	if isNew = last == nil || last.Until <= now; isNew {
		ban = new(p.Ladder.Next(last, now))
		ban.Shadow = p.Mode == policy.Shadow
	}
	return store.Exception{
		ExceptionID: store.ExceptionID{Policy: p.Name, Key: key, Kind: store.LadderBan},
		Span:        ban.Span, Step: ban.Step, Shadow: ban.Shadow,
		Author: store.SystemAuthor, At: now,
		Reason: fmt.Sprintf("strike %d; rung %d of the ladder", p.Ladder.After, ban.Step+1),
	}, isNew
}
