package durable

import (
	"cmp"
	"context"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/receipt"
	"github.com/freqcap/freqcap/internal/store"
)

// refillRows syncs those of some rows that Redis may have wrong. Most rows of an old ledger hold no usage, and need a
// sync only if a Redis that went back in time still has some.
func (s *Stores) refillRows(ctx context.Context, accounts []store.Account) error {
	var (
		ids, emptyIDs []store.CounterID
		looks         []*counter.Call
	)
	set, now := s.config.Catalog.Policies(), s.now()
	for _, a := range accounts {
		if a.MayBeLive(set.OfSeries(a.Series), now-counter.Grace) || concernsRedis(a.Receipt, now) {
			ids = append(ids, a.CounterID)
		} else if it := s.lookAt(a.CounterID); it != nil {
			emptyIDs = append(emptyIDs, a.CounterID)
			looks = append(looks, &counter.Call{Now: now, Dry: true, Items: []counter.Item{*it}})
		}
	}
	s.runInRedis(ctx, looks)
	if err := firstError(looks); err != nil {
		return err
	}
	for i, call := range looks {
		if call.Items[0].Outcome.Used > 0 {
			ids = append(ids, emptyIDs[i])
		}
	}
	return cmp.Or(s.syncIDs(ctx, ids)...)
}

// concernsRedis reports whether a stored receipt is recent, so that Redis should have it, or has been refunded, so that
// a Redis that went back in time may take its id for bound.
func concernsRedis(text string, now int64) bool {
	r, _ := receipt.ParseLive(text, now)
	return r != nil && (r.At > now-receipt.ShortestLife || r.Binding == 0)
}
