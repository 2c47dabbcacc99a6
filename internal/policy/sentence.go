package policy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/freqcap/freqcap/internal/words"
)

var (
	durabilityPhrases = map[bool]string{
		true:  "usage is stored in the database and survives any loss in Redis",
		false: "usage lasts only as long as Redis keeps it",
	}
	onErrorPhrases = map[OnError]string{
		Deny:  "if no store can decide, requests are refused",
		Allow: "if no store can decide, requests are allowed",
		Local: "if no store can decide, each replica enforces its share of the limit",
	}
	modePhrases = map[Mode]string{
		Shadow: "in shadow mode this is only reported, and nothing is refused",
		Off:    "this policy is off",
	}
)

// Sentence says what the policy does in one line of plain English, such as
// "Each subject may rename_username once per calendar day in Asia/Shanghai."
func (p *Policy) Sentence() string {
	s := &p.Spec
	rule := p.who() + " may " + p.allowance()
	if p.when != nil {
		rule = "where " + cmp.Or(p.when.gloss, s.When) + ", " + rule
	}
	clauses := []string{strings.ToUpper(rule[:1]) + rule[1:]}
	add := func(applies bool, clause string) {
		if applies {
			clauses = append(clauses, clause)
		}
	}
	var tiers []string
	for i, tier := range s.Tiers {
		tier.When = cmp.Or(p.tiers[i].gloss, tier.When)
		tiers = append(tiers, tier.phrase())
	}
	add(len(tiers) > 0, "the limit is instead "+strings.Join(tiers, ", or else "))
	add(p.cost != nil, "each request counts as "+p.cost.named("its ", s.Cost))
	add(p.Ladder != nil, p.Ladder.phrase())
	add(p.Shards > 1, fmt.Sprintf("the count is spread over %d shards", p.Shards))
	add(s.Durable != nil, durabilityPhrases[p.Durable])
	add(s.OnError != "", onErrorPhrases[p.OnError])
	add(p.Mode != Enforce, modePhrases[p.Mode])
	return printable(strings.Join(clauses, "; ")) + "."
}

// named returns a bare attribute's name after a prefix, and the source of any other expression.
func (e *expression) named(prefix, source string) string {
	if e == nil || e.attribute == nil {
		return source
	}
	return prefix + shortName(e.attribute)
}

func (p *Policy) who() string {
	var parts []string
	for i, text := range p.ByParts() {
		switch e := p.by[i]; {
		case e.attribute != nil:
			text = shortName(e.attribute)
		case e.subnet != nil && e.subnet.v4 == 32:
			text = "IP address"
		case e.subnet != nil:
			text = "IP network"
		case !e.is("subject") && !e.is("action"):
			text = "value of " + text
		}
		parts = append(parts, text)
	}
	switch len(parts) {
	case 0:
		return "everybody together"
	case 1:
		return "each " + parts[0]
	}
	return "each combination of " + series(parts, "and")
}

func (p *Policy) actions() string {
	const mostNamed = 5
	var names []string
	for i, action := range p.Spec.Action {
		switch {
		case i == mostNamed && len(p.Spec.Action) > mostNamed+1:
			return fmt.Sprintf("%s or %d other actions", strings.Join(names, ", "), len(p.Spec.Action)-i)
		case action == "*":
			action = "do anything"
		case strings.Contains(action, "*"):
			action = "do anything matching " + action
		}
		names = append(names, action)
	}
	return series(names, "or")
}

func (p *Policy) allowance() string {
	s := &p.Spec
	switch {
	case s.Limit == Unlimited:
		return p.actions() + " without limit, counted " + strings.Replace(p.pace(), ", counted from", " from", 1)
	case s.Limit == 0 && len(s.Tiers) == 0:
		return "never " + p.actions()
	}
	n := int64(s.Limit)
	amount := words.Number(n) + " times"
	switch {
	case p.distinct != nil:
		amount = "with " + words.Count(n, "different value") + " of " + p.distinct.named("", s.Distinct)
	case p.cost != nil && !p.cost.is("1"):
		amount = "for up to " + words.Count(n, "unit")
	case p.Algorithm == Concurrency:
		amount = "up to " + words.Number(n)
	case n == 1:
		amount = "once"
	case n == 2:
		amount = "twice"
	}
	return p.actions() + " " + amount + " " + p.pace()
}

func (p *Policy) pace() string {
	s, span := &p.Spec, strings.TrimPrefix(spoken(p.Per), "1 ")
	if strings.Contains(span, " ") {
		span = spoken(p.Per)
	}
	switch {
	case p.Per == Forever:
		return "in total, ever"
	case p.Algorithm == Calendar:
		return p.calendarPace(span)
	case p.Algorithm == Fixed:
		return "per " + span + ", counted from the first use"
	case p.Algorithm == Sliding && s.Slices > 0:
		return "in any " + span + ", measured in steps of " + spoken(p.Per/s.Slices)
	case p.Algorithm == Sliding:
		return "in any " + span
	case p.Algorithm == Concurrency:
		return "at a time, each held for at most " + spoken(p.Per)
	case p.Algorithm == LeakyBucket && s.Queue > 0:
		return "per " + span + ", evenly spaced, with up to " + words.Number(s.Queue) + " waiting"
	case p.Algorithm == LeakyBucket:
		return "per " + span + ", evenly spaced"
	case p.Warmup > 0:
		return "per " + span + ", after warming up for " + spoken(p.Warmup)
	case s.Burst > 0:
		return "per " + span + " on average, in bursts of up to " + words.Number(s.Burst)
	}
	return "per " + span + ", refilled evenly"
}

func (p *Policy) calendarPace(span string) string {
	zone := p.zoneName()
	if p.zoneFrom != nil {
		zone = "the time zone given by " + p.zoneFrom.named("its ", p.Spec.TimezoneFrom)
	}
	if name, ok := map[int64]string{day: "day", week: "week", month: "month", year: "year"}[p.Per]; ok {
		return "per calendar " + name + " in " + zone
	}
	return "per " + span + " by the clock in " + zone
}

func (t Tier) phrase() string {
	limit := t.Limit.String()
	if t.Burst > 0 {
		limit += " (burst " + given(t.Burst) + ")"
	}
	return limit + " where " + t.When
}

func (l *Ladder) phrase() string {
	if l == nil {
		return ""
	}
	var steps []string
	for _, ms := range l.For {
		if ms == Forever {
			steps = append(steps, "until lifted")
		} else {
			steps = append(steps, "for "+spoken(ms))
		}
	}
	return fmt.Sprintf("after %s within %s comes a ban %s", words.Count(l.After, "strike"), spoken(l.Within), strings.Join(steps, ", then "))
}

// spoken spells a duration in words: "1 hour 30 minutes".
func spoken(ms int64) string {
	var terms []string
	for n, u := range inUnits(ms) {
		terms = append(terms, words.Count(n, u.word))
	}
	return strings.Join(terms, " ")
}
