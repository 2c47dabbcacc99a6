package limiter

import (
	"errors"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// shortestID is the least time for which an id is remembered. It is also how long Redis keeps its
// copy of a receipt that the ledger has.
const shortestID = 10 * 60 * 1000

// receipt is what is kept of an allowed call that had an id.
type receipt struct {
	counter.Receipt
	note
	// text is the stored form, if it was read.
	text string
	// unconfirmed is true if it was read from Redis, and the ledger does not hold its durable charges.
	unconfirmed bool
}

func chargeOf(it *counter.Item) charge {
	p := it.Policy
	c := charge{Policy: p.Name, Stamp: p.Stamp, Key: it.Key, Shard: it.Shard, Member: it.Member, Limit: it.Limit, Capacity: it.Capacity(),
		Per: p.Per, Window: it.WindowEnd, Durable: p.Durable, Shadow: it.Shadow(), Partial: it.Partial, Forced: it.Verb == counter.Force}
	if it.Shard > 0 {
		c.Shards = p.Shards
	}
	return c
}

func (c *charge) isOf(it *counter.Item) bool {
	return c.Stamp.Series == it.Policy.Series && c.Key == it.Key && c.Member == it.Member
}

func receiptKey(r *wire.Request) counter.ReceiptKey {
	return counter.ReceiptKey{Action: r.Action, Subject: r.Subject, ID: r.ID}
}

// guard returns the guard that makes a consume or record happen once.
func (l *Limiter) guard(a *attempt) *counter.Guard {
	g := &counter.Guard{Key: receiptKey(&a.event.Request)}
	if !a.call.Dry {
		r := a.receipt(a.id)
		if g.Value, g.Expires = r.String(), r.Ends; a.durable {
			g.Expires = a.call.Now + shortestID
		}
	}
	return g
}

// receipt returns the call's receipt, without outcomes.
func (a *attempt) receipt(nonce int64) *receipt {
	e, life := a.event, int64(shortestID)
	r := &receipt{note: note{At: e.At, Cost: request.CostOf(&e.Request), Attrs: request.FormatAttrs(e.Attrs),
		Partial: e.Partial && e.Op != wire.OpRecord, Unnamed: !a.named}}
	for i := range a.call.Items {
		c := chargeOf(&a.call.Items[i])
		c.Ban = a.banOn(i)
		r.Charges, life = append(r.Charges, c), max(life, c.Per)
	}
	ends := min(e.At+life, policy.Forever)
	r.Receipt = counter.Receipt{Binding: ends, Ends: ends, Nonce: nonce}
	return r
}

// String returns the stored form.
func (r *receipt) String() string {
	c := coder{written: make([]byte, 0, 128)}
	r.code(&c)
	r.Note = string(c.written)
	return r.Receipt.String()
}

func readReceipt(text string) (*receipt, error) {
	stored, err := counter.ParseReceipt(text)
	if err != nil {
		return nil, err
	}
	r := &receipt{Receipt: *stored, text: text}
	if r.Note == "" {
		return r, nil
	}
	c := coder{unread: r.Note}
	if r.code(&c); c.damaged || len(r.Outcomes) < len(r.Charges) || len(r.FirstOutcomes) < len(r.First) {
		return nil, errors.New("the stored record of this id is damaged")
	}
	return r, nil
}

func nonceOf(text string) int64 {
	if r, err := counter.ParseReceipt(text); err == nil {
		return r.Nonce
	}
	return 0
}

func (r *receipt) matches(e *request.Event) bool {
	return r.Cost == request.CostOf(&e.Request) && r.Attrs == request.FormatAttrs(e.Attrs)
}

// outcomeOf returns what became of an item in the receipt's call.
func (r *receipt) outcomeOf(it *counter.Item) counter.Outcome {
	for i := range r.Charges {
		if r.Charges[i].isOf(it) {
			return r.Outcomes[i]
		}
	}
	return counter.Outcome{Ends: unknown, Charged: it.Amount}
}

// wouldRefuse reports whether a shadow policy would have refused the receipt's call.
func (r *receipt) wouldRefuse(name string) bool {
	for i := range r.Charges {
		if c := &r.Charges[i]; c.Policy == name && !c.Forced && (c.Ban != 0 || r.Outcomes[i].Retry != 0) {
			return true
		}
	}
	return false
}

// repeat answers a request whose id was seen as that was answered.
func (a *attempt) repeat() error {
	r, err := readReceipt(a.call.Found)
	if err != nil {
		return err
	}
	if !r.matches(a.event) {
		return fault.Conflict.Errorf("id %q was already used for this action and subject with another cost or other attrs", a.event.ID)
	}
	*a.answer = Answer{Decision: r.answer(), Repeat: true}
	return nil
}

// first returns the charges and outcomes of the receipt's call, before any settle or refund.
func (r *receipt) first() ([]charge, []counter.Outcome) {
	if r.Amended {
		return r.First, r.FirstOutcomes
	}
	return r.Charges, r.Outcomes
}

// answer returns the decision that the receipt's call was given.
func (r *receipt) answer() wire.Decision {
	charges, outcomes := r.first()
	a := &attempt{event: &request.Event{Request: wire.Request{Cost: &r.Cost, Partial: r.Partial}}, answer: &Answer{}, named: !r.Unnamed}
	a.call.Now = r.At
	var p *policy.Policy
	for i, c := range charges {
		if p == nil || p.Name != c.Policy {
			if p = (&policy.Policy{Name: c.Policy, Stamp: c.Stamp, Per: c.Per, Shards: c.Shards}); c.Shadow {
				p.Mode = policy.Shadow
			}
		}
		it := counter.Item{Policy: p, Key: c.Key, Shard: c.Shard, Limit: c.Limit, Burst: c.Capacity, WindowEnd: c.Window, Partial: c.Partial, Outcome: outcomes[i]}
		if c.Forced {
			it.Verb = counter.Force
		}
		a.call.Items = append(a.call.Items, it)
		a.ban(i, c.Ban)
	}
	a.describe()
	return a.answer.Decision
}
