package ledger

import (
	"context"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
)

const day = 24 * 60 * 60 * 1000

// recount rebuilds the item's row from its charges, unless it was counted under the item's shape.
// Two replicas on different versions of a policy thus each see every charge, in their own terms.
func (t *transaction) recount(ctx context.Context, it *counter.Item, now int64) error {
	r, p := t.row(idOf(it)), it.Policy
	if r.Shape == p.Shape || r.Shape == 0 {
		return nil
	}
	if err := t.flush(ctx, idOf(it)); err != nil {
		return err
	}
	// Where a fixed window or a bucket stands depends on all that went before.
	since := -policy.Forever
	if p.Algorithm == policy.Calendar || p.Algorithm == policy.Sliding || p.Algorithm == policy.Concurrency {
		since = now - 2*p.Per - day
	}
	charges, err := t.books.Standing(ctx, r.CounterID, since)
	if err != nil {
		return err
	}
	calls := make([]*counter.Call, len(charges))
	for i := range charges {
		c := &charges[i]
		calls[i] = &counter.Call{Now: c.At, Items: []counter.Item{{Policy: p, Key: it.Key, Verb: counter.Force,
			Limit: it.Limit, Burst: it.Burst, Amount: c.Net, Member: c.Member, WindowEnd: windowEnd(p, c)}}}
	}
	t.scratch.Reset()
	t.scratch.Run(calls)
	for _, call := range calls {
		if call.Err != nil {
			return call.Err
		}
	}
	state := t.scratch.Get(it.Name())
	state.Era = r.Era
	r.set(p.Shape, state)
	return nil
}

// windowEnd returns the end of the window that a charge would open under a policy.
func windowEnd(p *policy.Policy, c *store.Charge) int64 {
	if c.Shape == p.Shape && c.Ends > c.At {
		return c.Ends
	}
	if p.Spec.TimezoneFrom != "" {
		attrs, _ := request.ParseAttrs([]byte(c.Attrs)) // without them, the zone is UTC
		var terms policy.Terms
		if applies, _ := p.Evaluate(&policy.Input{Action: c.Action, Subject: c.Subject, Cost: c.Cost, Now: c.At, Attrs: attrs}, &terms); applies {
			return terms.WindowEnd
		}
	}
	return p.WindowEnd(c.At)
}
