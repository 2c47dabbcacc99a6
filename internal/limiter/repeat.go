package limiter

import (
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/receipt"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// repeat answers a request whose id was seen as that was answered.
func (a *attempt) repeat() error {
	r, err := receipt.Parse(a.Call.Found)
	if err != nil {
		return err
	}
	if !r.Matches(a.Event) {
		return fault.Conflict.Errorf(
			"id %q was already used for this action and subject with another cost or other attrs", a.Event.ID)
	}
	*a.answer = Answer{Decision: firstAnswer(r), Repeat: !a.Completed}
	return nil
}

// firstAnswer returns the decision that the receipt's call was given.
func firstAnswer(r *receipt.Receipt) wire.Decision {
	event := &request.Event{Request: wire.Request{Cost: &r.Cost, Partial: r.Partial}}
	a := &attempt{Plan: Plan{Event: event, Named: !r.Unnamed}, answer: &Answer{}}
	a.Call.Now = r.At
	var p *policy.Policy
	charges, outcomes := r.Original()
	for i := range charges {
		c := &charges[i]
		if p == nil || p.Name != c.Policy {
			p = c.PolicyThen()
		}
		a.Call.Items = append(a.Call.Items, c.Item(p, outcomes[i]))
		a.ban(i, c.Ban)
	}
	a.describe()
	return a.answer.Decision
}
