package limiter

import (
	"errors"
	"slices"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/ledger"
)

// adjustment is a change to counters that needs no one's agreement: a settle, a refund or a reset.
// The ledger commits it before Redis hears of it.
type adjustment struct {
	*attempt
	deadline time.Time
	// targets holds the charge of each Amend item.
	targets []ledger.Target
	// inLedger is true if the call's guard is the ledger's to check.
	inLedger bool
}

// errRaced means that the receipt changed between reading and writing it, and nothing was done.
var errRaced = fault.Conflict.Errorf("other calls keep changing this id; try again")

func (l *Limiter) adjust(a *attempt) error {
	deadline := time.Now().Add(l.config.Deadline)
	if a.event.Op == client.OpReset {
		return l.reset(&adjustment{attempt: a, deadline: deadline})
	}
	err := errRaced
	// A receipt is settled once and refunded once, so few calls can get in between.
	for try := 0; try < 4 && errors.Is(err, errRaced); try++ {
		err = l.amend(&adjustment{attempt: a, deadline: deadline})
	}
	return err
}

func writes(it *counter.Item) bool {
	return it.Verb == counter.Clear || it.Verb != counter.Look && it.Amount != 0
}

func (j *adjustment) writesAny(chosen func(*counter.Item) bool) bool {
	for i := range j.call.Items {
		if it := &j.call.Items[i]; chosen(it) && writes(it) {
			return true
		}
	}
	return false
}

// carryOut makes the adjustment, and leaves the counters as they then stand in its outcomes.
func (l *Limiter) carryOut(j *adjustment) error {
	if j.writesAny(func(*counter.Item) bool { return true }) {
		defer func() { l.floods.drop(&j.call, l.Now()) }()
	}
	if j.inLedger || slices.ContainsFunc(j.call.Items, func(it counter.Item) bool { return l.isDurable(&it) }) {
		if err := l.commit(j); err != nil {
			return err
		}
	}
	forRedis := l.isVolatile
	if j.entry == nil {
		forRedis = func(*counter.Item) bool { return true }
	}
	part := j.call.Part(forRedis)
	needed := len(part.Items) > 0 || j.entry == nil
	if part.Guard = j.call.Guard; j.entry != nil {
		l.followLedger(j, part)
	}
	switch {
	case j.alone || j.entry != nil && !l.hasTime(j.deadline):
		go l.config.Runner.Run([]*counter.Call{part})
		part = &counter.Call{Err: counter.ErrUnavailable}
	default:
		l.config.Runner.Run([]*counter.Call{part})
	}
	switch outage := errors.Is(part.Err, counter.ErrUnavailable) || errors.Is(part.Err, counter.ErrOverloaded); {
	case part.Conflict:
		return errRaced
	case part.Err == nil:
		j.call.Merge(part, forRedis)
	case !outage:
		return part.Err
	// Once the ledger has a settle or refund, a repeat would do nothing; a reset can be repeated.
	case !j.inLedger && (j.call.Guard != nil || j.writesAny(l.isVolatile)):
		return errNoRedis
	case needed:
		j.degraded = true
		j.blind(forRedis)
	}
	return nil
}

var errNoRedis = fault.Unavailable.Errorf("Redis is out of reach, so this may not have been stored; it is safe to repeat")

// commit has the ledger make the adjustment's durable part. It leaves j.entry nil if the ledger
// is out of reach and was only to be read.
func (l *Limiter) commit(j *adjustment) error {
	e := j.copyForLedger()
	if e.Targets = j.targets; !j.inLedger {
		e.Call.Guard = nil
	}
	e.Call.Dry = e.Call.Guard == nil && !j.writesAny(l.isDurable)
	dry := e.Call.Dry
	switch err := l.config.Ledger.Confirm(j.deadline, []*ledger.Entry{e}); {
	case err != nil && dry && fault.KindOf(err) == fault.Unavailable:
		j.degraded = true
		return nil
	case err != nil:
		return err
	case e.Call.Conflict:
		return errRaced
	}
	j.entry = e
	for i := range e.Call.Items {
		j.call.Items[i].Outcome = e.Call.Items[i].Outcome
	}
	return e.Call.Err
}

// followLedger adds to a call for Redis what the ledger has committed.
func (l *Limiter) followLedger(j *adjustment, part *counter.Call) {
	for i := range j.call.Items {
		if it := &j.call.Items[i]; l.isDurable(it) && writes(it) {
			part.Items = append(part.Items, put(it, j.entry.States[i]))
		}
	}
	if g := j.call.Guard; g != nil && j.inLedger {
		part.Guard = &counter.Guard{Key: g.Key, Expect: counter.ExpectAny, Value: j.call.Receipt(), Expires: j.call.Now + shortestID}
	}
}
