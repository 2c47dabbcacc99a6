package durable

import (
	"errors"

	"github.com/freqcap/freqcap/internal/batcher"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
)

// facts returns what the two stores said to an attempt.
func (a *attempt) facts() facts {
	f := facts{redis: a.redis, ledger: a.ledgerAnswer(), onlyLooks: a.Call.Dry}
	if a.redis == knowsID {
		f.onlyLooks = isPeek(a.Plan)
	}
	switch f.ledger {
	case allows:
		f.sameCharges = a.redis == allows && sameCharges(a.Call.Items, a.task.Call.Items)
		f.completes = a.completes
	case knowsID:
		f.ownReceipt = counter.ReceiptNonce(a.task.Call.Found) == a.listing.Home.ID
	}
	return f
}

func (a *attempt) ledgerAnswer() answer {
	if !a.asksLedger {
		return notAsked
	}
	err := a.task.err()
	switch {
	case errors.Is(err, ledger.ErrOutdated), errors.Is(err, batcher.ErrOverloaded) && enforcesDurable(a.Plan):
		return fails
	case isOutage(err):
		return silent
	case err != nil:
		return fails
	case a.task.Call.Conflict:
		return knowsID
	case a.task.Spent:
		return spent
	case a.task.Call.Allowed():
		return allows
	}
	return refuses
}

// sameCharges reports whether both stores charged the same amounts to the same windows. Their usage may still differ,
// as racing calls can reach them in different orders.
func sameCharges(inRedis, inLedger []counter.Item) bool {
	for i := range inRedis {
		a, b := inRedis[i].Outcome, inLedger[i].Outcome
		if a.Charged != b.Charged || inRedis[i].IsWindow() && a.Stamp != b.Stamp {
			return false
		}
	}
	return true
}
