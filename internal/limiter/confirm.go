package limiter

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// confirm takes the requests that touch a durable policy to the ledger, whose answer stands.
func (l *Limiter) confirm(deadline time.Time, round []*attempt) {
	var entries []*ledger.Entry
	for _, a := range round {
		if a.durable && a.live() && l.needsLedger(a) {
			a.entry = a.newEntry()
			entries = append(entries, a.entry)
		}
	}
	var err error
	if len(entries) > 0 {
		err = l.config.Ledger.Confirm(deadline, entries)
	}
	for _, a := range round {
		switch {
		case a.entry == nil && a.alone && a.durable:
			a.blind(l.isDurable)
		case a.entry == nil:
		case err == nil && a.entry.Call.Err == nil:
			l.acceptLedger(a)
		case err == nil:
			a.answer.Err = a.entry.Call.Err
		case errors.Is(err, ledger.ErrOverloaded) && a.enforcesDurable():
			l.turnAway(a, err)
		case fault.KindOf(err) == fault.Unavailable:
			l.withoutLedger(a)
		default:
			a.answer.Err = err
		}
	}
	reopen(round)
}

// reopen gives another round to requests that Redis refused over an earlier one's charge, which the ledger then refused.
func reopen(round []*attempt) {
	var overturned map[counterID]bool
	for _, a := range round {
		switch {
		case !a.live() || a.allowed():
		case a.charged != nil && a.entry != nil:
			overturned = a.addTo(overturned, func(*policy.Policy) bool { return true })
		case len(overturned) > 0 && !a.alone && !a.call.Conflict && a.overlaps(overturned):
			a.again = true
		}
	}
}

// needsLedger reports whether Redis's answer is not the last word. A refusal mostly is, and is only
// checked behind the answer. But one with an id may be the repeat of an allowed call, and one that
// counts towards a ban must be right.
func (l *Limiter) needsLedger(a *attempt) bool {
	if a.call.Guard != nil || a.allowed() && (!a.call.Dry || a.event.Op == wire.OpPeek) || a.alone && a.denied == nil {
		return true
	}
	needed := false
	for i := range a.call.Items {
		if it := &a.call.Items[i]; it.Outcome.Retry != 0 && l.isDurable(it) {
			needed = needed || a.mayStrike && it.Policy.Ladder != nil
			l.config.Ledger.Suspect(it, a.call.Now)
		}
	}
	return needed
}

// newEntry returns a copy of the call for the ledger, which only reads unless the request may pass.
func (a *attempt) newEntry() *ledger.Entry {
	e := a.copyForLedger()
	e.Call.Dry = a.call.Dry || !a.allowed()
	if !a.call.Conflict {
		for i := range e.Call.Items {
			it := &e.Call.Items[i]
			if it.Partial && a.allowed() && !a.alone {
				it.Amount = a.call.Granted(it.Amount)
			}
			if a.alone {
				it.Outcome.Stamp = 0 // a refund must not take a local charge from Redis
			}
		}
		return e
	}
	// Redis has seen the id. If the ledger has not, that call is still on its way or has died; this
	// one then completes it, under its name.
	if earlier, err := readReceipt(a.call.Found); err == nil && earlier.matches(a.event) {
		a.adopted, e.Call.Dry, e.ID = true, a.call.Dry, earlier.Nonce
		for i := range e.Call.Items {
			e.Call.Items[i].Outcome = earlier.outcomeOf(&e.Call.Items[i])
		}
		guard := *a.call.Guard
		guard.Value = a.receipt(earlier.Nonce).String()
		e.Call.Guard = &guard
	}
	return e
}

func (a *attempt) copyForLedger() *ledger.Entry {
	r := &a.event.Request
	e := &ledger.Entry{Call: a.call, ID: a.id, Origin: originOf(r)}
	e.Call.Items = slices.Clone(a.call.Items)
	return e
}

func originOf(r *wire.Request) store.Origin {
	return store.Origin{Op: string(cmp.Or(r.Op, wire.OpConsume)), Action: r.Action, Subject: r.Subject,
		RequestID: r.ID, Cost: request.CostOf(r), Attrs: request.FormatAttrs(r.Attrs)}
}

