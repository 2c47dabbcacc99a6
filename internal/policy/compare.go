package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Usage is what a change of policy does to the usage counted so far.
type Usage string

// The outcomes.
const (
	Kept      Usage = "kept"
	Recounted Usage = "recounted"
	Afresh    Usage = "afresh"
)

// Difference is what changes between two versions of a policy.
type Difference struct {
	Changes []FieldChange `json:"changes"`
	Usage   Usage         `json:"usage"`
	// Flips has a sentence for each field that is left to its default and takes another value.
	Flips []string `json:"flips,omitempty"`
}

// FieldChange is a field as it is written before and after. It is "" where it is left out.
type FieldChange struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// Compare returns the difference between two versions. old is nil for a new policy, and next for a
// deleted one. Changes is empty exactly if the specs are equal.
func Compare(old, next *Policy) Difference {
	d := Difference{Usage: usage(old, next)}
	before, after := written(old), written(next)
	for i := range before {
		if before[i].value != after[i].value {
			d.Changes = append(d.Changes, FieldChange{Field: before[i].name, From: before[i].value, To: after[i].value})
		}
	}
	if old != nil && next != nil {
		d.Flips = flips(old, next)
	}
	return d
}

// NextStamp returns the stamp of the version that follows old, which may be nil.
// unique must be larger than any Series or Shape so far.
func NextStamp(old *Policy, usage Usage, version int, unique int64) Stamp {
	switch {
	case old == nil || usage == Afresh:
		return Stamp{Version: version, Series: unique, Shape: unique}
	case usage == Recounted:
		return Stamp{Version: version, Series: old.Series, Shape: unique}
	}
	return Stamp{Version: version, Series: old.Series, Shape: old.Shape}
}

func usage(old, next *Policy) Usage {
	switch {
	case old == nil || next == nil:
		return Afresh
	case !sameSeries(old, next) || next.Durable && !old.Durable:
		return Afresh
	case sameShape(old, next):
		return Kept
	case next.Durable:
		return Recounted
	}
	return Afresh
}

// sameSeries reports whether two policies count the same thing.
func sameSeries(a, b *Policy) bool {
	return slices.Equal(actionSet(a), actionSet(b)) && slices.EqualFunc(a.by, b.by, sameExpression) &&
		sameExpression(a.cost, b.cost) && sameExpression(a.distinct, b.distinct)
}

// sameShape reports whether two policies count in the same way.
func sameShape(a, b *Policy) bool {
	return a.Per == b.Per && a.Algorithm == b.Algorithm && a.zoneName() == b.zoneName() &&
		sameExpression(a.zoneFrom, b.zoneFrom) && a.Spec.Slices == b.Spec.Slices && a.Warmup == b.Warmup && a.Shards == b.Shards
}

func sameExpression(a, b *expression) bool { return a == b || a != nil && b.is(a.normal) }

func (p *Policy) zoneName() string { return cmp.Or(p.Spec.Timezone, "UTC") }

type writtenField struct{ name, value string }

// written returns every field as text, always in the same order.
func written(p *Policy) []writtenField {
	var s Spec
	var limit, by, durable string
	if p != nil {
		s, limit = p.Spec, p.Spec.Limit.String()
	}
	if s.By != nil {
		by = "[" + strings.Join(s.By, ", ") + "]"
	}
	if s.Durable != nil {
		durable = strconv.FormatBool(*s.Durable)
	}
	var actions, tiers []string
	for _, action := range s.Action {
		if strings.ContainsAny(action, `,"`) {
			action = strconv.Quote(action)
		}
		actions = append(actions, action)
	}
	for _, tier := range s.Tiers {
		tiers = append(tiers, tier.phrase())
	}
	ban := cmp.Or(s.Ban, &BanSpec{})
	return []writtenField{
		{"name", s.Name}, {"description", s.Description}, {"action", strings.Join(actions, ", ")}, {"limit", limit},
		{"per", s.Per}, {"algorithm", string(s.Algorithm)}, {"by", by}, {"when", s.When},
		{"tiers", strings.Join(tiers, "; ")}, {"cost", s.Cost}, {"distinct", s.Distinct},
		{"ban.after", given(ban.After)}, {"ban.within", ban.Within}, {"ban.for", strings.Join(ban.For, ", ")},
		{"mode", string(s.Mode)}, {"timezone", s.Timezone}, {"timezone_from", s.TimezoneFrom},
		{"slices", given(s.Slices)}, {"burst", given(s.Burst)}, {"warmup", s.Warmup}, {"queue", given(s.Queue)},
		{"shards", given(s.Shards)}, {"durable", durable}, {"on_error", string(s.OnError)}, {"message", s.Message},
	}
}

func given(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func flips(old, next *Policy) (sentences []string) {
	flip := func(field string, leftOut bool, from, to any, meaning string) {
		if leftOut && from != to {
			sentences = append(sentences, fmt.Sprintf("By default, %s changes from %v to %v: %s.", field, from, to, meaning))
		}
	}
	s := next.Spec
	flip("mode", s.Mode == "", old.Mode, next.Mode, "the policy will refuse requests")
	flip("durable", s.Durable == nil, old.Durable, next.Durable, durabilityPhrases[next.Durable])
	flip("on_error", s.OnError == "", old.OnError, next.OnError, onErrorPhrases[next.OnError])
	if old.hasBurst() && next.hasBurst() {
		flip("burst", s.Burst == 0, cmp.Or(Amount(old.Spec.Burst), old.Spec.Limit), s.Limit, "the bucket holds as much as the limit")
	}
	if old.Ladder != nil && next.Ladder != nil {
		flip("ban.within", s.Ban.Within == "", FormatDuration(old.Ladder.Within), FormatDuration(next.Ladder.Within),
			"strikes count for as long as per")
	}
	if old.calendar != nil && next.calendar != nil {
		flip("timezone", s.Timezone == "" && s.TimezoneFrom == "", cmp.Or(old.Spec.TimezoneFrom, old.zoneName()), "UTC",
			"windows follow the clock in UTC")
	}
	return sentences
}

func (p *Policy) hasBurst() bool { return p.Algorithm == TokenBucket && p.Warmup == 0 }
