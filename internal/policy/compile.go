package policy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// The limits on a policy's size.
const (
	maxNameBytes   = 128
	maxTextBytes   = 4096
	maxActionBytes = 256
	maxActions     = 1000
	maxByParts     = 16
	maxTiers       = 100
	maxBanSteps    = 20
	maxStrikes     = 1000
)

// Compile checks a spec and fills in its defaults. The policy holds a canonical copy of the spec.
// An error is one Invalid fault that lists every mistake.
func Compile(spec Spec, stamp Stamp) (*Policy, error) {
	p, found := compile(spec)
	if len(found) > 0 {
		return nil, found.blame(p.Name).err()
	}
	p.Stamp = stamp
	return p, nil
}

// compiler builds a policy. A field that is wrong is left at zero, and rules that need it are skipped.
type compiler struct {
	*Policy
	found mistakes
}

func compile(spec Spec) (*Policy, mistakes) {
	c := compiler{Policy: &Policy{Spec: spec}}
	c.naming()
	c.algorithm()
	c.period()
	c.behaviour()
	c.zone()
	c.keys()
	c.charge()
	c.ladder()
	c.options()
	c.shards()
	c.limits()
	return c.Policy, c.found
}

func (c *compiler) wrong(field, format string, args ...any) { c.found.add(0, field, format, args...) }

var namePattern = regexp.MustCompile(`^\.*[a-z0-9_-][a-z0-9._-]*$`)

func (c *compiler) naming() {
	s := &c.Spec
	s.Name = strings.TrimSpace(s.Name)
	switch c.Name = s.Name; {
	case s.Name == "":
		c.wrong("name", "is required, such as rename-daily")
	case len(s.Name) > maxNameBytes || !namePattern.MatchString(s.Name):
		c.wrong("name", "must be up to %d of the characters a-z 0-9 . _ - (no capitals or spaces), such as rename-daily", maxNameBytes)
	}
	c.text("description", &s.Description, maxTextBytes)
	c.text("message", &s.Message, maxTextBytes)
	if len(s.Action) == 0 {
		c.wrong("action", "is required: the name of an action, or a list of names, in which * matches anything")
	}
	s.Action = bounded(c, "action", s.Action, maxActions)
	for i := range s.Action {
		field := indexed("action", i)
		if c.text(field, &s.Action[i], maxActionBytes) && (s.Action[i] == "" || strings.ContainsFunc(s.Action[i], isHidden)) {
			c.wrong(field, "must be a name such as rename_username, with no line breaks, no-break spaces or invisible characters")
		} else if strings.Contains(s.Action[i], ", ") {
			c.wrong(field, severalActions)
		}
	}
}

const severalActions = "looks like several actions; list them as [login, signup], or in the console one on each line"

func isHidden(r rune) bool { return !unicode.IsPrint(r) }

// text trims a field, and reports whether it can be stored and shown.
func (c *compiler) text(field string, text *string, most int) bool {
	*text = strings.TrimSpace(*text)
	switch {
	case len(*text) > most:
		c.wrong(field, "is %d bytes long; the most is %d", len(*text), most)
	case !utf8.ValidString(*text):
		c.wrong(field, "is not valid UTF-8")
	case strings.ContainsFunc(*text, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) }):
		c.wrong(field, "holds a control character; remove it")
	default:
		return true
	}
	return false
}

// bounded returns a copy of at most most items of a list, and notes a mistake if there were more.
func bounded[T any](c *compiler, field string, list []T, most int) []T {
	if len(list) > most {
		c.wrong(field, "has %d entries; the most is %d", len(list), most)
	}
	return slices.Clone(list[:min(len(list), most)])
}