// acceptLedger makes the ledger's answer the request's, and plans the repair of Redis where it differs.
func (l *Limiter) acceptLedger(a *attempt) {
	first, final := &a.call, &a.entry.Call
	if a.denied != nil && !final.Conflict {
		first.Merge(final.Part(l.isDurable), l.isDurable)
		return
	}
	a.denied = nil
	// Redis refused, or has the id in use, and the ledger sees no reason why.
	wronged := !a.alone && !a.adopted && !final.Conflict && (first.Conflict || !first.Allowed() && final.Allowed())
	completed := final.Conflict && nonceOf(final.Found) == a.id
	for i := range first.Items {
		it, truth := &first.Items[i], final.Items[i].Outcome
		switch {
		case l.isVolatile(it):
			if a.charged != nil && !completed {
				l.undo(a, i, it.Outcome.Charged-truth.Charged)
			}
		case a.alone, a.entry.States == nil:
		case a.charged != nil && (final.Conflict || differ(it.Outcome, truth)),
			a.adopted && !final.Conflict && !final.Dry,
			!final.Conflict && it.Outcome.Retry != 0 && differ(it.Outcome, truth):
			a.overwrite(i, a.entry.States[i])
		}
	}
	if first.Guard != nil && !a.alone && (a.charged != nil && (!final.Allowed() || a.repairs != nil) || wronged && first.Conflict) {
		a.replaceReceipt(final)
	}
	if a.again = wronged; !wronged {
		first.Conflict, first.Found = final.Conflict, final.Found
		for i := range first.Items {
			first.Items[i].Outcome = final.Items[i].Outcome
		}
	}
}

func differ(a, b counter.Outcome) bool {
	return a.Retry != b.Retry || a.Used != b.Used || a.Ends != b.Ends
}

// turnAway fails a request that the ledger has certainly not run, and plans to take back its charges.
func (l *Limiter) turnAway(a *attempt, err error) {
	if a.answer.Err = err; a.charged == nil {
		return
	}
	for i := range a.call.Items {
		if it := &a.call.Items[i]; !a.alone || l.isVolatile(it) {
			l.undo(a, i, it.Outcome.Charged)
		}
	}
	if a.call.Guard != nil && !a.alone {
		a.replaceReceipt(&counter.Call{Err: err})
	}
}

// enforcesDurable reports whether any durable policy of the request is not in shadow.
func (a *attempt) enforcesDurable() bool {
	return slices.ContainsFunc(a.call.Items, func(it counter.Item) bool { return it.Policy.Durable && !it.Shadow() })
}

// withoutLedger answers a durable request while the database is out of reach. Redis's answer stands
// and its charges are owed to the ledger. If Redis is down too, or nothing more can be owed, on_error decides.
func (l *Limiter) withoutLedger(a *attempt) {
	a.degraded = a.degraded || a.enforcesDurable()
	if !a.alone && (a.charged == nil || l.config.Ledger.Owe(a.copyForLedger())) {
		return
	}
	held := slices.Clone(a.call.Items)
	runner := a.charged
	l.fallBack(a, l.isDurable)
	if a.allowed() {
		if a.alone && !a.call.Dry {
			l.config.Ledger.Owe(a.copyForLedger())
		}
		return
	}
	if a.charged = runner; runner == nil {
		return
	}
	for i := range held {
		if !a.alone || l.isVolatile(&held[i]) {
			l.undoItem(a, i, &held[i], held[i].Outcome.Charged)
		}
	}
	if a.call.Guard != nil && !a.alone {
		a.replaceReceipt(&a.call)
	}
}

// blind marks the chosen items as not known to any store.
func (a *attempt) blind(chosen func(*counter.Item) bool) {
	for i := range a.call.Items {
		if it := &a.call.Items[i]; chosen(it) {
			it.Outcome = counter.Outcome{Ends: unknown}
		}
	}
}
