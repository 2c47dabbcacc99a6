package limiter

import (
	"errors"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/wire"
)

// adjustment is a change to counters that needs no one's agreement: a settle, a refund or a reset.
// The ledger commits it before Redis hears of it.
type adjustment struct {
	*attempt
	// receipt is that of a settle's or refund's id, and ledgerHolds what the ledger has under that id.
	receipt     *receipt
	ledgerHolds string
	// inLedger is true if the call's guard is the ledger's to check.
	inLedger bool
	// targets holds the charge of each Amend item, and gone the index of each that the answer leaves out.
	targets []ledger.Target
	gone    []int
	// wholes are the counters of a reset. The call has an item for each of their shards.
	wholes []counter.Item
	// part is the call for Redis.
	part *counter.Call
}

// group is adjustments that go through the stores together, in order. No two have the same receipt.
type group struct {
	all      []adjustment
	deadline time.Time
}

// live yields the adjustments that have not failed.
func (g group) live(yield func(*adjustment) bool) {
	for i := range g.all {
		if j := &g.all[i]; j.live() && !yield(j) {
			return
		}
	}
}

// errRaced means that the receipt changed between reading and writing it, and nothing was done.
var errRaced = fault.Conflict.Errorf("other calls keep changing this id; try again")

// maxGroup keeps a group's work well within the deadline that it shares: each adjustment costs the
// ledger statements of its own, and some a round trip.
const maxGroup = 128

// adjustFirst answers as many of the first requests as make a group, and returns the rest.
func (l *Limiter) adjustFirst(queue []*attempt) []*attempt {
	size := groupSize(queue[:min(len(queue), maxGroup)])
	round, deadline := queue[:size], time.Now().Add(l.config.Deadline)
	// A receipt is settled once and refunded once, so few calls can get in between.
	for try := 0; try < 4 && len(round) > 0; try++ {
		l.adjustTogether(deadline, round)
		round = slices.DeleteFunc(round, func(a *attempt) bool { return !errors.Is(a.answer.Err, errRaced) })
	}
	return queue[size:]
}

// groupSize returns how many adjustments come before one that needs an earlier one's receipt, or that has
// another time: a runner in this process forgets by the time of its latest call.
func groupSize(queue []*attempt) int {
	seen := make(map[counter.ReceiptKey]bool, len(queue))
	for i, a := range queue {
		key := receiptKey(&a.event.Request)
		if !a.adjusts() || seen[key] || a.event.At != queue[0].event.At {
			return i
		}
		seen[key] = a.event.Op != wire.OpReset
	}
	return len(queue)
}

func (l *Limiter) adjustTogether(deadline time.Time, round []*attempt) {
	g := group{make([]adjustment, len(round)), deadline}
	for i, a := range round {
		*a.answer, a.progress, a.named, a.id = Answer{}, progress{}, true, l.newID()
		g.all[i].attempt = a
	}
	l.findReceipts(g)
	for j := range g.live {
		if j.event.Op == wire.OpReset {
			j.answer.Err = l.planReset(j)
		} else {
			j.answer.Err = l.planAmend(j)
		}
	}
	l.carryOut(g)
	l.completeReceipts(g)
	for j := range g.live {
		if j.event.Op == wire.OpReset {
			j.renderVisit()
		} else {
			j.renderAmend()
		}
	}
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

func anyItem(*counter.Item) bool { return true }

// carryOut makes the adjustments, and leaves the counters as they then stand in their outcomes.
func (l *Limiter) carryOut(g group) {
	l.commit(g)
	var awaited, behind []*counter.Call
	late := !l.hasTime(g.deadline)
	for j := range g.live {
		j.part = j.call.Part(l.forRedis(j))
		if j.part.Guard = j.call.Guard; j.entry != nil {
			l.followLedger(j, j.part)
		}
		if j.alone || j.entry != nil && late {
			behind, j.part = append(behind, j.part), &counter.Call{Err: counter.ErrUnavailable}
		} else {
			awaited = append(awaited, j.part)
		}
	}
	if len(behind) > 0 {
		go l.config.Runner.Run(behind)
	}
	if len(awaited) > 0 {
		l.config.Runner.Run(awaited)
	}
	now := l.Now()
	for i := range g.all {
		j := &g.all[i]
		if j.live() {
			j.answer.Err = l.acceptRedis(j)
		}
		if j.writesAny(anyItem) { // even one that failed may have been made
			l.floods.drop(&j.call, now)
		}
	}
}

// forRedis chooses the items whose outcomes Redis is to give.
func (l *Limiter) forRedis(j *adjustment) func(*counter.Item) bool {
	return func(it *counter.Item) bool { return j.entry == nil || l.isVolatile(it) }
}

// acceptRedis takes over the outcomes of the adjustment's part, or does without them if it can.
func (l *Limiter) acceptRedis(j *adjustment) error {
	switch {
	case j.part.Conflict:
		return errRaced
	case j.part.Err == nil:
		j.call.Merge(j.part, l.forRedis(j))
	case !isOutage(j.part.Err):
		return j.part.Err
	// Once the ledger has a settle or refund, a repeat would do nothing; a reset can be repeated.
	case !j.inLedger && (j.call.Guard != nil || j.writesAny(l.isVolatile)):
		return errNoRedis
	case j.entry == nil || slices.ContainsFunc(j.call.Items, func(it counter.Item) bool { return l.isVolatile(&it) }):
		j.degraded = true
		j.blind(l.forRedis(j))
	}
	return nil
}

func isOutage(err error) bool {
	return errors.Is(err, counter.ErrUnavailable) || errors.Is(err, counter.ErrOverloaded)
}

var errNoRedis = fault.Unavailable.Errorf("Redis is out of reach, so this may not have been stored; it is safe to repeat")

// commit has the ledger make the adjustments' durable parts. It leaves an entry nil if the ledger
// is out of reach and was only to be read.
func (l *Limiter) commit(g group) {
	var entries []*ledger.Entry
	for j := range g.live {
		if j.inLedger || slices.ContainsFunc(j.call.Items, func(it counter.Item) bool { return l.isDurable(&it) }) {
			j.entry = j.copyForLedger()
			if j.entry.Targets, j.entry.Call.Dry = j.targets, l.onlyReads(j); !j.inLedger {
				j.entry.Call.Guard = nil
			}
			entries = append(entries, j.entry)
		}
	}
	if len(entries) == 0 {
		return
	}
	err := l.config.Ledger.Confirm(g.deadline, entries)
	for j := range g.live {
		switch {
		case j.entry == nil:
		case err != nil && l.onlyReads(j) && fault.KindOf(err) == fault.Unavailable:
			j.entry, j.degraded = nil, true
		case err != nil:
			j.answer.Err = err
		case j.entry.Call.Conflict:
			j.answer.Err = errRaced
		default:
			j.answer.Err = j.entry.Call.Err
			for i := range j.call.Items {
				j.call.Items[i].Outcome = j.entry.Call.Items[i].Outcome
			}
		}
	}
}

// onlyReads reports whether the adjustment leaves the ledger as it is.
func (l *Limiter) onlyReads(j *adjustment) bool { return !j.inLedger && !j.writesAny(l.isDurable) }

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
