package faults_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/freqcap/freqcap/client"
)

// ids is how many ids a subject uses, over and over. They are numbered from 1, and 0 is none.
const ids = 3

// call is what was asked of one subject's durable counters, at a cost of 1.
type call struct {
	subject int
	op      client.Op
	id      int
}

type ending int

const (
	done      ending = iota // allowed, or carried out
	refused                 // by any policy
	unknownID               // a refund's 404
	inDoubt                 // failed or degraded: it takes effect at any time after it was sent, or never
)

// result is what came back. Where a subject has two counters they are charged together, so both must agree.
type result struct {
	ending ending
	used   [2]int64
	limit  int64
}

// account is the truth about a subject.
type account struct {
	// anonymous counts the charges that had no id.
	anonymous int64
	// bound marks the ids that were charged and not refunded; counted, those not reset since.
	bound, counted [ids + 1]bool
}

func (a account) used() [2]int64 {
	used := a.anonymous
	for _, counted := range a.counted {
		if counted {
			used++
		}
	}
	return [2]int64{used, used}
}

func (a account) after(c call) account {
	switch {
	case c.op == client.OpReset:
		a.anonymous, a.counted = 0, [ids + 1]bool{}
	case c.op == client.OpRefund:
		a.bound[c.id], a.counted[c.id] = false, false
	case c.op == client.OpConsume && c.id == 0:
		a.anonymous++
	case c.op == client.OpConsume && !a.bound[c.id]:
		a.bound[c.id], a.counted[c.id] = true, true
	}
	return a
}

// explains reports whether a call that is not in doubt can have had this result. Usage must be
// reported exactly, so a charge that is lost or made twice shows in the next answer.
func (a account) explains(c call, r result) bool {
	switch {
	case r.ending != done: // freqcap may refuse too much, but never the repeat of an allowed call
		return !a.bound[c.id]
	case c.op == client.OpPeek:
		return r.used == a.used()
	case c.op == client.OpConsume && !a.bound[c.id]:
		return r.used == a.after(c).used() && r.used[0] <= r.limit
	}
	return true
}

var model = (&porcupine.NondeterministicModel{
	Init: func() []any { return []any{account{}} },
	Step: func(state, input, output any) []any {
		a, c, r := state.(account), input.(call), output.(result)
		switch {
		case r.ending == inDoubt:
			return []any{a, a.after(c)}
		case !a.explains(c, r):
			return nil
		case r.ending == done:
			return []any{a.after(c)}
		}
		return []any{a}
	},
}).ToModel()

func operation(c call, r result, sent, answered int64) porcupine.Operation {
	if r.ending == inDoubt {
		answered = math.MaxInt64
	}
	return porcupine.Operation{Input: c, Output: r, Call: sent, Return: answered}
}

// violations returns the history of each subject that no order of its calls explains.
func violations(history []porcupine.Operation) (found []string) {
	bySubject := map[int][]porcupine.Operation{}
	for _, o := range history {
		subject := o.Input.(call).subject
		bySubject[subject] = append(bySubject[subject], o)
	}
	for _, subject := range slices.Sorted(maps.Keys(bySubject)) {
		verdict := porcupine.CheckOperationsTimeout(model, bySubject[subject], patience)
		if verdict == porcupine.Ok {
			continue
		}
		text := fmt.Sprintf("%s: subject %d", verdict, subject)
		for _, o := range bySubject[subject] {
			text += fmt.Sprintf("\n%9d µs to %9d µs  %+v  %+v  %v", o.Call, min(o.Return, 999_999_999), o.Input, o.Output, o.Metadata)
		}
		found = append(found, text)
	}
	return found
}

func TestTheCheckerTellsBrokenPromisesFromKeptOnes(t *testing.T) {
	type step struct {
		op     client.Op
		id     int
		ending ending
		used   int64
	}
	for name, c := range map[string]struct {
		legal bool
		steps []step
	}{
		"a cap exceeded":          {false, []step{{consume, 0, done, 1}, {consume, 0, done, 2}, {consume, 0, done, 3}}},
		"a charge lost":           {false, []step{{consume, 0, done, 1}, {peek, 0, done, 0}}},
		"an id charged twice":     {false, []step{{consume, 1, inDoubt, 0}, {consume, 1, done, 1}, {peek, 0, done, 2}}},
		"a call charged twice":    {false, []step{{consume, 0, inDoubt, 0}, {peek, 0, done, 2}}},
		"a refusal charged":       {false, []step{{consume, 0, refused, 0}, {peek, 0, done, 1}}},
		"a repeat refused":        {false, []step{{consume, 1, done, 1}, {consume, 1, refused, 0}}},
		"an id forgotten":         {false, []step{{consume, 1, done, 1}, {refund, 1, unknownID, 0}}},
		"a refund lost":           {false, []step{{consume, 1, done, 1}, {refund, 1, done, 0}, {peek, 0, done, 1}}},
		"a refund after a reset":  {true, []step{{consume, 1, done, 1}, {reset, 0, done, 0}, {consume, 0, done, 1}, {refund, 1, done, 0}, {peek, 0, done, 1}}},
		"an extra refusal":        {true, []step{{consume, 0, refused, 0}, {consume, 0, done, 1}}},
		"a doubt that never came": {true, []step{{consume, 0, inDoubt, 0}, {peek, 0, done, 0}}},
		"a doubt that came late":  {true, []step{{consume, 0, inDoubt, 0}, {peek, 0, done, 0}, {peek, 0, done, 1}}},
	} {
		var history []porcupine.Operation
		for i, s := range c.steps {
			history = append(history, operation(call{op: s.op, id: s.id}, result{s.ending, [2]int64{s.used, s.used}, 2}, int64(2*i), int64(2*i+1)))
		}
		if found := violations(history); c.legal != (found == nil) {
			t.Errorf("%s: want legal = %t, got %v", name, c.legal, found)
		}
	}
}
