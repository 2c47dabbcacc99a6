package durable

import (
	"cmp"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/receipt"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// guardOf returns the guard under which the ledger keeps a receipt, with the outcomes that the ledger reaches.
func guardOf(key counter.ReceiptKey, r *receipt.Receipt) *counter.Guard {
	bare := r.Receipt
	bare.Outcomes = nil
	return &counter.Guard{Key: key, Value: bare.String()}
}

// itemsOf returns the items of a receipt's call, and reports whether today's policies still count all its durable
// charges in the same shape. An item whose policy has gone or changed shape has only as much of it as the receipt
// keeps.
func (s *Stores) itemsOf(r *receipt.Receipt) (items []counter.Item, areCurrent bool) {
	areCurrent = true
	for i := range r.Charges {
		it, isCurrent := s.itemOf(&r.Charges[i], r.Outcomes[i])
		items = append(items, it)
		areCurrent = areCurrent && (isCurrent || !it.Policy.Durable)
	}
	return items, areCurrent
}

func (s *Stores) itemOf(c *receipt.Charge, outcome counter.Outcome) (it counter.Item, isCurrent bool) {
	p := s.config.Catalog.Policies().OfSeries(c.Stamp.Series)
	if p == nil || p.Shape != c.Stamp.Shape || p.Durable != c.Durable {
		return c.Item(c.PolicyThen(), outcome), false
	}
	if p.Stamp != c.Stamp { // the charge belongs to the version that made it
		p = new(*p)
		p.Stamp, p.Mode = c.Stamp, c.PolicyThen().Mode
	}
	it = c.Item(p, outcome)
	it.Tracked = true
	return it, true
}

func originOf(r *wire.Request) store.Origin {
	return store.Origin{
		Op: string(cmp.Or(r.Op, wire.OpConsume)), Action: r.Action, Subject: r.Subject,
		RequestID: r.ID, Cost: request.CostOf(r), Attrs: request.FormatAttrs(r.Attrs),
	}
}
