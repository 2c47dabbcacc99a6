package durable

import (
	"fmt"
	"math"

	"github.com/anishathalye/porcupine"
)

// history is the calls of a run, in the order of its own clock.
type history struct {
	calls []*porcupine.Operation
	clock int64
	open  map[*porcupine.Operation]*bool
	// isDisturbed is true once a fault has left something for the background work, and reshaped once a policy has
	// changed. Both last until the stores are whole.
	isDisturbed, reshaped bool
	redisHasFailed        bool
	// wronged is the first consume that was denied with no excuse.
	wronged string
}

func (h *history) begin(c call) *porcupine.Operation {
	h.clock++
	o := &porcupine.Operation{Input: c, Call: h.clock}
	if h.open == nil {
		h.open = map[*porcupine.Operation]*bool{}
	}
	for _, hasRaced := range h.open {
		*hasRaced = true
	}
	h.open[o] = new(len(h.open) > 0)
	h.calls = append(h.calls, o)
	return o
}

func (h *history) end(o *porcupine.Operation, r result) {
	h.clock++
	r.isExcused = *h.open[o] || h.isDisturbed || h.reshaped
	if r.wasDenied && !h.reshaped {
		h.wronged = fmt.Sprintf("on_error refused %+v, although one store was well", o.Input)
	}
	o.Output, o.Return = r, h.clock
	if r.ending == inDoubt {
		o.Return = math.MaxInt64
		h.disturb()
	}
	delete(h.open, o)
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
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{account{}} },
		Step: func(state, input, output any) []any {
			return state.(account).next(input.(call), output.(result), w.limit)
		},
	}
	var operations []porcupine.Operation
	for _, o := range w.history.calls {
		if o.Call > clock {
			break
		}
		operations = append(operations, *o)
		if o.Return > clock {
			operations[len(operations)-1].Output = result{ending: inDoubt}
		}
	}
	return porcupine.CheckOperations(model.ToModel(), operations)
}
