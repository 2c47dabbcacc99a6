package limiter

import (
	"context"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/request"
)

// maxRunCharges bounds the durable charges of the requests that share a deadline, to what one transaction commits well
// within it. It is enough for any one request.
const maxRunCharges = counter.MaxItems

var errAbandoned = fault.Unavailable.Errorf("the call ended before this request was decided, and it was not charged")

// batch fills in the answer to each event. It takes them through the stores in runs, each with a deadline of its own.
func (l *Limiter) batch(ctx context.Context, events []request.Event, answers []Answer, attempts []attempt) {
	queue := make([]*attempt, 0, len(events))
	for i := range events {
		answers[i].Err = request.Check(&events[i].Request)
		if answers[i].Err == nil {
			a := &attempts[i]
			a.Event, a.answer = &events[i], &answers[i]
			queue = append(queue, a)
		}
	}
	l.reorder(queue)
	l.answerAll(ctx, queue)
	if l.config.Observe == nil {
		return
	}
	for i := range attempts {
		if a := &attempts[i]; a.Event != nil {
			l.config.Observe(a.Event, a.answer)
		}
	}
}

func (l *Limiter) answerAll(ctx context.Context, queue []*attempt) {
	var watch strikeWatch
	for len(queue) > 0 {
		if queue[0].adjusts() {
			queue = l.adjustFirst(ctx, queue)
			watch = strikeWatch{}
		} else {
			queue = l.decideFirst(ctx, queue, &watch)
		}
		if len(queue) > 0 && ctx.Err() != nil {
			break
		}
	}
	for _, a := range queue {
		a.answer.Err = errAbandoned
	}
}

// decideFirst answers as many of the first requests as can be decided together, and returns the rest.
func (l *Limiter) decideFirst(ctx context.Context, queue []*attempt, watch *strikeWatch) []*attempt {
	run, charges, isAlone := queue[:0], 0, len(queue) == 1
	for ; len(queue) > 0 && !queue[0].adjusts(); queue = queue[1:] {
		a := queue[0]
		l.plan(a)
		if !a.live() {
			a.render()
			continue
		}
		charges += a.durableCharges()
		if !isAlone && (charges > maxRunCharges || !watch.admit(a)) {
			break
		}
		run = append(run, a)
	}
	l.decide(ctx, run)
	if len(queue) > 0 {
		watch.learn(run)
	}
	return queue
}

func (a *attempt) durableCharges() (charges int) {
	for i := range a.Call.Items {
		if a.Call.Items[i].Policy.Durable {
			charges++
		}
	}
	return charges
}
