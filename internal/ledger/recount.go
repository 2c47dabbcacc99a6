package ledger

import (
	"context"
	"fmt"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	// shortHistory is the most charges of one counter that a shared transaction recounts, and recountBudget is about
	// how many it recounts in all.
	shortHistory  = 1000
	recountBudget = 5000

	day = 24 * 60 * 60 * 1000
)

// recount rebuilds an item's row from its charges, in the item's shape. That is needed only after a change of policy
// or an import. If it would hold up the transaction's other entries, it gives the entry an error instead.
func (t *Transaction) recount(ctx context.Context, e *Entry, it *counter.Item) error {
	r := t.row(idOf(it))
	switch {
	case t.ledger.recounts.has(r.CounterID):
		e.Call.Err = ErrRecounting
		return nil
	case t.recounted >= recountBudget:
		e.Call.Err = ErrDeferred
		return nil
	}
	since := earliestThatCounts(it.Policy, e.Call.Now)
	var charges []store.Charge
	err := bounded(ctx, func(ctx context.Context) (err error) {
		charges, err = t.books.History(ctx, r.CounterID, since, shortHistory+1)
		return err
	})
	if err != nil {
		return err
	}
	t.recounted += len(charges)
	if len(charges) > shortHistory {
		t.ledger.recountApart(it.Policy, it.Key, since)
		e.Call.Err = ErrRecounting
		return nil
	}
	state, err := stateAfter(t.scratch, it.Policy, it.Key, charges)
	if err != nil {
		return err
	}
	state.Era = r.Era
	r.set(it.Policy.Shape, state)
	return nil
}

// earliestThatCounts returns an instant before which no charge has any bearing on how a counter stands now.
func earliestThatCounts(p *policy.Policy, now int64) int64 {
	if p.Algorithm == policy.Fixed || p.Bucket() { // where these stand depends on all that went before
		return -policy.Forever
	}
	return now - 2*p.Per - day
}

// stateAfter returns the state that some charges leave under a policy.
func stateAfter(
	scratch *counter.Scratch, p *policy.Policy, key policy.Key, charges []store.Charge,
) (counter.State, error) {
	calls := make([]*counter.Call, len(charges))
	for i := range charges {
		calls[i] = chargeAgain(p, key, &charges[i])
	}
	scratch.Reset()
	scratch.Run(calls)
	for _, call := range calls {
		if call.Err != nil {
			return counter.State{}, fmt.Errorf("recounting a counter of policy %s: %w", p.Name, call.Err)
		}
	}
	return scratch.Get((&counter.Item{Policy: p, Key: key}).Name()), nil
}

// chargeAgain returns the call that makes a past charge under a policy, at the charge's own time and cap.
func chargeAgain(p *policy.Policy, key policy.Key, c *store.Charge) *counter.Call {
	it := counter.Item{
		Policy: p, Key: key, Verb: counter.Force, Limit: c.Cap, Burst: c.Burst,
		Amount: c.Net, Member: c.Member, WindowEnd: windowEnd(p, c),
	}
	call := &counter.Call{Now: c.At}
	// The old cap was for another period, so it is no rate for this bucket, and might run up a debt of years that the
	// caller never had. The charge therefore takes only what the bucket holds.
	if p.Bucket() && c.Shape != p.Shape && c.Cap != policy.Unlimited {
		it.Verb, it.Partial = counter.Take, true
		it.Limit, it.Burst = max(c.Cap, p.Spec.Limit), max(c.Burst, p.Spec.Burst)
		if p.Algorithm == policy.LeakyBucket || p.Warmup > 0 {
			call.MaxWait = p.Per
		}
	}
	call.Items = []counter.Item{it}
	return call
}

// windowEnd returns the end of the window that a charge would open under a policy.
func windowEnd(p *policy.Policy, c *store.Charge) int64 {
	if c.Shape == p.Shape && c.Ends > c.At {
		return c.Ends
	}
	if p.Spec.TimezoneFrom != "" {
		attrs, _ := request.ParseAttrs([]byte(c.Attrs)) // without them, the zone is UTC
		in := policy.Input{Action: c.Action, Subject: c.Subject, Cost: c.Cost, Now: c.At, Attrs: attrs}
		var terms policy.Terms
		if applies, _ := p.Evaluate(&in, &terms); applies {
			return terms.WindowEnd
		}
	}
	return p.WindowEnd(c.At)
}
