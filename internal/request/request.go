// Package request reads and checks decision requests, whichever way they arrive.
package request

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

// The limits on a request.
const (
	MaxActionBytes  = 256
	MaxSubjectBytes = 512
	MaxIDBytes      = 256
	MaxAttrBytes    = 16 << 10 // names and values together, each value counting at least 8
	MaxAttrDepth    = 8
	MaxWaitMS       = 30 * 24 * 60 * 60 * 1000
	MaxBatch        = 1000
)

// Event is a request with the instant at which it was made, in Unix milliseconds.
type Event struct {
	At int64
	wire.Request
}

// Ops lists the decision calls.
var Ops = []wire.Op{wire.OpConsume, wire.OpPeek, wire.OpRecord, wire.OpSettle, wire.OpRefund, wire.OpReset}

// Adjusts reports whether a call changes what earlier ones charged: a settle, a refund or a reset.
func Adjusts(op wire.Op) bool {
	return op == wire.OpSettle || op == wire.OpRefund || op == wire.OpReset
}

// Check returns an Invalid fault that names what is wrong with r, or nil. An empty Op is consume.
func Check(r *wire.Request) error {
	if r.Action == "" {
		return fault.Invalid.Errorf("action is required")
	}
	if err := checkText("action", r.Action, MaxActionBytes); err != nil {
		return err
	}
	if err := checkText("subject", r.Subject, MaxSubjectBytes); err != nil {
		return err
	}
	if err := checkText("id", r.ID, MaxIDBytes); err != nil {
		return err
	}
	if err := checkCall(r); err != nil {
		return err
	}
	if len(r.Attrs) == 0 {
		return nil
	}
	room := MaxAttrBytes
	return checkValue(r.Attrs, 0, &room)
}

func checkCall(r *wire.Request) error {
	least := int64(1)
	if r.Op == wire.OpSettle {
		least = 0
	}
	switch {
	case r.Op != "" && !slices.Contains(Ops, r.Op):
		return fault.Invalid.Errorf("op %.40q is not one of consume, peek, record, settle, refund and reset", r.Op)
	case r.Cost != nil && (*r.Cost < least || *r.Cost > policy.MaxAmount):
		return fault.Invalid.Errorf("cost must be a whole number from %d to 10^12, not %d", least, *r.Cost)
	case r.MaxWaitMS < 0 || r.MaxWaitMS > MaxWaitMS:
		return fault.Invalid.Errorf("max_wait_ms must be from 0 to %d (30 days), not %d", int64(MaxWaitMS), r.MaxWaitMS)
	case r.ID == "" && (r.Op == wire.OpSettle || r.Op == wire.OpRefund):
		return fault.Invalid.Errorf("%s needs the id that the consume was sent with", r.Op)
	case r.Op == wire.OpReset && len(r.Policy) == 0:
		return fault.Invalid.Errorf("reset needs policy: the name of a policy whose counter to clear, or a list of names")
	case r.Op != wire.OpReset && len(r.Policy) > 0:
		return fault.Invalid.Errorf("policy is for reset only: other calls are decided by every policy that names the action")
	}
	return nil
}

func checkText(field, text string, most int) error {
	switch {
	case len(text) > most:
		return fault.Invalid.Errorf("%s is %d bytes long; the limit is %d", field, len(text), most)
	case strings.IndexByte(text, 0) >= 0:
		return fault.Invalid.Errorf("%s holds a NUL character", field)
	case !utf8.ValidString(text):
		return fault.Invalid.Errorf("%s is not valid UTF-8", field)
	}
	return nil
}

var errTooDeep = fault.Invalid.Errorf("attrs is nested more than %d levels deep", MaxAttrDepth)

// checkValue takes the size of an attribute's value from room.
func checkValue(value any, depth int, room *int) error {
	if depth > MaxAttrDepth {
		return errTooDeep
	}
	text, isText := value.(string)
	if *room -= max(8, len(text)); *room < 0 {
		return fault.Invalid.Errorf("attrs is larger than %d bytes", MaxAttrBytes)
	}
	if isText {
		return checkText("an attribute", text, MaxAttrBytes)
	}
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			if err := checkValue(element, depth+1, room); err != nil {
				return err
			}
		}
	case map[string]any:
		for name, element := range value {
			if err := checkValue(name, depth, room); err != nil {
				return err
			}
			if err := checkValue(element, depth+1, room); err != nil {
				return err
			}
		}
	}
	return nil
}

// CostOf returns a request's cost, which is 1 if it was left out.
func CostOf(r *wire.Request) int64 {
	if r.Cost == nil {
		return 1
	}
	return *r.Cost
}

// Input returns the event as a policy's expressions see it.
func (e *Event) Input() policy.Input {
	return policy.Input{Action: e.Action, Subject: e.Subject, Cost: CostOf(&e.Request), Now: e.At, Attrs: e.Attrs}
}
