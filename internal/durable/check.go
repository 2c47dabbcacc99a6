package durable

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// Drift is a counter that Redis had wrong, and has been put right.
type Drift struct {
	Policy *policy.Policy
	// TooHigh is true if it may have refused too much. Otherwise it lacked charges.
	TooHigh bool
}

// Check compares counters in Redis with their rows, without a lock, and syncs those that differ. It returns those that
// the sync changed, which leaves out any that differed only by pending charges. It passes over a row that no durable
// policy counts, or that is being recounted.
func (s *Stores) Check(ctx context.Context, ids []store.CounterID) (drifts []Drift, err error) {
	differing, err := s.findDiffering(ctx, ids)
	if err != nil {
		return nil, err
	}
	rows := make([]counter.Row, len(differing))
	for i := range differing {
		rows[i] = differing[i].Row()
	}
	results := s.syncRows(ctx, rows)
	for i, row := range rows {
		result := results[row]
		if isLedgerOutage(result.err) || errors.Is(result.err, counter.ErrUnavailable) {
			err = result.err
		}
		if result.before != result.after {
			drifts = append(drifts, Drift{Policy: differing[i].Policy, TooHigh: result.before.Used > result.after.Used})
		}
	}
	return drifts, err
}

func (s *Stores) findDiffering(ctx context.Context, ids []store.CounterID) (differing []counter.Item, err error) {
	var (
		calls []*counter.Call
		tasks []*task
	)
	now := s.now()
	for _, id := range once(ids) {
		if it := s.lookAt(id); it != nil {
			t := &task{skipsRecount: true}
			t.Call = counter.Call{Now: now, Dry: true, Items: []counter.Item{*it}}
			tasks = append(tasks, t)
			calls = append(calls, &counter.Call{Now: now, Dry: true, Items: []counter.Item{*it}})
		}
	}
	s.runInPieces(ctx, tasks)
	s.runInRedis(ctx, calls)
	for i, t := range tasks {
		switch failure := cmp.Or(calls[i].Err, t.err()); {
		case errors.Is(failure, ledger.ErrRecounting), errors.Is(failure, ledger.ErrOutdated):
		case failure != nil:
			return nil, failure
		case calls[i].Items[0].Outcome != t.Call.Items[0].Outcome:
			differing = append(differing, calls[i].Items[0])
		}
	}
	return differing, nil
}

// maxSuspects bounds the counters that one pass checks. Under a flood, some are passed over until they come up again.
const maxSuspects = 100

// suspects are counters that refused in Redis, or whose usage there was not the ledger's.
type suspects struct {
	mu  sync.Mutex
	ids []store.CounterID
}

func (s *suspects) add(it *counter.Item) {
	// A caller that would have to wait leaves it to the next, as a flood of refusals must not queue here.
	if !s.mu.TryLock() {
		return
	}
	defer s.mu.Unlock()
	id := store.CounterID{Series: it.Policy.Series, Key: it.Key}
	if len(s.ids) < maxSuspects && !slices.Contains(s.ids, id) {
		s.ids = append(s.ids, id)
	}
}

func (s *Stores) checkSuspects(ctx context.Context) error {
	s.suspects.mu.Lock()
	ids := s.suspects.ids
	s.suspects.ids = nil
	s.suspects.mu.Unlock()
	if len(ids) == 0 || s.writes.Down() {
		return nil
	}
	drifts, err := s.Check(ctx, ids)
	if len(drifts) > 0 {
		s.config.Log.Debug("put counters right that differed from the ledger", "counters", len(drifts))
	}
	return err
}
