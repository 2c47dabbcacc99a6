package limiter

import (
	"cmp"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/receipt"
)

// reorder moves requests ahead of others that they cannot affect, where that saves round trips.
func (l *Limiter) reorder(queue []*attempt) {
	if len(queue) <= 2 || !slices.ContainsFunc(queue, (*attempt).adjusts) {
		return
	}
	// A runner in this process forgets by the time of its latest call, so no request may pass an earlier one.
	if slices.ContainsFunc(queue, func(a *attempt) bool { return a.Event.At != queue[0].Event.At }) {
		return
	}
	l.giveTurns(queue)
	slices.SortStableFunc(queue, func(a, b *attempt) int { return cmp.Compare(a.turn, b.turn) })
}

// giveTurns gives each request the earliest turn that leaves it behind all that it may share a counter or a
// receipt with. Settles, refunds and resets have the odd turns and the other calls the even ones, as each
// sort takes round trips of its own.
func (l *Limiter) giveTurns(queue []*attempt) {
	set := l.config.Catalog.Policies()
	bySubject := make(map[string]int, len(queue))
	byReceipt := make(map[counter.ReceiptKey]int, len(queue))
	bySharedPolicy := map[*policy.Policy]int{}
	for _, a := range queue {
		e := a.Event
		policies, key := set.ForAction(e.Action), receipt.KeyOf(&e.Request)
		a.turn = max(bySubject[e.Subject], byReceipt[key])
		for _, p := range policies {
			a.turn = max(a.turn, bySharedPolicy[p])
		}
		if a.adjusts() != (a.turn%2 == 1) {
			a.turn++
		}
		bySubject[e.Subject] = a.turn
		if a.adjusts() && e.ID != "" {
			byReceipt[key] = a.turn + 1
		}
		for _, p := range policies {
			if !p.PerSubject {
				bySharedPolicy[p] = a.turn
			}
		}
	}
}
