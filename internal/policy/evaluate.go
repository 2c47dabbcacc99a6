package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/internal/fault"
)

// MaxKeys bounds the counters that one policy charges for one request.
const MaxKeys = 100

// Evaluate works out what the policy asks of a request, whatever its mode and action. It overwrites t,
// reusing the room in t.Keys; t means nothing unless the policy applies. It does not where its
// condition is false or `by` yields an empty list. An error is an Invalid fault that names the policy.
func (p *Policy) Evaluate(in *Input, t *Terms) (applies bool, err error) {
	*t = Terms{Keys: t.Keys[:0], Limit: p.Spec.Limit, Burst: p.Spec.Burst, Amount: in.Cost}
	if p.when != nil {
		if applies, err = p.when.holds(in); !applies {
			return false, p.blame(err)
		}
	}
	if t.Keys, err = p.appendKeys(t.Keys, in); err != nil || len(t.Keys) == 0 {
		return false, p.blame(err)
	}
	err = cmp.Or(p.findTier(in, t), p.findAmount(in, t), p.findWindow(in, t))
	return err == nil, p.blame(err)
}

// EvaluateKeys returns the keys of a request, whether or not the policy's condition holds.
// Its errors are those of Evaluate.
func (p *Policy) EvaluateKeys(in *Input) ([]Key, error) {
	keys, err := p.appendKeys(nil, in)
	return keys, p.blame(err)
}

func (p *Policy) blame(err error) error {
	if err == nil {
		return nil
	}
	return fault.Invalid.Errorf("policy %q %v", p.Name, err)
}

func (e *expression) holds(in *Input) (bool, error) {
	value, err := e.value(in, false)
	holds, ok := value.(bool)
	if err == nil && !ok {
		err = e.misfit(yieldsBool.what)
	}
	return holds, err
}

func (e *expression) misfit(what string) error {
	return fmt.Errorf("needs %.200s to be %s", e.normal, what)
}

func (p *Policy) findTier(in *Input, t *Terms) error {
	for i, when := range p.tiers {
		if holds, err := when.holds(in); err != nil || holds {
			t.Limit, t.Burst = p.Spec.Tiers[i].Limit, cmp.Or(p.Spec.Tiers[i].Burst, t.Burst)
			return err
		}
	}
	return nil
}

func (p *Policy) findAmount(in *Input, t *Terms) error {
	switch {
	case p.distinct != nil:
		value, err := p.distinct.value(in, true)
		if err != nil {
			return err
		}
		t.Amount = 1
		t.Distinct, err = p.distinct.keyPart(value, yieldsScalar)
		return err
	case p.cost != nil:
		value, err := p.cost.value(in, false)
		var ok bool
		if t.Amount, ok = wholeAmount(value); err == nil && !ok {
			return p.cost.misfit(yieldsNumber.what)
		}
		return err
	}
	return nil
}

func wholeAmount(value any) (int64, bool) {
	n := -1.0 // Every amount is exact as a float.
	switch value := value.(type) {
	case int64:
		n = float64(value)
	case uint64:
		n = float64(value)
	case float64:
		n = value
	}
	return int64(n), n >= 0 && n <= MaxAmount && n == math.Trunc(n)
}

func (p *Policy) findWindow(in *Input, t *Terms) error {
	if p.zoneFrom == nil {
		t.WindowEnd = p.WindowEnd(in.Now)
		return nil
	}
	value, err := p.zoneFrom.value(in, false)
	if err != nil {
		return err
	}
	name, _ := value.(string)
	zone := loadZone(name)
	if zone == nil {
		return p.zoneFrom.misfit("an IANA time zone such as Asia/Shanghai")
	}
	t.WindowEnd = p.calendar.window(in.Now, zone).Until
	return nil
}

var (
	errTooManyKeys = fmt.Errorf("would charge more than %d counters for this request; send shorter lists", MaxKeys)
	errKeyTooLong  = fmt.Errorf("would count this request under a key of more than %d bytes", MaxKeyBytes)
)

// appendKeys fills the empty slice keys with a key for each combination of the values of `by`.
func (p *Policy) appendKeys(keys []Key, in *Input) ([]Key, error) {
	keys = append(keys, "")
	var room [4]string
	for _, e := range p.by {
		parts, err := e.appendParts(room[:0], in)
		if err != nil {
			return keys[:0], err
		}
		stems := len(keys)
		if stems*len(parts) > MaxKeys {
			return keys[:0], errTooManyKeys
		}
		keys = slices.Grow(keys, max(0, stems*len(parts)-stems))[:stems*len(parts)]
		// Backwards, so that no stem is overwritten before its last use.
		for i := len(keys) - 1; i >= 0; i-- {
			if keys[i] = keys[i/len(parts)] + Key(parts[i%len(parts)]) + "\x00"; len(keys[i]) > MaxKeyBytes {
				return keys[:0], errKeyTooLong
			}
		}
		if len(keys) == 0 {
			break
		}
	}
	return keys, nil
}

// appendParts fills the empty slice parts with the different values of one part of `by`.
func (e *expression) appendParts(parts []string, in *Input) ([]string, error) {
	switch {
	case e.is("subject") && in.Subject == "":
		return nil, lack("a subject")
	case e.is("subject"):
		return append(parts, in.Subject), e.checkPart(in.Subject)
	case e.is("action"):
		return append(parts, in.Action), e.checkPart(in.Action)
	}
	value, err := e.value(in, true)
	if err != nil {
		return nil, err
	}
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	for _, element := range list {
		part, err := e.keyPart(element, yieldsKey)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(parts, part):
		case len(parts) == MaxKeys:
			return nil, errTooManyKeys
		default:
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// keyPart returns the canonical text of a value, in which 42, 42.0 and "42" are the same.
func (e *expression) keyPart(value any, want yield) (string, error) {
	switch value := value.(type) {
	case string:
		return value, e.checkPart(value)
	case int64:
		return strconv.FormatInt(value, 10), nil
	case uint64:
		return strconv.FormatUint(value, 10), nil
	case bool:
		return strconv.FormatBool(value), nil
	case float64:
		if value == 0 {
			return "0", nil // even for -0
		}
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			return strconv.FormatFloat(value, 'f', -1, 64), nil
		}
	}
	return "", e.misfit(want.what)
}

func (e *expression) checkPart(text string) error {
	switch {
	case text == "" && e.attribute != nil:
		return fmt.Errorf("needs %.100s, which is empty in the request", attributeName(e.attribute))
	case len(text) > MaxKeyBytes:
		return e.misfit(fmt.Sprintf("at most %d bytes long", MaxKeyBytes))
	case strings.IndexByte(text, 0) >= 0:
		return e.misfit("free of NUL characters")
	}
	return nil
}
