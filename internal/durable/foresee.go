package durable

import (
	"context"

	"github.com/freqcap/freqcap/internal/counter"
)

// foresee has a peek say what a consume would be told while the ledger takes no writes. If that consume could not
// become owed, on_error would decide it, and so on_error decides the peek.
func (s *Stores) foresee(ctx context.Context, attempts []*attempt) {
	var (
		debts []*debt
		steps []*counter.Call
	)
	shapes := shapeNotes{}
	for _, a := range attempts {
		if !s.wouldBeOwed(a) {
			continue
		}
		d := &debt{attempt: a, record: s.recordOfAttempt(a), step: counter.CountOwedBytes(a.listing.Home.Slot)}
		debts = append(debts, d)
		steps = append(steps, d.step)
		steps = append(steps, shapes.ask(d.record.Receipt)...)
	}
	s.runInRedis(ctx, steps)
	isUnknown := firstError(steps) != nil
	for _, d := range debts {
		if isUnknown || d.step.Count()+d.describe().Size > s.roomFor(d, shapes) {
			s.fallBack(ctx, d.Plan, s.isDurable)
		}
	}
}

// wouldBeOwed reports whether the attempt is a peek that is allowed, at a time when the ledger would take no consume.
func (s *Stores) wouldBeOwed(a *attempt) bool {
	if !isPeek(a.Plan) || a.redis != allows || a.Err != nil || a.Call.Conflict || !a.Allowed() {
		return false
	}
	return a.verdict == unconfirmed || s.writes.Down()
}
