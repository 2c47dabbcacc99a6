package limiter

import (
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

// findReceipts gives each settle and refund the receipt of its id, or fails it.
func (l *Limiter) findReceipts(g group) {
	var (
		finders []*adjustment
		calls   []*counter.Call
	)
	for j := range g.live {
		if e := j.event; e.Op != wire.OpReset {
			j.call = counter.Call{Now: e.At, Dry: true, Guard: &counter.Guard{Key: receiptKey(&e.Request), Expect: counter.ExpectNothing}}
			finders, calls = append(finders, j), append(calls, &j.call)
		}
	}
	if len(calls) == 0 {
		return
	}
	l.config.Runner.Run(calls)
	var (
		askers  []*adjustment
		entries []*ledger.Entry
	)
	for _, j := range finders {
		if j.alone = isOutage(j.call.Err); !j.alone && j.call.Err != nil {
			j.answer.Err = j.call.Err
			continue
		}
		j.receipt, j.answer.Err = liveReceipt(j.call.Found, j.call.Now)
		if j.live() && l.config.Ledger != nil && (j.receipt == nil || j.receipt.isDurable() || l.hasPolicy(j, true)) {
			askers, entries = append(askers, j), append(entries, &ledger.Entry{Call: counter.Call{Now: j.call.Now, Dry: true, Guard: j.call.Guard}})
		}
	}
	if len(entries) > 0 {
		err := l.config.Ledger.Confirm(g.deadline, entries)
		for i, j := range askers {
			if err == nil {
				j.ledgerHolds = entries[i].Call.Found
			} else if j.receipt != nil && j.receipt.isDurable() || j.receipt == nil && l.hasPolicy(j, true) {
				j.answer.Err = err
			}
		}
	}
	for _, j := range finders {
		if j.live() {
			j.answer.Err = l.chooseReceipt(j)
		}
	}
}

// chooseReceipt puts the ledger's receipt in the place of Redis's, and sets j.inLedger, if that is the one that counts.
func (l *Limiter) chooseReceipt(j *adjustment) error {
	r := j.receipt
	switch stored, err := liveReceipt(j.ledgerHolds, j.event.At); {
	case err != nil:
		return err
	case stored != nil && (r == nil || stored.Binding > 0 || r.Binding == 0 || r.Nonce == stored.Nonce):
		j.receipt, j.inLedger = stored, true
		return nil
	case r != nil:
		r.unconfirmed = l.config.Ledger != nil
		return nil
	case j.alone && (l.hasPolicy(j, false) || !l.hasPolicy(j, true)):
		return errNoRedis
	}
	return fault.NotFound.Errorf("no allowed call with id %q is remembered for this action and subject", j.event.ID)
}

// hasPolicy reports whether the request's action has a policy that is durable, or one that is not.
func (l *Limiter) hasPolicy(j *adjustment, durable bool) bool {
	return slices.ContainsFunc(l.config.Catalog.Policies().ForAction(j.event.Action), func(p *policy.Policy) bool { return p.Durable == durable })
}

func (r *receipt) isDurable() bool {
	return slices.ContainsFunc(r.Charges, func(c charge) bool { return c.Durable })
}

// liveReceipt returns nil if there is no receipt, or its id is forgotten by now.
func liveReceipt(text string, now int64) (r *receipt, err error) {
	if text != "" {
		r, err = readReceipt(text)
	}
	if r == nil || r.Ends <= now {
		return nil, err
	}
	return r, nil
}
