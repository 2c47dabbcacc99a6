package limiter

import (
	"cmp"
	"context"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
)

// batch fills in the answer to each event.
func (l *Limiter) batch(ctx context.Context, events []request.Event, answers []Answer, attempts []attempt) {
	queue := make([]*attempt, 0, len(events))
	for i := range events {
		if answers[i].Err = request.Check(&events[i].Request); answers[i].Err == nil {
			a := &attempts[i]
			a.event, a.answer, queue = &events[i], &answers[i], append(queue, a)
		}
	}
	if mayReorder(queue) {
		l.giveTurns(queue)
		slices.SortStableFunc(queue, func(a, b *attempt) int { return cmp.Compare(a.turn, b.turn) })
	}
	for len(queue) > 0 {
		if queue[0].adjusts() {
			queue = l.adjustFirst(queue)
		} else {
			queue = l.decideFirst(ctx, queue)
		}
	}
	for i := range attempts {
		if a := &attempts[i]; a.event != nil && l.config.Observe != nil {
			l.config.Observe(a.event, a.answer)
		}
	}
}

func (a *attempt) adjusts() bool { return request.Adjusts(a.event.Op) }

// mayReorder reports whether another order could save round trips, and is safe: a runner in this process
// forgets by the time of its latest call.
func mayReorder(queue []*attempt) bool {
	return len(queue) > 2 && slices.ContainsFunc(queue, (*attempt).adjusts) &&
		!slices.ContainsFunc(queue, func(a *attempt) bool { return a.event.At != queue[0].event.At })
}

// giveTurns gives each request the earliest turn that leaves it behind all that it may share a counter or a
// receipt with. Settles, refunds and resets have the odd turns and the other calls the even ones, as each
// sort takes round trips of its own.
func (l *Limiter) giveTurns(queue []*attempt) {
	set := l.config.Catalog.Policies()
	subjects, shared, receipts := make(map[string]int, len(queue)), map[*policy.Policy]int{}, make(map[counter.ReceiptKey]int, len(queue))
	for _, a := range queue {
		e := a.event
		policies, key := set.ForAction(e.Action), receiptKey(&e.Request)
		a.turn = max(subjects[e.Subject], receipts[key])
		for _, p := range policies {
			a.turn = max(a.turn, shared[p])
		}
		if a.adjusts() != (a.turn%2 == 1) {
			a.turn++
		}
		if subjects[e.Subject] = a.turn; a.adjusts() && e.ID != "" {
			receipts[key] = a.turn + 1
		}
		for _, p := range policies {
			if !p.PerSubject {
				shared[p] = a.turn
			}
		}
	}
}

// decideFirst answers as many of the first requests as can be decided together, and returns the rest.
func (l *Limiter) decideFirst(ctx context.Context, queue []*attempt) []*attempt {
	var strikable map[counterID]bool
	run := queue[:0]
	for ; len(queue) > 0 && !queue[0].adjusts(); queue = queue[1:] {
		a := queue[0]
		// An earlier request may start a ban that this one must see.
		if l.plan(a); len(strikable) > 0 && a.overlaps(strikable) {
			break
		}
		if a.mayStrike && len(queue) > 1 {
			strikable = a.addTo(strikable, func(p *policy.Policy) bool { return p.Ladder != nil })
		}
		if a.live() {
			run = append(run, a)
		}
	}
	l.decide(ctx, run)
	return queue
}
