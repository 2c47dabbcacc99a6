package replay

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/durable"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
)

// Engine makes a limiter for these policies, with empty counters, that reads the time from clock.
type Engine func(specs []policy.Spec, clock func() time.Time) (*limiter.Limiter, error)

// InMemory is the Engine that needs no store.
func InMemory(specs []policy.Spec, clock func() time.Time) (*limiter.Limiter, error) {
	policies, err := catalog.Of(specs)
	if err != nil {
		return nil, err
	}
	// No store can hang here, so a busy machine must not make an answer degraded.
	counts := durable.InMemory(policies, counter.NewMemory())
	return limiter.New(limiter.Config{Catalog: policies, Counts: counts, Clock: clock, Deadline: time.Hour}), nil
}

// Run plays the test on a limiter of its own. It stops at the first wrong answer, as the later ones
// depend on it, with an error that gives the file and line, what was expected and what came.
func (t *Test) Run(ctx context.Context, engine Engine) error {
	var now atomic.Int64
	now.Store(t.steps[0].at)
	l, err := engine(t.Policies, func() time.Time { return time.UnixMilli(now.Load()) })
	if err != nil {
		return err
	}
	for i := range t.steps {
		s := &t.steps[i]
		now.Store(s.at)
		for call := range s.repeat {
			request := s.request
			decision, err := l.Decide(ctx, &request)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if wrong := s.expect.mismatch(&decision, err); wrong != "" {
				when := "at " + timestamp(s.at)
				if s.repeat > 1 {
					when += fmt.Sprintf(", call %d of %d", call+1, s.repeat)
				}
				return fmt.Errorf("%s:%d: %s: %s", t.File, s.line, when, wrong)
			}
		}
	}
	return nil
}
