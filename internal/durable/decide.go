package durable

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/receipt"
)

// maxTries bounds how often a plan goes through the stores. It goes again only after Redis has been put right.
const maxTries = 3

// attempt is one try at a plan that has durable counters.
type attempt struct {
	*limiter.Plan
	isRetry bool
	listing counter.Listing
	// redis is what Redis said. If it knew the request's id, earlier is the receipt that it had.
	redis   answer
	earlier *receipt.Receipt
	// localCharges are those that on_error made in this replica's memory, while Redis was silent.
	localCharges []counter.Item

	// task is the ledger's copy of the call, if asksLedger. It completes the earlier call if completes.
	task                  task
	asksLedger, completes bool

	verdict verdict
	// repair is what must be put right in Redis, or nil. If again is set, the plan is tried again after that.
	repair *repair
	again  bool
}

// Decide implements limiter.Counts. A plan that has no durable counter ends after the first step.
func (s *Stores) Decide(ctx context.Context, deadline time.Time, plans []*limiter.Plan) {
	ctx = context.WithoutCancel(ctx)
	for try := 1; len(plans) > 0; try++ {
		attempts := s.count(ctx, plans, try > 1)
		if len(attempts) == 0 {
			return
		}
		s.confirm(ctx, deadline, attempts)
		for _, a := range attempts {
			a.verdict = compare(a.facts())
			s.follow(ctx, a)
		}
		s.noteCommitted(attempts)
		s.owe(ctx, attempts)
		s.foresee(ctx, attempts)
		if !s.repair(ctx, deadline, attempts) || try == maxTries {
			return
		}
		plans = toTryAgain(plans, attempts)
	}
}

// count has Redis decide every counter, and list the durable charges as pending. Where Redis is silent, on_error
// decides the counters that are not durable. It returns an attempt for each plan that has durable counters and has not
// failed.
func (s *Stores) count(ctx context.Context, plans []*limiter.Plan, isRetry bool) []*attempt {
	var (
		attempts []*attempt
		memory   []attempt
	)
	calls := make([]*counter.Call, 0, len(plans))
	for i, p := range plans {
		switch {
		case !s.hasDurable(&p.Call):
			s.guard(p)
		case s.isOverloaded(p):
			p.Err = limiter.ErrOverloaded
			continue
		default:
			if memory == nil {
				memory = make([]attempt, len(plans))
			}
			memory[i].Plan, memory[i].isRetry = p, isRetry
			s.list(&memory[i])
			attempts = append(attempts, &memory[i])
		}
		calls = append(calls, &p.Call)
	}
	s.redis.Run(ctx, calls)
	for _, p := range plans {
		if p.Call.Err != nil && p.Call.Listing == nil && isSilence(p) {
			p.Degraded = p.Call.Guard != nil // its id cannot be checked
			s.fallBack(ctx, p, s.isVolatile)
		}
	}
	for _, a := range attempts {
		s.hearRedis(ctx, a)
	}
	return slices.DeleteFunc(attempts, func(a *attempt) bool { return a.Err != nil })
}

// isOverloaded reports whether a charge would wait too long for the ledger, so that it is better not begun.
func (s *Stores) isOverloaded(p *limiter.Plan) bool {
	return !p.Call.Dry && s.writes.Backlog() > s.config.Deadline/5 && enforcesDurable(p)
}

// enforcesDurable reports whether any durable policy of the plan is not in shadow.
func enforcesDurable(p *limiter.Plan) bool {
	return slices.ContainsFunc(p.Call.Items, func(it counter.Item) bool { return it.Policy.Durable && !it.Shadow() })
}

// guard makes the call of a request with an id happen once. It returns the id that tells the call from all others.
func (s *Stores) guard(p *limiter.Plan) (id int64) {
	if p.Event.ID == "" {
		return 0
	}
	id = s.newID()
	p.Call.Guard = &counter.Guard{Key: receipt.KeyOf(&p.Event.Request)}
	if !p.Call.Dry {
		r := p.NewReceipt(id)
		p.Call.Guard.Value, p.Call.Guard.Expires = r.String(), r.Ends
	}
	return id
}

// list prepares a durable call to have its charges listed as pending.
func (s *Stores) list(a *attempt) {
	call := &a.Call
	home := counter.Ref{CallID: counter.CallID{At: call.Now}}
	// A peek goes again only if Redis had a receipt that binds nobody. Without its guard, it reaches the counters.
	if !a.isRetry || !isPeek(a.Plan) {
		home.ID = s.guard(a.Plan)
	}
	if call.Guard != nil {
		home.Row = call.Guard.Key.Row()
		call.Guard.Expires = call.Now + receipt.ShortestLife
	} else {
		first := slices.IndexFunc(call.Items, func(it counter.Item) bool { return it.Policy.Durable })
		home.Row, home.ID = call.Items[first].Row(), s.newID()
	}
	a.listing = counter.Listing{Home: home, Due: s.due()}
	call.Listing = &a.listing
}

// isSilence looks at the error of a plan's call. It reports true, and clears it, if Redis was out of reach. It makes
// any other the plan's own error.
func isSilence(p *limiter.Plan) bool {
	switch err := p.Call.Err; {
	case errors.Is(err, counter.ErrOverloaded):
		p.Err = limiter.ErrOverloaded
		return false
	case !errors.Is(err, counter.ErrUnavailable):
		p.Err = err
		return false
	}
	forgetOutcomes(&p.Call)
	return true
}

func forgetOutcomes(call *counter.Call) {
	call.Err, call.Conflict, call.Found = nil, false, ""
	for i := range call.Items {
		call.Items[i].Outcome = counter.Outcome{}
	}
}

// hearRedis notes what Redis said to an attempt, or fails the attempt.
func (s *Stores) hearRedis(ctx context.Context, a *attempt) {
	switch {
	case errors.Is(a.Call.Err, counter.ErrVoided):
		a.redis = spent
	case a.Call.Err != nil:
		if isSilence(a.Plan) {
			a.redis = silent
			a.localCharges = s.fallBack(ctx, a.Plan, s.isVolatile)
		}
	case a.Call.Conflict:
		a.redis = knowsID
		a.earlier, a.Err = receipt.Parse(a.Call.Found)
	case a.Call.Allowed():
		a.redis = allows
	default:
		a.redis = refuses
	}
}