// choose makes a field canonical and returns it, or returns "" if it is none of the choices.
func choose[S ~string](c *compiler, field string, value *S, choices ...S) S {
	name := S(fieldName(string(*value)))
	if name != "" && !slices.Contains(choices, name) {
		if near, slip := nearest(string(name), choices); slip {
			c.wrong(field, "%.40q is unknown; did you mean %s?", *value, near)
		} else {
			c.wrong(field, "%.40q is not one of %s", *value, series(choices, "and"))
		}
		return ""
	}
	*value = name
	return name
}

func (c *compiler) algorithm() {
	c.Algorithm = choose(c, "algorithm", &c.Spec.Algorithm, Fixed, Calendar, Sliding, TokenBucket, LeakyBucket, Concurrency)
	if c.Spec.Algorithm == "" {
		c.wrong("algorithm", `is required, because "per day" has four meanings: calendar (each day from midnight), `+
			"fixed (24 hours from the first use), sliding (any 24 hours in a row) and token_bucket (refilled evenly "+
			"through the day); there are also leaky_bucket (evenly spaced) and concurrency (held at once)")
	}
}

// is reports whether the algorithm is one of these, or is unknown and so might be.
func (c *compiler) is(algorithms ...Algorithm) bool {
	return c.Algorithm == "" || slices.Contains(algorithms, c.Algorithm)
}

func (c *compiler) period() {
	if c.Spec.Per == "" {
		c.wrong("per", "is required: a period such as 30s, 1h, day or month")
		return
	}
	p, err := parsePeriod(c.Spec.Per)
	switch {
	case err != nil:
		c.wrong("per", "%v", err)
	case p.varies() && !c.is(Calendar):
		c.wrong("per", "a %s varies in length, so it needs algorithm calendar; otherwise write days, such as 30d or 365d", p.text)
	case p.ms == Forever && !c.is(Fixed):
		c.wrong("per", "forever needs algorithm fixed")
	case p.ms < 1 || p.ms > maxSpan && p.ms != Forever:
		c.wrong("per", "must be from 1ms to 10 years (3653d), or forever with algorithm fixed")
	case c.Algorithm == Calendar && !p.varies() && p.ms != week && day%p.ms != 0:
		c.wrong("per", "%s does not fit the calendar: use day, week, month, year or a span that divides a day, such as 15m or 6h; "+
			"fixed and sliding take any span", p.text)
	default:
		c.Per, c.Spec.Per = p.ms, p.text
	}
}

// span makes a duration canonical and returns it.
func (c *compiler) span(field string, text *string, mayBeForever bool) int64 {
	p, err := parseSpan(*text)
	switch {
	case err != nil:
		c.wrong(field, "%v", err)
	case p.ms == Forever && !mayBeForever:
		c.wrong(field, "cannot be forever here; write a duration of up to 10 years (3653d)")
	case p.ms < 1 || p.ms > maxSpan && p.ms != Forever:
		c.wrong(field, "must be from 1ms to 10 years (3653d)")
	default:
		*text = p.text
		return p.ms
	}
	return 0
}

func (c *compiler) behaviour() {
	s := &c.Spec
	c.Mode = cmp.Or(choose(c, "mode", &s.Mode, Enforce, Shadow, Off), Enforce)
	c.Durable = c.Per >= hour
	if s.Durable != nil {
		c.Durable, s.Durable = *s.Durable, new(*s.Durable)
	}
	usual := Local
	if c.Durable {
		usual = Deny
	}
	c.OnError = cmp.Or(choose(c, "on_error", &s.OnError, Deny, Allow, Local), usual)
}

