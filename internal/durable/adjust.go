package durable

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/wire"
)

// adjusting is an adjustment on its way through the stores.
type adjusting struct {
	*limiter.Adjustment
	// task is the ledger's part, and nil if it has none.
	task *task
	// ledgerGuards is true if the ledger replaces the receipt. Otherwise Redis does, if there is one.
	ledgerGuards bool
}

// Adjust implements limiter.Counts. The ledger commits its part first, and syncs the rows that it changes. Redis then
// changes the counters that are not durable.
func (s *Stores) Adjust(ctx context.Context, deadline time.Time, adjustments []*limiter.Adjustment) {
	ctx = context.WithoutCancel(ctx)
	group := make([]*adjusting, len(adjustments))
	var inLedger []*adjusting
	for i, j := range adjustments {
		group[i] = s.newAdjusting(j)
		if group[i].task != nil {
			inLedger = append(inLedger, group[i])
		}
	}
	if len(inLedger) == 0 {
		s.adjustInRedis(ctx, deadline, group)
		return
	}
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	s.adjustInLedger(limited, inLedger)
	s.adjustInRedis(ctx, deadline, group)
	s.lookAfterRecounts(limited, inLedger)
	s.redoSpoiltSyncs(limited, inLedger)
	s.completeReceipts(limited, inLedger)
}

func (s *Stores) newAdjusting(adjustment *limiter.Adjustment) *adjusting {
	j, call := &adjusting{Adjustment: adjustment}, &adjustment.Call
	if j.ID == 0 {
		j.ID = s.newID()
	}
	for i := range call.Items {
		if it := &call.Items[i]; it.Verb == counter.Clear {
			it.Era = j.ID
		}
	}
	j.ledgerGuards = call.Guard != nil && (j.Lookup.InLedger || s.hasDurable(call))
	if !j.ledgerGuards && !s.hasDurable(call) {
		return j
	}
	j.task = j.newTask()
	return j
}

// newTask makes the ledger's part of the adjustment, with the syncs that must follow it.
func (j *adjusting) newTask() *task {
	call := &j.Call
	t := &task{}
	t.ID, t.Origin, t.Targets = j.ID, originOf(&j.Event.Request), j.Targets
	t.Call = counter.Call{Now: call.Now, Items: slices.Clone(call.Items)}
	if j.ledgerGuards {
		t.Call.Guard = &counter.Guard{Key: call.Guard.Key, Expect: j.Lookup.LedgerHolds, Value: call.Guard.Value}
	}
	// Redis's copy of the ledger's receipt only binds the id, which a settle does not change.
	if j.ledgerGuards && (j.Event.Op == wire.OpRefund || !j.Lookup.InLedger) {
		t.syncs = append(t.syncs, &rowSync{Row: call.Guard.Key.Row()})
	}
	t.Call.Dry = !j.ledgerGuards
	for i := range call.Items {
		it := &call.Items[i]
		if !it.Policy.Durable {
			continue
		}
		t.Call.Dry = t.Call.Dry && !it.Writes()
		// The repeat of a settle or refund writes nothing, but the first may have died before its sync ended.
		if it.Writes() || j.Lookup.InLedger {
			t.syncs = append(t.syncs, &rowSync{Row: it.Row(), Item: look(it.Policy, it.Key)})
		}
	}
	if j.Lookup.RedisSilent { // it is not waited for a second time
		t.syncs, t.Stale = nil, true
	}
	return t
}

func (s *Stores) adjustInLedger(ctx context.Context, group []*adjusting) {
	var (
		rows  []counter.Row
		tasks []*task
	)
	onlyReads := make([]bool, len(group))
	for i, j := range group {
		tasks, onlyReads[i] = append(tasks, j.task), !j.task.writes()
		// A task that writes finds out about owed charges when it fences its rows.
		if !j.Lookup.RedisSilent && (onlyReads[i] || s.hasUndrainedShape(&j.Call)) {
			rows = append(rows, rowsOf(&j.task.Call)...)
		}
	}
	if err := s.catchUp(ctx, rows); err != nil {
		for _, t := range tasks {
			t.failure = err
		}
	} else {
		s.run(ctx, tasks)
	}
	for i, j := range group {
		j.hearLedger(onlyReads[i])
	}
}

// hearLedger takes over the outcomes of the task. If it only reads and the ledger is silent, Redis is left to answer.
func (j *adjusting) hearLedger(onlyReads bool) {
	err := j.task.err()
	switch {
	case onlyReads && isOutage(err) && !errors.Is(err, ledger.ErrOutdated):
		j.task, j.Degraded = nil, true
	case err != nil:
		j.task, j.Err = nil, forCaller(err)
	case j.task.Call.Conflict:
		j.Err = limiter.ErrRaced
	default:
		for i := range j.Call.Items {
			j.Call.Items[i].Outcome = j.task.Call.Items[i].Outcome
		}
	}
}

// forRedis chooses the items whose outcomes Redis is to give.
func (s *Stores) forRedis(j *adjusting) func(*counter.Item) bool {
	return func(it *counter.Item) bool { return j.task == nil || s.isVolatile(it) }
}

// adjustInRedis runs what is left for Redis: behind the answer, if Redis was silent or the ledger took too long.
func (s *Stores) adjustInRedis(ctx context.Context, deadline time.Time, group []*adjusting) {
	var awaited, late []*counter.Call
	parts, isLate := make([]*counter.Call, len(group)), !s.hasTime(deadline)
	for i, j := range group {
		if j.Err != nil {
			continue
		}
		part := j.Call.Part(s.forRedis(j))
		if !j.ledgerGuards {
			part.Guard = j.Call.Guard
		}
		switch {
		case len(part.Items) == 0 && part.Guard == nil:
		case j.Lookup.RedisSilent || j.task != nil && isLate:
			late, parts[i] = append(late, part), &counter.Call{Err: counter.ErrUnavailable}
		default:
			awaited, parts[i] = append(awaited, part), part
		}
	}
	if len(late) > 0 {
		s.behind(func() { s.redis.Run(ctx, late) })
	}
	s.runInRedis(ctx, awaited)
	for i, j := range group {
		if parts[i] != nil {
			j.Err = s.hearRedisPart(j, parts[i])
		}
	}
}

// hearRedisPart takes over the outcomes of Redis's part, or does without them if it can.
func (s *Stores) hearRedisPart(j *adjusting, part *counter.Call) error {
	isVolatileWrite := func(it counter.Item) bool { return s.isVolatile(&it) && it.Writes() }
	switch {
	case part.Conflict:
		return limiter.ErrRaced
	case part.Err == nil:
		j.Call.Merge(part, s.forRedis(j))
		return nil
	case !isOutage(part.Err):
		return part.Err
	// Once the ledger has a settle or refund, a repeat would do nothing. Anything else can be repeated.
	case !j.ledgerGuards && (j.Call.Guard != nil || slices.ContainsFunc(j.Call.Items, isVolatileWrite)):
		return errNoRedis
	}
	j.forget(s.forRedis(j))
	return nil
}

// forget marks the chosen items as not known to any store.
func (j *adjusting) forget(chosen func(*counter.Item) bool) {
	j.Degraded = true
	for i := range j.Call.Items {
		if it := &j.Call.Items[i]; chosen(it) {
			it.Outcome = counter.Outcome{Ends: counter.Unknown}
		}
	}
}
