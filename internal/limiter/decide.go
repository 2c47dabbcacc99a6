package limiter

import (
	"context"
	"errors"
	"slices"
	"time"
)

// maxRetries bounds how often a request goes round again, under a newer policy or to another shard.
const maxRetries = 2

// decide answers planned consumes, peeks and records together.
func (l *Limiter) decide(ctx context.Context, run []*attempt) {
	if len(run) == 0 {
		return
	}
	deadline := l.newDeadline()
	round := run
	for retries := 0; len(round) > 0; retries++ {
		l.count(ctx, deadline, round)
		if retries == maxRetries {
			break
		}
		round = l.nextRound(ctx, deadline, round, retries)
	}
	l.strike(ctx, deadline, run)
	for _, a := range run {
		a.render()
	}
}

// count gives the attempts their outcomes: from memory if a counter is flooded, and otherwise from the stores.
func (l *Limiter) count(ctx context.Context, deadline time.Time, round []*attempt) {
	asked := l.floods.screen(round)
	if len(asked) == 0 {
		return
	}
	plans := asked[0].inline.plans[:0]
	plans = slices.Grow(plans, len(asked))
	for _, a := range asked {
		plans = append(plans, &a.Plan)
	}
	l.config.Counts.Decide(ctx, deadline, plans)
	l.floods.learn(asked)
}

// nextRound returns the attempts that are to be tried again, with new plans.
func (l *Limiter) nextRound(ctx context.Context, deadline time.Time, round []*attempt, retries int) (next []*attempt) {
	mayRetry := func(a *attempt) bool { return a.isOutdated() || a.mayChangeShard() }
	if !slices.ContainsFunc(round, mayRetry) || time.Until(deadline) < l.config.Deadline/2 {
		return nil
	}
	if slices.ContainsFunc(round, (*attempt).isOutdated) {
		l.refreshPolicies(ctx, deadline)
	}
	for _, a := range round {
		switch {
		case a.isOutdated():
			l.plan(a)
		case a.mayChangeShard():
			a.changeShard(retries == 0)
		default:
			continue
		}
		if a.live() {
			next = append(next, a)
		}
	}
	return next
}

// isOutdated reports whether the attempt must be planned again. A survey's probe, which has no action, cannot be.
func (a *attempt) isOutdated() bool {
	return a.Err != nil && errors.Is(a.Err, ErrOutdated) && a.Event.Action != ""
}
