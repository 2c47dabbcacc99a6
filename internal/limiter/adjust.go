package limiter

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/receipt"
	"github.com/freqcap/freqcap/wire"
)

// adjustment is a settle, refund or reset on its way to an answer.
type adjustment struct {
	Adjustment
	attempt *attempt
	// gone holds the index of each item that the answer to a settle leaves out.
	gone []int
	// wholes are the counters of a reset. The call has an item for each of their shards.
	wholes []counter.Item
}

func newAdjustment(a *attempt) *adjustment {
	*a.answer = Answer{}
	a.Plan = Plan{Event: a.Event, Named: true}
	return &adjustment{Adjustment: Adjustment{Plan: &a.Plan}, attempt: a}
}

const (
	// maxGroup keeps a group's work well within the deadline that it shares, as each adjustment costs the ledger
	// statements of its own.
	maxGroup = 128
	// A receipt is settled once and refunded once, so few calls can get between finding it and changing it.
	maxAdjustTries = 4
)

// adjustFirst answers as many of the first requests as make a group, and returns the rest.
func (l *Limiter) adjustFirst(ctx context.Context, queue []*attempt) []*attempt {
	size := groupSize(queue[:min(len(queue), maxGroup)])
	round, deadline := queue[:size], l.newDeadline()
	for try := 0; try < maxAdjustTries && len(round) > 0; try++ {
		l.adjustTogether(ctx, deadline, round)
		isOver := func(a *attempt) bool { return !errors.Is(a.Err, ErrRaced) && !a.isOutdated() }
		round = slices.DeleteFunc(round, isOver)
		if slices.ContainsFunc(round, (*attempt).isOutdated) {
			l.refreshPolicies(ctx, deadline)
		}
	}
	return queue[size:]
}

// groupSize returns how many adjustments come before one that needs an earlier one's receipt, or that has
// another time: a runner in this process forgets by the time of its latest call.
func groupSize(queue []*attempt) int {
	seen := make(map[counter.ReceiptKey]bool, len(queue))
	for i, a := range queue {
		key := receipt.KeyOf(&a.Event.Request)
		if !a.adjusts() || seen[key] || a.Event.At != queue[0].Event.At {
			return i
		}
		seen[key] = a.Event.Op != wire.OpReset
	}
	return len(queue)
}

// adjustTogether answers adjustments of which no two have the same receipt.
func (l *Limiter) adjustTogether(ctx context.Context, deadline time.Time, round []*attempt) {
	var (
		group  []*adjustment
		amends []*Adjustment
	)
	for _, a := range round {
		j := newAdjustment(a)
		group = append(group, j)
		if j.Event.Op != wire.OpReset {
			amends = append(amends, &j.Adjustment)
		}
	}
	if len(amends) > 0 {
		l.config.Counts.FindReceipts(ctx, deadline, amends)
	}
	for _, j := range group {
		switch {
		case j.Err != nil:
		case j.Event.Op == wire.OpReset:
			j.Err = l.planReset(j)
		default:
			j.Err = l.planAmend(j)
		}
	}
	l.carryOut(ctx, deadline, group)
}

// carryOut makes the adjustments that could be planned, and answers all.
func (l *Limiter) carryOut(ctx context.Context, deadline time.Time, group []*adjustment) {
	var planned []*Adjustment
	for _, j := range group {
		if j.Err == nil {
			planned = append(planned, &j.Adjustment)
		}
	}
	if len(planned) > 0 {
		l.config.Counts.Adjust(ctx, deadline, planned)
	}
	now := l.Now()
	for _, j := range planned {
		if slices.ContainsFunc(j.Call.Items, func(it counter.Item) bool { return it.Writes() }) {
			l.floods.drop(&j.Call, now) // even one that failed may have been made
		}
	}
	for _, j := range group {
		if j.Err == nil {
			j.dropGone()
			j.addUpShards()
		}
		j.attempt.render()
	}
}
