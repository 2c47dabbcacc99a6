// Package receipt says what is kept of an allowed call, so that it can be repeated, settled, refunded, or stored in
// the ledger later. It does no I/O.
package receipt

import (
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// ShortestLife is the least time, in milliseconds, for which an id is remembered. It is also how long Redis keeps its
// copy of a receipt that the ledger has.
const ShortestLife = 10 * 60 * 1000

// Receipt is what is kept of an allowed call.
type Receipt struct {
	counter.Receipt
	Details
	// Text is the stored form, if it was read.
	Text string
}

// Details is the part of a receipt that the counting script does not read.
type Details struct {
	At, Cost int64
	Attrs    string
	// Unnamed is true if no policy named the action.
	Partial, Unnamed bool
	// Charges has an element for each of the receipt's outcomes.
	Charges []Charge

	// Amended is true once a settle or refund has replaced the charges and outcomes. First and
	// FirstOutcomes then hold those that made the first answer.
	Amended       bool
	First         []Charge
	FirstOutcomes []counter.Outcome
	// Settled is true after a settle, which left SettledAttrs: Attrs, with any that it sent.
	Settled      bool
	SettledAttrs string
}

// Charge is one item of a call, as much of it as a repeat, settle or refund needs.
type Charge struct {
	Policy                           string
	Stamp                            policy.Stamp
	Key                              policy.Key
	Limit                            policy.Amount
	Shard, Shards, Member            int64
	Capacity, Per, Window, Ban       int64
	Durable, Shadow, Partial, Forced bool
	// Held was charged before the call that wrote the outcome.
	Held int64
	// At and ID name the charge in the ledger, where they are not those of the receipt's call.
	At, ID int64
	// Gone marks a charge that a settle moved to another counter.
	Gone bool
}

// KeyOf returns the key under which a request's receipt is kept.
func KeyOf(r *wire.Request) counter.ReceiptKey {
	return counter.ReceiptKey{Action: r.Action, Subject: r.Subject, ID: r.ID}
}

// New returns the receipt, without outcomes, of the call with this id that charges these items.
func New(e *request.Event, items []counter.Item, id int64) *Receipt {
	r := &Receipt{Details: Details{
		At: e.At, Cost: request.CostOf(&e.Request), Attrs: request.FormatAttrs(e.Attrs),
		Partial: e.Partial && e.Op != wire.OpRecord, Charges: make([]Charge, len(items)),
	}}
	life := int64(ShortestLife)
	for i := range items {
		r.Charges[i] = ChargeOf(&items[i])
		life = max(life, items[i].Policy.Per)
	}
	ends := min(e.At+life, policy.Forever)
	r.Receipt = counter.Receipt{Binding: ends, Ends: ends, Nonce: id}
	return r
}

// ChargeOf returns what a receipt keeps of an item.
func ChargeOf(it *counter.Item) Charge {
	p := it.Policy
	c := Charge{
		Policy: p.Name, Stamp: p.Stamp, Key: it.Key, Shard: it.Shard, Member: it.Member,
		Limit: it.Limit, Capacity: it.Capacity(), Per: p.Per, Window: it.WindowEnd,
		Durable: p.Durable, Shadow: it.Shadow(), Partial: it.Partial, Forced: it.Verb == counter.Force,
	}
	if it.Shard > 0 {
		c.Shards = p.Shards
	}
	return c
}

// Item returns the item that made the charge, under a policy that must have the charge's shape.
func (c *Charge) Item(p *policy.Policy, outcome counter.Outcome) counter.Item {
	it := counter.Item{
		Policy: p, Key: c.Key, Shard: c.Shard, Member: c.Member, Limit: c.Limit, WindowEnd: c.Window,
		Partial: c.Partial, Amount: outcome.Charged, Outcome: outcome,
	}
	if c.Capacity != int64(c.Limit) {
		it.Burst = c.Capacity
	}
	if c.Forced {
		it.Verb = counter.Force
	}
	return it
}

// PolicyThen returns as much of the charge's policy as the receipt keeps. That is enough to name the charge and to
// describe its outcome, and not enough to count with.
func (c *Charge) PolicyThen() *policy.Policy {
	p := &policy.Policy{Name: c.Policy, Stamp: c.Stamp, Per: c.Per, Shards: c.Shards, Durable: c.Durable}
	if c.Shadow {
		p.Mode = policy.Shadow
	}
	return p
}

// IsOf reports whether the charge was made to the item's counter, for the same distinct value.
func (c *Charge) IsOf(it *counter.Item) bool {
	return c.Stamp.Series == it.Policy.Series && c.Key == it.Key && c.Member == it.Member
}

// Matches reports whether a request asks what the receipt's call did.
func (r *Receipt) Matches(e *request.Event) bool {
	return r.Cost == request.CostOf(&e.Request) && r.Attrs == request.FormatAttrs(e.Attrs)
}

// IsDurable reports whether the call met a durable policy, so that the ledger's receipt is the one that counts.
func (r *Receipt) IsDurable() bool {
	return slices.ContainsFunc(r.Charges, func(c Charge) bool { return c.Durable })
}

// WouldRefuse reports whether a shadow policy would have refused the receipt's call.
func (r *Receipt) WouldRefuse(name string) bool {
	for i := range r.Charges {
		c := &r.Charges[i]
		if c.Policy == name && !c.Forced && (c.Ban != 0 || r.Outcomes[i].Retry != 0) {
			return true
		}
	}
	return false
}

// Original returns the charges and outcomes of the receipt's call, before any settle or refund.
func (r *Receipt) Original() ([]Charge, []counter.Outcome) {
	if r.Amended {
		return r.First, r.FirstOutcomes
	}
	return r.Charges, r.Outcomes
}
