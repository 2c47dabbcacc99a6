package ledger

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	healEvery = 200 * time.Millisecond
	// maxSuspects bounds the counters that one pass compares.
	maxSuspects = 100
)

// suspects are durable counters that Redis refused with. It may be too high: after a crash between
// the two stores, or a refund that it missed.
type suspects struct {
	mu    sync.Mutex
	fresh map[store.CounterID]Reading
	// doubted differed in the last pass. Only heal touches it.
	doubted []Reading
}

// Reading is a durable counter as both stores have it at one instant.
type Reading struct {
	Item counter.Item
	Now  int64

	Redis, Ledger counter.Outcome
}

// Differs reports whether the stores disagree.
func (r *Reading) Differs() bool { return r.Redis != r.Ledger }

// Suspect has a counter that refused compared with its row soon. Under a flood, some are passed over.
func (l *Ledger) Suspect(it *counter.Item, now int64) {
	s := &l.suspects
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fresh == nil {
		s.fresh = map[store.CounterID]Reading{}
	}
	if len(s.fresh) < maxSuspects {
		s.fresh[idOf(it)] = Reading{Item: *it, Now: now}
	}
}

// heal drops from Redis each suspect that differs from its row in the same way twice running,
// which a charge that is only on its way does not.
func (l *Ledger) heal(context.Context) {
	s := &l.suspects
	before := s.doubted
	readings := append([]Reading(nil), before...)
	s.mu.Lock()
	for _, r := range s.fresh {
		readings = append(readings, r)
	}
	clear(s.fresh)
	s.mu.Unlock()
	if s.doubted = nil; len(readings) == 0 || l.Read(readings) != nil {
		return
	}
	var wrong []Reading
	for i, r := range readings {
		switch {
		case !r.Differs():
		case i >= len(before):
			s.doubted = append(s.doubted, r)
		case r.Redis == before[i].Redis && r.Ledger == before[i].Ledger:
			wrong = append(wrong, r)
		}
	}
	if len(wrong) > 0 && l.Forget(wrong) == nil {
		l.log.Info("dropped counters from Redis that differed from the ledger", "counters", len(wrong))
	}
}

// Read fills in how both stores have the counters. It changes neither.
func (l *Ledger) Read(readings []Reading) error {
	calls, entries := make([]*counter.Call, len(readings)), make([]*Entry, len(readings))
	for i := range readings {
		calls[i], entries[i] = readings[i].call(counter.Look), &Entry{Call: *readings[i].call(counter.Look)}
		entries[i].Call.Dry = true
	}
	if err := l.Confirm(time.Now().Add(statementTimeout), entries); err != nil {
		return err
	}
	l.runner.Run(calls)
	for i := range readings {
		if err := cmp.Or(calls[i].Err, entries[i].Call.Err); err != nil {
			return err
		}
		readings[i].Redis, readings[i].Ledger = calls[i].Items[0].Outcome, entries[i].Call.Items[0].Outcome
	}
	return nil
}

// Forget drops the counters from Redis. That is always safe: the next call that Redis then allows
// is decided by the row, and puts it back.
func (l *Ledger) Forget(readings []Reading) (err error) {
	calls := make([]*counter.Call, len(readings))
	for i := range readings {
		calls[i] = readings[i].call(counter.Put)
	}
	l.runner.Run(calls)
	for _, call := range calls {
		err = cmp.Or(err, call.Err)
	}
	return err
}

func (r *Reading) call(verb counter.Verb) *counter.Call {
	it := &r.Item
	return &counter.Call{Now: r.Now, Items: []counter.Item{{Policy: it.Policy, Key: it.Key, Verb: verb,
		Limit: it.Limit, Burst: it.Burst, WindowEnd: it.WindowEnd}}}
}
