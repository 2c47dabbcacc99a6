package faults_test

import (
	"fmt"
	"maps"
	"math"
	"slices"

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
	done            ending = iota // allowed, or carried out
	refused                       // by any policy
	doneDegraded                  // as done, but the usage that it reports may be too high
	refusedDegraded               // as refused
	unknownID                     // a refund's 404
	inDoubt                       // it takes effect at any time after it was sent, or never
)

func (e ending) String() string {
	return [...]string{"done", "refused", "done, degraded", "refused, degraded", "unknown id", "in doubt"}[e]
}

// result is what came back. Where a subject has two counters they are charged together, so both must agree.
type result struct {
	ending ending
	used   [2]int64
	limit  int64
	// idMayBeLost is true if Redis has failed since the subject's first call. Without Postgres, a
	// repeat can then pass for a new call.
	idMayBeLost bool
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

// explains reports whether a call that is not in doubt can have had this result. An answer that is
// not degraded must report the usage exactly, so a charge that is lost or made twice shows in the next one.
func (a account) explains(c call, r result) bool {
	isRepeat := a.bound[c.id]
	switch r.ending {
	case done:
		return a.explainsExact(c, r)
	case doneDegraded:
		return a.explainsDegraded(c, r)
	case refusedDegraded:
		return !isRepeat || r.idMayBeLost
	default: // freqcap may refuse too much, but never the repeat of an allowed call
		return !isRepeat
	}
}

func (a account) explainsExact(c call, r result) bool {
	switch {
	case c.op == client.OpPeek:
		return r.used == a.used()
	case c.op == client.OpConsume && !a.bound[c.id]:
		return r.used == a.after(c).used() && r.used[0] <= r.limit
	}
	return true
}

func (a account) explainsDegraded(c call, r result) bool {
	switch {
	case c.op == client.OpPeek:
		return r.used[0] >= a.used()[0]
	case c.op == client.OpConsume && !a.bound[c.id]:
		return a.after(c).used()[0] <= r.limit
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
		case r.ending == done, r.ending == doneDegraded:
			return []any{a.after(c)}
		}
		return []any{a}
	},
}).ToModel()

// operations returns what a call adds to the history. That is mostly one operation, but where a call
// may have read a counter at another instant than it took effect, each reading is a peek of its own.
func operations(c call, r result, sent, answered int64) []porcupine.Operation {
	whole := porcupine.Operation{Input: c, Output: r, Call: sent, Return: answered}
	reading := func(used int64) porcupine.Operation {
		o := whole
		o.Input = call{subject: c.subject, op: client.OpPeek}
		o.Output = result{ending: r.ending, used: [2]int64{used, used}}
		return o
	}
	switch {
	case r.ending == inDoubt && c.op == client.OpPeek:
		return nil
	case r.ending == inDoubt:
		whole.Return = math.MaxInt64
	case c.op == client.OpPeek && r.used[0] != r.used[1]:
		// A peek takes no lock, and so may see each counter at its own instant.
		return []porcupine.Operation{reading(r.used[0]), reading(r.used[1])}
	case r.ending == doneDegraded && c.op == client.OpConsume && c.id == 0:
		// The usage is Redis's, from before the wait for Postgres, in which other calls may have committed.
		// A call with an id is left out, as it may be a repeat, which reports the usage of its first answer.
		return []porcupine.Operation{whole, reading(min(r.used[0], r.used[1]) - 1)}
	}
	return []porcupine.Operation{whole}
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
			answered := min(o.Return, 999_999_999)
			c, r := o.Input.(call), o.Output.(result)
			text += fmt.Sprintf("\n%9d µs to %9d µs  %s, id %d: %v, used %v of %d (%v)",
				o.Call, answered, c.op, c.id, r.ending, r.used, r.limit, o.Metadata)
		}
		found = append(found, text)
	}
	return found
}
