package durable

import (
	"context"
	"sync"

	"github.com/freqcap/freqcap/internal/counter"
)

// maxCommitted bounds the charges that wait to be unlisted. Any more are left to a sweep.
const maxCommitted = 100_000

// committedCalls are calls that the ledger has committed as Redis charged them, and that Redis still lists as pending.
// Nothing is lost with them: a sweep finds each one stored, and unlists it.
type committedCalls struct {
	mu    sync.Mutex
	calls counter.Unlisting
	// added wakes keepUnlisting.
	added chan struct{}
}

// noteCommitted gives the confirmed attempts the ledger's answer, and has their charges unlisted behind it.
func (s *Stores) noteCommitted(attempts []*attempt) {
	var calls counter.Unlisting
	for _, a := range attempts {
		if a.verdict == confirmed {
			calls.Add(&a.Call)
			s.takeLedgersAnswer(a)
		}
	}
	if calls.Len() == 0 {
		return
	}
	c := &s.committed
	c.mu.Lock()
	if c.calls.Len() < maxCommitted {
		c.calls.Join(&calls)
	}
	c.mu.Unlock()
	select {
	case c.added <- struct{}{}:
	default:
	}
}

// keepUnlisting unlists committed calls until ctx ends. It pauses first, so that many share a command.
func (s *Stores) keepUnlisting(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.committed.added:
			_ = s.pause(ctx)
			s.unlistCommitted(context.WithoutCancel(ctx))
		}
	}
}

func (s *Stores) unlistCommitted(ctx context.Context) { s.runInRedis(ctx, s.takeCommitted()) }

// takeCommitted returns the steps that unlist the committed calls, and forgets those calls.
func (s *Stores) takeCommitted() []*counter.Call {
	c := &s.committed
	c.mu.Lock()
	calls := c.calls
	c.calls = counter.Unlisting{}
	c.mu.Unlock()
	return calls.Steps(s.redis.Clustered())
}
