package durable

import (
	"context"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/wire"
)

// confirm takes the attempts that need it to the ledger, and leaves its answers in their tasks.
func (s *Stores) confirm(ctx context.Context, deadline time.Time, attempts []*attempt) {
	var asking []*attempt
	for _, a := range attempts {
		a.asksLedger = a.needsLedger()
		if a.asksLedger {
			s.prepareTask(a)
			asking = append(asking, a)
		}
	}
	if len(asking) == 0 {
		return
	}
	// If the ledger does not answer, there must be time left to make the calls owed.
	if slices.ContainsFunc(asking, func(a *attempt) bool { return a.redis != silent }) && !s.config.Embedded {
		deadline = deadline.Add(-s.config.Deadline / 10)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	s.clearTheWay(ctx, asking)
	tasks := make([]*task, 0, len(asking))
	for _, a := range asking {
		if a.task.failure == nil {
			tasks = append(tasks, &a.task)
		}
	}
	s.run(ctx, tasks)
}

func isPeek(p *limiter.Plan) bool { return p.Event.Op == wire.OpPeek }

// needsLedger reports whether Redis's answer is not the last word. A refusal mostly is, and is only checked behind the
// answer. But one with an id may be the repeat of an allowed call, and one that counts towards a ban must be right.
func (a *attempt) needsLedger() bool {
	switch {
	case a.redis == spent:
		return false
	case a.redis == knowsID:
		return a.earlier.IsDurable()
	case a.Call.Guard != nil:
		return true
	case a.redis == silent:
		return a.Denied == nil
	case a.redis == allows:
		return !a.Call.Dry || isPeek(a.Plan)
	}
	return a.MayStrike && slices.ContainsFunc(a.Call.Items, func(it counter.Item) bool {
		return it.Policy.Durable && it.Policy.Ladder != nil && it.Outcome.Retry != 0
	})
}

// prepareTask copies the call for the ledger, which only reads unless the request may pass.
func (s *Stores) prepareTask(a *attempt) {
	t := &a.task
	t.Call = counter.Call{Now: a.Call.Now, MaxWait: a.Call.MaxWait, Guard: a.Call.Guard}
	t.Call.Dry = a.Call.Dry || !a.Allowed()
	t.Call.Items = append(t.oneItem[:0], a.Call.Items...)
	t.ID, t.Origin = a.listing.Home.ID, originOf(&a.Event.Request)
	switch a.redis {
	case allows:
		for i := range t.Call.Items {
			if it := &t.Call.Items[i]; it.Partial {
				it.Amount = a.Call.Granted(it.Amount)
			}
		}
	case silent:
		t.Stale = true
		forgetStamps(t.Call.Items)
	case knowsID:
		s.prepareCompletion(a)
	}
}

// forgetStamps keeps a refund from taking charges that were made in this replica's memory from Redis.
func forgetStamps(items []counter.Item) {
	for i := range items {
		items[i].Outcome.Stamp = 0
	}
}

// prepareCompletion has the task of a repeat complete the earlier call, under that call's time and id, in case it is
// still on its way or has died. If the ledger has that call, it answers with its receipt all the same.
func (s *Stores) prepareCompletion(a *attempt) {
	items, areCurrent := s.itemsOf(a.earlier)
	if isPeek(a.Plan) || a.earlier.Amended || !areCurrent {
		return
	}
	a.completes = true
	t, earlier := &a.task, a.earlier
	t.Call.Now, t.Call.Dry, t.Call.Items = earlier.At, false, items
	t.Call.Guard = guardOf(a.Call.Guard.Key, earlier)
	t.ID, t.Origin.Cost, t.Origin.Attrs = earlier.Nonce, earlier.Cost, earlier.Attrs
}

// clearTheWay stores what the ledger must have before it can judge the attempts: the charges that their rows are owed,
// and those made under an earlier shape of their policies. It fails the tasks for which that takes too long.
func (s *Stores) clearTheWay(ctx context.Context, attempts []*attempt) {
	var (
		waiting []*attempt
		rows    []counter.Row
	)
	for _, a := range attempts {
		if a.redis != silent && (a.Call.Owed || s.hasUndrainedShape(&a.task.Call)) {
			waiting = append(waiting, a)
			rows = append(rows, rowsOf(&a.task.Call)...)
		}
	}
	if len(waiting) == 0 {
		return
	}
	// The other attempts keep half of the time.
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	if err := s.catchUp(ctx, rows); err != nil {
		for _, a := range waiting {
			a.task.failure = err
		}
	}
}

// rowsOf returns the rows of a call's receipt and durable counters.
func rowsOf(call *counter.Call) (rows []counter.Row) {
	if call.Guard != nil {
		rows = append(rows, call.Guard.Key.Row())
	}
	for i := range call.Items {
		if it := &call.Items[i]; it.Policy.Durable {
			rows = append(rows, it.Row())
		}
	}
	return rows
}