func (c *compiler) zone() {
	s, zone := &c.Spec, time.UTC
	if s.Timezone = strings.TrimSpace(s.Timezone); strings.EqualFold(s.Timezone, "UTC") {
		s.Timezone = "UTC"
	} else if s.Timezone != "" {
		if zone = loadZone(s.Timezone); zone == nil {
			c.wrong("timezone", "%.60q is not an IANA time zone; write one such as Asia/Shanghai or America/New_York, with its capitals", s.Timezone)
		}
	}
	c.zoneFrom = c.optional("timezone_from", &s.TimezoneFrom, yieldsText)
	if c.zoneFrom != nil {
		if name, ok := c.zoneFrom.constant.(string); ok && loadZone(name) == nil {
			c.wrong("timezone_from", "%.60q is not an IANA time zone; for one zone for everybody, write timezone: Asia/Shanghai", name)
		}
	}
	if s.Timezone != "" && s.TimezoneFrom != "" {
		c.wrong("timezone_from", "cannot be used with timezone; for a fallback, write has(attrs.tz) ? attrs.tz : 'Europe/Paris'")
	}
	if c.Algorithm == Calendar {
		c.calendar = &calendar{per: c.Per, zone: zone}
	}
}

func (c *compiler) keys() {
	s := &c.Spec
	c.when = c.optional("when", &s.When, yieldsBool)
	s.By = bounded(c, "by", s.By, maxByParts)
	parts := c.ByParts()
	for i := range parts {
		c.by = append(c.by, c.required(indexed("by", i), &parts[i], yieldsKey))
	}
	copy(s.By, parts)
	subject := slices.IndexFunc(c.by, func(e *expression) bool { return e.is("subject") })
	c.Lead, c.PerSubject = max(0, subject), subject >= 0
}

func (c *compiler) charge() {
	s := &c.Spec
	c.cost = c.optional("cost", &s.Cost, yieldsNumber)
	c.distinct = c.optional("distinct", &s.Distinct, yieldsScalar)
	if s.Cost != "" && s.Distinct != "" {
		c.wrong("cost", "cannot be used with distinct, which counts each different value once")
	}
	if c.cost != nil && c.cost.constant != nil {
		if _, ok := wholeAmount(c.cost.constant); !ok {
			c.wrong("cost", "must be a whole number from 0 to 1,000,000,000,000")
		}
	}
	if c.cost.is("cost") {
		c.cost = nil
	}
	switch {
	case c.distinct != nil || c.cost != nil && !c.cost.readsCost:
		c.CostUse = CostIgnored
	case c.cost != nil:
		c.CostUse = CostDerived
	}
}

func (c *compiler) optional(field string, text *string, want yield) *expression {
	if *text = strings.TrimSpace(*text); *text == "" {
		return nil
	}
	return c.required(field, text, want)
}

func (c *compiler) required(field string, text *string, want yield) *expression {
	if !c.text(field, text, maxTextBytes) {
		return nil
	}
	if *text == "" {
		c.wrong(field, "is required: an expression that gives %s", want.what)
		return nil
	}
	e, err := compileExpression(*text)
	switch {
	case err != nil:
		c.wrong(field, "%v", err)
	case !want.accepts(e.output):
		c.wrong(field, "must give %s, but %.60q gives %s", want.what, *text, e.output)
	default:
		return e
	}
	return nil
}

func (c *compiler) ladder() {
	if c.Spec.Ban == nil {
		return
	}
	ban := new(*c.Spec.Ban)
	c.Spec.Ban, c.Ladder = ban, &Ladder{After: ban.After, Within: c.Per}
	if ban.After < 1 || ban.After > maxStrikes {
		c.wrong("ban.after", "must be the number of strikes that start a ban, from 1 to 1,000")
	}
	if ban.Within != "" {
		c.Ladder.Within = c.span("ban.within", &ban.Within, false)
	} else if c.Per == Forever {
		c.wrong("ban.within", "is required where per is forever: how long a strike counts, such as 1h")
	}
	if len(ban.For) == 0 {
		c.wrong("ban.for", "is required: how long each ban in a row lasts, such as [10m, 1h, 1d]")
	}
	ban.For = bounded(c, "ban.for", ban.For, maxBanSteps)
	for i := range ban.For {
		c.Ladder.For = append(c.Ladder.For, c.span(indexed("ban.for", i), &ban.For[i], true))
	}
}
