package limiter

import (
	"context"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/receipt"
	"github.com/freqcap/freqcap/internal/request"
)

// Counts is where the counters are kept. It is all that the limiter knows of the stores.
//
// Each method leaves its results in its arguments, and returns by the deadline even if a store hangs. Once it has
// begun, the end of ctx does not stop it, as a call that was cut off halfway would stay charged.
type Counts interface {
	// Decide runs consumes, peeks and records, in order.
	Decide(ctx context.Context, deadline time.Time, plans []*Plan)
	// Strike runs calls on the counters of strikes. One that cannot reach Redis is counted in this replica's memory.
	Strike(ctx context.Context, deadline time.Time, calls []*counter.Call)
	// FindReceipts gives each settle and refund its Receipt and its ID, or an error.
	FindReceipts(ctx context.Context, deadline time.Time, adjustments []*Adjustment)
	// Adjust makes settles, refunds and resets, in order, and leaves the counters as they then stand in their outcomes.
	Adjust(ctx context.Context, deadline time.Time, adjustments []*Adjustment)
	// Import stores past charges at their own time, and returns how many were not stored before.
	Import(ctx context.Context, imports []Import) (added int64, err error)
}

var (
	// ErrOverloaded is the error of a request that was turned away, and charged nothing.
	ErrOverloaded = fault.Unavailable.Errorf("freqcap is overloaded, and charged nothing; try again shortly")
	// ErrOutdated is the error of a plan that was made under a policy that has changed since. Nothing was charged.
	ErrOutdated = fault.Unavailable.Errorf("a policy has just changed, and nothing was charged; try again")
	// ErrRaced is the error of an adjustment whose receipt changed after it was found. Nothing was done.
	ErrRaced = fault.Conflict.Errorf("other calls keep changing this id; try again")
)

// Plan is one request's counters, and what came of them.
type Plan struct {
	Event *request.Event
	// Call has an item for each counter, in the order of their policies. Counts sets the outcomes that stand or, if
	// the request's id is known, Conflict and the receipt that was Found.
	Call counter.Call
	// Bans holds, at the index of each item whose key is banned, the end of the ban. It may be shorter than the items.
	Bans []int64
	// Named is true if any policy names the action.
	Named bool
	// MayStrike is true if a refusal could count towards a ban, and must therefore be checked before it is given.
	MayStrike bool

	Result
}

// Result is what Counts says of a plan, beside the outcomes.
type Result struct {
	// Err is why no answer could be reached.
	Err error
	// Degraded is true if a store was out of reach, and the answer is weaker for it.
	Degraded bool
	// Denied is the policy whose on_error refused the request, if any did.
	Denied *policy.Policy
	// Doubtful is true for a refusal by Redis that the ledger does not bear out. It is no strike.
	Doubtful bool
	// Completed is true if the request repeats an id whose first call was cut off, and has finished that call.
	Completed bool
}

// Allowed reports whether the counters and on_error let the request through. A ban may still not.
func (p *Plan) Allowed() bool { return p.Call.Allowed() && p.Denied == nil }

// NewReceipt returns the receipt, without outcomes, that the plan's call leaves under this id.
func (p *Plan) NewReceipt(id int64) *receipt.Receipt {
	r := receipt.New(p.Event, p.Call.Items, id)
	r.Unnamed = !p.Named
	for i, until := range p.Bans {
		r.Charges[i].Ban = until
	}
	return r
}

// Adjustment is a change to counters that needs no one's agreement: a settle, a refund or a reset. A look at counters
// is one that changes nothing. The Guard of its call, if any, holds the receipt that is to replace Receipt.
type Adjustment struct {
	*Plan
	// ID tells this call's charges from all others.
	ID int64
	// Receipt is that of the id which a settle or refund names.
	Receipt *receipt.Receipt
	// Targets holds, at the index of each Amend item, the charge that it changes.
	Targets []counter.Target
	// Lookup is what FindReceipts learnt, for Adjust.
	Lookup Lookup
}

// Lookup says where a receipt was looked for.
type Lookup struct {
	// InLedger is true if the receipt is the ledger's, and LedgerHolds is what the ledger has under its id either way.
	InLedger    bool
	LedgerHolds string
	// RedisSilent is true if Redis gave no answer.
	RedisSilent bool
}

// Import is a past event with the durable charges that it made.
type Import struct {
	Event *request.Event
	Items []counter.Item
	// ID is even, and the same whenever this event is imported.
	ID int64
}
