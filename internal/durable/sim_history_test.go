package durable

import (
	"fmt"
	"hash/maphash"
	"math"
	"slices"

	"github.com/anishathalye/porcupine"
	"github.com/freqcap/freqcap/wire"
)

// history is the calls of a run, in the order of its own clock.
type history struct {
	calls []*porcupine.Operation
	clock int64
	// commits holds the times at which the ledger committed a settle, refund or reset.
	commits []int64
	// open holds, for each call under way, whether something has happened that may make it fail.
	open map[*porcupine.Operation]*bool
	// isDisturbed is true once a fault has left something for the background work, and reshaped once a policy has
	// changed. Both last until the stores are whole.
	isDisturbed, reshaped bool
	redisHasFailed        bool
	// wronged is a consume that was denied or turned away with no excuse.
	wronged string
}

func (h *history) begin(c call) *porcupine.Operation {
	h.clock++
	o := &porcupine.Operation{Input: c, Call: h.clock}
	if h.open == nil {
		h.open = map[*porcupine.Operation]*bool{}
	}
	h.excuseOpenCalls()
	h.open[o] = new(len(h.open) > 0 || h.isDisturbed)
	h.calls = append(h.calls, o)
	return o
}

// excuseOpenCalls notes that the calls under way race with another, are overdue, or meet an overload.
func (h *history) excuseOpenCalls() {
	for _, isExcused := range h.open {
		*isExcused = true
	}
}

func (h *history) end(o *porcupine.Operation, r result) {
	h.clock++
	r.isExcused = *h.open[o] || h.isDisturbed || h.reshaped
	mayBeTurnedAway := *h.open[o] || h.repeatsAnID(o)
	if !h.reshaped && (r.wasDenied || r.wasTurnedAway && !mayBeTurnedAway) {
		h.wronged = fmt.Sprintf("%+v came to %+v, although one store was well", o.Input, r)
	}
	o.Output, o.Return = r, h.clock
	if r.ending == inDoubt {
		o.Return = math.MaxInt64
		h.disturb()
	}
	delete(h.open, o)
}

// repeatsAnID reports whether another call has had this one's id. If a sweep is busy with that call when the ledger
// fails, Redis cannot tell whether it stands.
func (h *history) repeatsAnID(o *porcupine.Operation) bool {
	id := o.Input.(call).id
	return id > 0 && slices.ContainsFunc(h.calls, func(other *porcupine.Operation) bool {
		return other != o && other.Input.(call).id == id
	})
}

// overlapsItsConsume reports whether another consume with this call's id, which counts in two slots, has been under way
// since this call began.
func (h *history) overlapsItsConsume(o *porcupine.Operation) bool {
	id := o.Input.(call).id
	return id > 0 && slices.ContainsFunc(h.calls, func(other *porcupine.Operation) bool {
		c := other.Input.(call)
		overlaps := h.open[other] != nil || other.Return > o.Call
		return other != o && c.op == wire.OpConsume && c.id == id && c.both && overlaps
	})
}

func (h *history) addDays() { h.end(h.begin(call{op: opTwoDays}), result{ending: done}) }
func (h *history) disturb() { h.isDisturbed = true }

// calm notes that the stores are whole. A call that is in doubt has now taken effect, or never will.
func (h *history) calm() {
	h.clock++
	h.isDisturbed, h.reshaped = false, false
	for _, o := range h.calls {
		o.Return = min(o.Return, h.clock)
	}
}

// checkHistory looks for an order of the calls that explains every answer. If there is none, it names the first
// answer that cannot be explained.
func (w *world) checkHistory() (violation string) {
	if w.isExplainedUntil(math.MaxInt64) {
		return w.history.wronged
	}
	var first *porcupine.Operation
	for _, o := range w.history.calls {
		if (first == nil || o.Return < first.Return) && !w.isExplainedUntil(o.Return) {
			first = o
		}
	}
	return fmt.Sprintf("no order of the calls explains that %+v came to %+v", first.Input, first.Output)
}

// isExplainedUntil checks the history as it stood at one time, when the calls under way were in doubt.
func (w *world) isExplainedUntil(clock int64) bool {
	var operations []porcupine.Operation
	for _, o := range w.history.calls {
		asItStood := *o
		if o.Return > clock {
			asItStood.Output = result{ending: inDoubt}
		}
		if o.Call <= clock && w.matters(asItStood) {
			operations = append(operations, asItStood)
		}
	}
	hashSeed := maphash.MakeSeed()
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{account{}} },
		Step: func(state, input, output any) []any {
			return state.(account).next(input.(call), output.(result), w.limit)
		},
		Hash: func(state any) uint64 { return maphash.Comparable(hashSeed, state.(account)) },
	}
	return porcupine.CheckOperations(model.ToModel(), operations)
}

// matters reports whether a call was answered, or may have changed something. Each call in doubt doubles the search.
func (w *world) matters(o porcupine.Operation) bool {
	c := o.Input.(call)
	if o.Output.(result).ending != inDoubt || c.op == wire.OpConsume {
		return true
	}
	// Anything else takes effect only through a commit, which would have come while the call was in doubt.
	isWithin := func(clock int64) bool { return o.Call <= clock && clock < o.Return }
	return c.op != wire.OpPeek && slices.ContainsFunc(w.history.commits, isWithin)
}
