package durable

import "github.com/freqcap/freqcap/wire"

// ids is how many request ids the callers use. They are numbered from 1, and 0 is none.
const ids = 3

// These two stand in the history beside the calls.
const opAudit, opTwoDays wire.Op = "audit", "two days"

// call is what a caller asks. It charges the subject's counter and, if both, the team's.
type call struct {
	op   wire.Op
	id   int
	both bool
	cost int64
}

type ending int

const (
	done      ending = iota // allowed or carried out, degraded or not
	refused                 // by a limit, degraded or not
	unknownID               // a refund's or settle's 404
	tooEarly                // a 404 or refusal on a Cluster, where the id's consume is under way and may have no receipt yet
	inDoubt                 // it takes effect at any time after it was sent, or never
)

type result struct {
	ending ending
	// used is the subject's usage, which must be the true one if isExact.
	used    int64
	isExact bool
	// wasDenied marks a consume that on_error refused, and wasTurnedAway one that got an error.
	wasDenied, wasTurnedAway bool
	// step is when the answer came.
	step int
	// isExcused is true if other calls or faults may have made Redis too high for a moment.
	isExcused bool
	// stored is what an audit found.
	stored usage
}

// usage is that of the subject's counter and of the team's.
type usage [2]int64

// account is the truth.
type account struct {
	anonymous usage
	calls     [ids + 1]struct {
		isBound, isSettled bool
		held               usage
	}
}

func (a account) used() usage {
	used := a.anonymous
	for _, c := range a.calls {
		used[0], used[1] = used[0]+c.held[0], used[1]+c.held[1]
	}
	return used
}

func (c call) charge() usage {
	if c.both {
		return usage{c.cost, c.cost}
	}
	return usage{c.cost, 0}
}

func (a account) fits(c call, limit int64) bool {
	used := a.used()
	return used[0]+c.cost <= limit && (!c.both || used[1]+c.cost <= limit)
}

func (a account) after(c call) account {
	own, charge := &a.calls[c.id], c.charge()
	switch {
	case c.op == opTwoDays:
		return account{}
	case c.op == wire.OpReset:
		a.anonymous[0] = 0
		for i := range a.calls {
			a.calls[i].held[0] = 0
		}
	case c.op == wire.OpRefund:
		own.isBound, own.held = false, usage{}
	case c.op == wire.OpSettle && own.isBound && !own.isSettled:
		// A charge that has been reset stays at nothing.
		own.isSettled, own.held = true, usage{own.held[0] * c.cost, own.held[1] * c.cost}
	case c.op == wire.OpConsume && c.id == 0:
		a.anonymous = usage{a.anonymous[0] + charge[0], a.anonymous[1] + charge[1]}
	case c.op == wire.OpConsume && !own.isBound:
		own.isBound, own.isSettled, own.held = true, false, charge
	}
	return a
}

// next returns the accounts that can follow a call with this result. There are none if the result breaks the promise.
func (a account) next(c call, r result, limit int64) []any {
	isNewCharge := c.op == wire.OpConsume && !a.calls[c.id].isBound
	switch {
	case r.ending == tooEarly, r.ending == inDoubt && isNewCharge && !a.fits(c, limit):
		return []any{a}
	case r.ending == inDoubt:
		return []any{a, a.after(c)}
	case r.ending == done && a.explainsDone(c, r, isNewCharge, limit):
		return []any{a.after(c)}
	case r.ending == done || a.calls[c.id].isBound:
		return nil
	case r.ending == refused && a.fits(c, limit) && !r.isExcused:
		return nil
	}
	return []any{a}
}

func (a account) explainsDone(c call, r result, isNewCharge bool, limit int64) bool {
	switch {
	case c.op == opAudit:
		return r.stored == a.used()
	case isNewCharge || c.op == wire.OpPeek && r.isExact:
		return (c.op == wire.OpPeek || a.fits(c, limit)) && (!r.isExact || r.used == a.after(c).used()[0])
	}
	return true
}
