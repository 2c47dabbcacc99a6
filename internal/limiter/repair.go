package limiter

import (
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
)

func (a *attempt) addRepair(index int, it counter.Item) {
	if a.repairs == nil {
		a.repairs = &counter.Call{Now: a.call.Now}
	}
	a.repairs.Items, a.undone = append(a.repairs.Items, it), append(a.undone, index)
}

// undo plans to take back some of the charge that item i made.
func (l *Limiter) undo(a *attempt, i int, amount int64) { l.undoItem(a, i, &a.call.Items[i], amount) }

func (l *Limiter) undoItem(a *attempt, i int, it *counter.Item, amount int64) {
	if amount <= 0 || a.alone && it.Policy.OnError != policy.Local {
		return
	}
	undo := it.Undo(amount)
	if a.alone {
		l.localize(&undo)
	}
	a.addRepair(i, undo)
}

// overwrite plans to give item i's counter in Redis the ledger's state.
func (a *attempt) overwrite(i int, state counter.State) { a.addRepair(i, put(&a.call.Items[i], state)) }

func put(it *counter.Item, state counter.State) counter.Item {
	return counter.Item{Policy: it.Policy, Key: it.Key, Verb: counter.Put, Value: state.Value, Stamp: state.Ends}
}

// replaceReceipt plans to make Redis's copy of the receipt say what came of the call in the end.
func (a *attempt) replaceReceipt(final *counter.Call) {
	guard := *a.call.Guard
	switch guard.Expect = counter.ExpectAny; {
	case final.Conflict:
		guard.Value = final.Found
	case final.Allowed() && !final.Dry && a.denied == nil:
		guard.Value = final.Receipt()
	default:
		guard.Value = new(counter.Receipt).String()
	}
	if a.repairs == nil {
		a.repairs = &counter.Call{Now: a.call.Now}
	}
	a.repairs.Guard = &guard
}

// repair carries out the planned repairs, behind the answer if they could make it late. One that
// fails leaves Redis too high, which heals or expires, or too low, which the ledger sees through.
func (l *Limiter) repair(deadline time.Time, round []*attempt) {
	var calls []*counter.Call
	for _, a := range round {
		switch {
		case a.repairs == nil:
		case a.alone:
			l.local().Run([]*counter.Call{a.repairs})
		default:
			calls = append(calls, a.repairs)
		}
	}
	if len(calls) == 0 {
		return
	}
	if !l.hasTime(deadline) {
		go l.config.Runner.Run(calls)
		return
	}
	l.config.Runner.Run(calls)
	for _, a := range round {
		if a.repairs == nil || a.repairs.Err != nil || a.alone {
			continue
		}
		for n, i := range a.undone {
			if it, outcome := &a.repairs.Items[n], &a.call.Items[i].Outcome; it.Verb == counter.Amend && outcome.Ends != unknown {
				outcome.Used, outcome.Ends = it.Outcome.Used, it.Outcome.Ends
			}
		}
	}
}
