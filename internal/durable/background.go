package durable

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
)

const (
	tendEvery = 200 * time.Millisecond
	// slowTendEvery is for work that costs something even when there is nothing to do.
	slowTendEvery = time.Second
	// leadFor is how long the others wait for a leader that has died.
	leadFor = time.Second
)

// leadership says whether this replica does the work that one replica does for all. It only saves effort: nothing goes
// wrong if two believe that they lead.
type leadership struct {
	id int64
	// leads is true while this replica holds the lead, and noRedis while Redis cannot say who does.
	leads, noRedis atomic.Bool
	// noLedger is set when this replica could not reach the ledger. It then gives another the chance.
	noLedger atomic.Bool
}

// Run does the work that goes on beside the decisions, until ctx ends.
func (s *Stores) Run(ctx context.Context) {
	l := &leadership{id: s.newID()}
	sweepEvery := tendEvery
	if s.redis.Clustered() { // a sweep asks every slot
		sweepEvery = slowTendEvery
	}
	// A Redis that is full takes no claim to the lead, and only a sweep can empty it.
	maySweep := func() bool { return l.leads.Load() || l.noRedis.Load() }
	always := func() bool { return true }

	var loops sync.WaitGroup
	loop := func(name string, interval time.Duration, isWanted func() bool, pass func(context.Context) error) {
		loops.Go(func() {
			for sleep(ctx, interval) == nil {
				if isWanted() {
					s.report(ctx, l, name, pass(ctx))
				}
			}
		})
	}
	loop("claiming the lead", tendEvery, always, func(ctx context.Context) error { return s.claimLead(ctx, l) })
	loop("checking counters", tendEvery, always, s.checkSuspects)
	loop("storing remembered calls", tendEvery, always, s.storeRemembered)
	loop("sweeping the pending lists", sweepEvery, maySweep, s.Sweep)
	loop("syncing stale rows", tendEvery, l.leads.Load, s.syncStaleRows)
	// A refill works for as long as it rests, which leaves half of the stores' time to decisions.
	loop("refilling Redis", slowTendEvery/2, l.leads.Load, func(ctx context.Context) error {
		return s.refill(ctx, slowTendEvery/2)
	})
	loops.Wait()
	s.resign(context.WithoutCancel(ctx), l)
}

func (s *Stores) report(ctx context.Context, l *leadership, work string, err error) {
	if isLedgerOutage(err) {
		l.noLedger.Store(true)
	}
	switch {
	case err == nil || ctx.Err() != nil:
	case isOutage(err):
		s.config.Log.Debug(work+" waits for a store", "error", err)
	default:
		s.config.Log.Error(work+" failed", "error", err)
	}
}

func (s *Stores) claimLead(ctx context.Context, l *leadership) error {
	if l.noLedger.Swap(false) {
		s.resign(ctx, l)
		return nil
	}
	now := s.realNow()
	step := counter.ClaimLead(l.id, now, now+leadFor.Milliseconds())
	s.redis.Run(ctx, []*counter.Call{step})
	l.leads.Store(step.Result() == counter.Lead)
	l.noRedis.Store(step.Err != nil)
	return step.Err
}

func (s *Stores) resign(ctx context.Context, l *leadership) {
	if l.leads.Swap(false) {
		s.redis.Run(ctx, []*counter.Call{counter.ClaimLead(l.id, s.realNow(), 0)})
	}
}
