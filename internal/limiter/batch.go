package limiter

import (
	"context"
	"slices"
	"sync"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
)

// batch fills in the answer to each event.
func (l *Limiter) batch(ctx context.Context, events []request.Event, answers []Answer, attempts []attempt) {
	strands := l.strands(events)
	if len(strands) < 2 {
		l.answer(ctx, events, answers, attempts)
		return
	}
	var all sync.WaitGroup
	for _, places := range strands {
		all.Go(func() {
			own, got := make([]request.Event, len(places)), make([]Answer, len(places))
			for i, place := range places {
				own[i] = events[place]
			}
			l.answer(ctx, own, got, make([]attempt, len(own)))
			for i, place := range places {
				answers[place] = got[i]
			}
		})
	}
	all.Wait()
}

// strands parts a batch into lists of places that cannot affect each other, or returns nil if there
// is no need. Each settle, refund and reset takes round trips of its own, which can then overlap: a
// subject that sends one gets its own strand, unless it shares a counter with other subjects.
func (l *Limiter) strands(events []request.Event) map[string][]int {
	var apart map[string]bool
	for i := range events {
		switch e := &events[i]; {
		case e.At != events[0].At: // a runner in this process forgets by the time of its latest call
			return nil
		case request.Adjusts(e.Op) && apart == nil:
			apart = map[string]bool{e.Subject: true}
		case request.Adjusts(e.Op):
			apart[e.Subject] = true
		}
	}
	if apart == nil {
		return nil
	}
	set := l.config.Catalog.Policies()
	for i := range events {
		if slices.ContainsFunc(set.ForAction(events[i].Action), func(p *policy.Policy) bool { return !p.PerSubject }) {
			delete(apart, events[i].Subject)
		}
	}
	strands := map[string][]int{}
	for i := range events {
		var strand string
		if apart[events[i].Subject] {
			strand = events[i].Subject
		}
		strands[strand] = append(strands[strand], i)
	}
	return strands
}
