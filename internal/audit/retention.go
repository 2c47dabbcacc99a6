package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
)

const (
	// pruneStep is how many counters are held locked at once.
	pruneStep = 100
	// lateness is allowed for a call that was stamped before a state ended.
	lateness = store.Minute
)

// sweep is a run of retention under way.
type sweep struct {
	*pass
	charges, counters int64
}

func (p *pass) retention(ctx context.Context) error {
	s, now := &sweep{pass: p}, p.now()
	expiry := store.Expiry{Detail: p.cutoff(), Hours: min(p.cutoff(), now-maxSpan), Erased: now - store.TombstoneLife}
	records, err := p.store.DropOld(ctx, expiry, func() error { return p.rest(ctx) })
	if err == nil {
		err = p.eachAccount(ctx, func(accounts []store.Account) error { return s.prune(ctx, accounts) })
	}
	p.summary = fmt.Sprintf("Dropped %s, %s and %s, receipts included. Detail is kept from %s.",
		words.Count(records, "record"), words.Count(s.charges, "charge"), words.Count(s.counters, "ended counter"), words.Instant(expiry.Detail))
	return err
}

// reach returns how far back a recount of a counter needs its charges, under the policy as it now stands.
func reach(p *policy.Policy, mayBeLive bool) int64 {
	// The days allow for a calendar window in any zone.
	span := p.Per + 2*store.Day
	switch {
	case p.Spec.Slices > 0:
		span += p.Per / p.Spec.Slices
	case mayBeLive && (p.Bucket() || p.Algorithm == policy.Fixed):
		// Where these stand depends on all that went before, though less with every period.
		periods := 10 + 2*max(p.Spec.Burst, p.Spec.Queue)/max(1, int64(p.Spec.Limit))
		span += min(periods, policy.Forever/p.Per) * p.Per
	}
	return span
}

// prune reads the policies afresh, so that it goes by no period that has been changed during the run.
func (s *sweep) prune(ctx context.Context, accounts []store.Account) error {
	if err := s.config.Catalog.Refresh(ctx); err != nil {
		return err
	}
	bySeries := map[int64]*policy.Policy{}
	for _, p := range s.config.Catalog.Policies().All() {
		bySeries[p.Series] = p
	}
	type terms struct{ series, before, shape, ended int64 }
	due, now := map[terms][]policy.Key{}, s.now()
	for _, a := range accounts {
		t := terms{series: a.Series, before: now - s.config.Retention.Milliseconds(), ended: now - lateness}
		if p := bySeries[a.Series]; p != nil {
			t.before, t.shape = min(t.before, now-reach(p, a.Ends > t.ended || a.Shape != p.Shape)), p.Shape
		} else if a.Series != store.ReceiptSeries { // nothing will read this series again
			t.ended = policy.Forever
		}
		if a.Oldest < t.before || a.Oldest == policy.Forever && a.Ends <= t.ended {
			due[t] = append(due[t], a.Key)
		}
	}
	for t, keys := range due {
		for chunk := range slices.Chunk(keys, pruneStep) {
			if err := s.drop(ctx, store.Pruning{Series: t.series, Keys: chunk, Before: t.before, Shape: t.shape, Ended: t.ended}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sweep) drop(ctx context.Context, p store.Pruning) error {
	for {
		charges, counters, more, err := s.store.Prune(ctx, p)
		if err != nil {
			return err
		}
		s.charges, s.counters = s.charges+charges, s.counters+counters
		if err := s.rest(ctx); err != nil || !more {
			return err
		}
	}
}
