package admin

import (
	"context"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/replay"
	"github.com/freqcap/freqcap/wire"
)

// MaxTries bounds how often a Trial sends its request.
const MaxTries = 1000

// Trial is one request, sent Times times from now on, with Apart milliseconds between them.
type Trial struct {
	Request wire.Request
	Times   int
	Apart   int64
}

// Tried is the answer to one request of a Trial.
type Tried struct {
	At       wire.Time
	Decision wire.Decision
}

// Try runs a trial against a draft alone, as if enforced and from empty counters. It touches no store, and needs a viewer.
func (a *Admin) Try(ctx context.Context, caller *catalog.Caller, draft policy.Spec, t Trial) ([]Tried, error) {
	if err := require(caller, catalog.RoleViewer); err != nil {
		return nil, err
	}
	now := a.now()
	switch {
	case t.Times < 1 || t.Times > MaxTries:
		return nil, fault.Invalid.Errorf("a request can be tried from 1 to %d times", MaxTries)
	case t.Apart < 0 || t.Apart > (policy.Forever-now)/MaxTries:
		return nil, fault.Invalid.Errorf("the tries are too far apart")
	}
	draft.Mode = policy.Enforce
	engine, err := replay.InMemory([]policy.Spec{draft}, func() time.Time { return time.UnixMilli(now) })
	if err != nil {
		return nil, err
	}
	tried := make([]Tried, t.Times)
	for i := range tried {
		tried[i].At = wire.UnixMilli(now)
		if tried[i].Decision, err = engine.Decide(ctx, new(t.Request)); err != nil {
			return nil, err
		}
		now += t.Apart
	}
	return tried, nil
}
