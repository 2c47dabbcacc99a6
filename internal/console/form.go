package console

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/internal/policy"
)

// maxRows bounds each list in the form. It is above what a policy may hold.
const maxRows = 200

// form is a policy as the editor's controls hold it. Nothing in it need be valid.
type form struct {
	// values holds the single controls, by name.
	values url.Values
	By     []part
	When   condition
	Tiers  []tier
}

// part is one of the things that a policy counts separately for.
type part struct{ Kind, Text string }

type tier struct {
	When         condition
	Limit, Burst string
}

var (
	networkPart = regexp.MustCompile(`^subnet\((.+), (24|32), 64\)$`)
	periodText  = regexp.MustCompile(`^(\d+)([a-z]+)$`)
	// periodUnits is in order of rising length.
	periodUnits = []option{{"ms", "milliseconds"}, {"s", "seconds"}, {"m", "minutes"}, {"h", "hours"}, {"d", "days"}, {"w", "weeks"},
		{"month", "months"}, {"year", "years"}, {"forever", "ever"}}
	periodWords = map[string]string{"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week", "month": "month", "year": "year"}
)

func partOf(expression string) part {
	if name, ok := attributeOf(expression); ok {
		return part{"attribute", name}
	}
	if m := networkPart.FindStringSubmatch(expression); m != nil {
		if name, ok := attributeOf(m[1]); ok {
			return part{map[string]string{"24": "network", "32": "address"}[m[2]], name}
		}
	}
	if expression == "subject" || expression == "action" {
		return part{Kind: expression}
	}
	return part{"expression", oneLine(expression)}
}

func (p part) expression() string {
	switch {
	case p.Kind == "subject" || p.Kind == "action":
		return p.Kind
	case p.Kind == "expression" || p.Text == "":
		return p.Text
	case p.Kind == "network":
		return "subnet(" + attribute(p.Text) + ", 24, 64)"
	case p.Kind == "address":
		return "subnet(" + attribute(p.Text) + ", 32, 64)"
	}
	return attribute(p.Text)
}

// What a browser sends back differs in its line breaks from what it was given.
var (
	oneLine   = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ").Replace
	unixLines = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace
)

func optional(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

// splitPeriod returns a period as a number of one unit.
func splitPeriod(per string) (n, unit string) {
	if m := periodText.FindStringSubmatch(per); m != nil {
		return m[1], m[2]
	}
	for unit, word := range periodWords {
		if word == per {
			return "1", unit
		}
	}
	if ms, err := policy.ParseDuration(per); err == nil && ms != policy.Forever {
		for _, unit := range []string{"d", "h", "m", "s", "ms"} {
			if size, _ := policy.ParseDuration("1" + unit); ms%size == 0 {
				return optional(ms / size), unit
			}
		}
	}
	return "1", per
}

func formOf(s policy.Spec) *form {
	f := &form{values: url.Values{}, When: conditionOf(unixLines(s.When))}
	ban := cmp.Or(s.Ban, &policy.BanSpec{})
	n, unit := splitPeriod(s.Per)
	counts, counted := "", cmp.Or(s.Cost, s.Distinct)
	if counted != "" {
		p := partOf(counted)
		if p.Kind != "attribute" {
			p = part{"expression", oneLine(counted)}
		}
		counts, counted = map[bool]string{true: "cost-", false: "distinct-"}[s.Cost != ""]+p.Kind, p.Text
	}
	for name, value := range map[string]string{
		"name": s.Name, "description": s.Description, "action": strings.Join(s.Action, "\n"), "message": s.Message,
		"limit": s.Limit.String(), "per": n, "unit": unit, "algorithm": string(s.Algorithm), "timezone": s.Timezone,
		"burst": optional(s.Burst), "queue": optional(s.Queue), "counts": counts, "counted": counted, "on_error": string(s.OnError),
		"ban.after": optional(ban.After), "ban.within": ban.Within, "ban.for": strings.Join(ban.For, ", "),
	} {
		f.values.Set(name, value)
	}
	if s.Durable != nil {
		f.values.Set("durable", strconv.FormatBool(*s.Durable))
	}
	if s.By == nil {
		s.By = []string{"subject"}
	}
	for _, expression := range s.By {
		f.By = append(f.By, partOf(expression))
	}
	for _, t := range s.Tiers {
		f.Tiers = append(f.Tiers, tier{conditionOf(unixLines(t.When)), t.Limit.String(), optional(t.Burst)})
	}
	return f
}

func readPolicyForm(values url.Values) *form {
	f := &form{values: values, When: readCondition(values, "when")}
	for i := range min(len(values["by.kind"]), len(values["by.text"]), maxRows) {
		f.By = append(f.By, part{values["by.kind"][i], strings.TrimSpace(values["by.text"][i])})
	}
	for i := 0; i < maxRows && values.Has(tierPath(i)+".limit"); i++ {
		path := tierPath(i)
		f.Tiers = append(f.Tiers, tier{readCondition(values, path+".when"), f.Get(path + ".limit"), f.Get(path + ".burst")})
	}
	return f
}

func tierPath(i int) string { return fmt.Sprintf("tiers[%d]", i) }

func readCondition(values url.Values, path string) condition {
	c := condition{Text: unixLines(values.Get(path)), Raw: values.Has(path + ".raw")}
	attributes, asks, wants := values[path+".attribute"], values[path+".test"], values[path+".value"]
	for i := range min(len(attributes), len(asks), len(wants), maxRows) {
		c.Rules = append(c.Rules, rule{strings.TrimSpace(attributes[i]), asks[i], strings.TrimSpace(wants[i])})
	}
	return c
}

// Get returns what a single control holds.
func (f *form) Get(name string) string { return strings.TrimSpace(unixLines(f.values.Get(name))) }

func (f *form) per() string {
	n, unit := f.Get("per"), f.Get("unit")
	switch {
	case unit == "forever":
		return unit
	case n == "1" && periodWords[unit] != "":
		return periodWords[unit]
	case n == "":
		return ""
	}
	return n + unit
}

// Period is the period in words: "day", "6 hours".
func (f *form) Period() string {
	n, unit := f.Get("per"), f.Get("unit")
	if word := map[string]string{"60m": "hour", "24h": "day", "7d": "week"}[n+unit]; word != "" {
		return word
	}
	if n == "1" && periodWords[unit] != "" {
		return periodWords[unit]
	}
	if n == "" || unit == "forever" {
		return "period"
	}
	return n + " " + cmp.Or(periodWords[unit], "millisecond") + "s"
}

// AnyPeriod is Period as it follows "in any".
func (f *form) AnyPeriod() string {
	return cmp.Or(map[string]string{"day": "24 hours", "week": "7 days", "hour": "60 minutes"}[f.Period()], f.Period())
}

// document returns the fields that the form has controls for. One that it leaves out is nil.
func (f *form) document() document {
	only := func(algorithm policy.Algorithm, text string) string {
		if f.Get("algorithm") != string(algorithm) {
			return ""
		}
		return text
	}
	d := document{"per": f.per(), "when": f.When.expression(), "action": split(f.Get("action"), "\n"), "cost": nil, "distinct": nil,
		"timezone": only(policy.Calendar, f.Get("timezone")), "burst": only(policy.TokenBucket, f.Get("burst")),
		"queue": only(policy.LeakyBucket, f.Get("queue")), "by": nil, "tiers": nil, "ban": nil}
	for _, name := range []string{"name", "description", "limit", "algorithm", "message", "durable", "on_error"} {
		d[name] = f.Get(name)
	}
	if field, kind, _ := strings.Cut(f.Get("counts"), "-"); field == "cost" || field == "distinct" {
		d[field] = part{kind, f.Get("counted")}.expression()
	}
	by := []string{}
	for _, p := range f.By {
		by = append(by, p.expression())
	}
	if !slices.Equal(by, []string{"subject"}) {
		d["by"] = by
	}
	var tiers []document
	for _, t := range f.Tiers {
		tiers = append(tiers, document{"when": t.When.expression(), "limit": t.Limit, "burst": only(policy.TokenBucket, t.Burst)}.given())
		d["tiers"] = tiers
	}
	if after, within, lasts := f.Get("ban.after"), f.Get("ban.within"), f.Get("ban.for"); after+within+lasts != "" {
		d["ban"] = document{"after": after, "within": within, "for": split(lasts, ",")}.given()
	}
	return d
}

func split(text, separator string) []string {
	items := []string{}
	for item := range strings.SplitSeq(text, separator) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// incomplete says, by field, what the form lacks that a policy made from it would not show.
func (f *form) incomplete() map[string]string {
	found := map[string]string{"when": f.When.incomplete()}
	for i, t := range f.Tiers {
		found[tierPath(i)+".when"] = t.When.incomplete()
		if t.When.expression() == "" {
			found[tierPath(i)+".when"] = "say who gets this limit"
		}
	}
	for _, p := range f.By {
		if p.expression() == "" {
			found["by"] = "name the attribute to count by"
		}
	}
	if f.Get("counts") != "" && f.Get("counted") == "" {
		found["cost"] = "name the attribute to count"
	}
	return found
}

// rearrange carries out a button that adds or removes a row: "add-rule when", "remove-tier 2".
func (f *form) rearrange(verb, path string, row int) {
	c := &f.When
	for i := range f.Tiers {
		if path == tierPath(i)+".when" {
			c = &f.Tiers[i].When
		}
	}
	switch verb {
	case "add-part":
		f.By = append(f.By, part{Kind: map[bool]string{true: "subject", false: "attribute"}[len(f.By) == 0]})
	case "remove-part":
		f.By = without(f.By, row)
	case "add-tier":
		f.Tiers = append(f.Tiers, tier{When: condition{Rules: []rule{{Test: "=="}}}})
	case "remove-tier":
		f.Tiers = without(f.Tiers, row)
	case "raise-tier":
		if row > 0 && row < len(f.Tiers) {
			f.Tiers[row-1], f.Tiers[row] = f.Tiers[row], f.Tiers[row-1]
		}
	case "add-rule":
		c.Rules = append(c.Rules, rule{Test: "=="})
	case "remove-rule":
		c.Rules = without(c.Rules, row)
	case "as-cel":
		*c = condition{Text: c.expression(), Raw: true}
	case "as-rules":
		*c = conditionOf(strings.TrimSpace(c.Text))
	}
}

func without[T any](rows []T, i int) []T {
	if i < 0 || i >= len(rows) {
		return rows
	}
	return slices.Delete(rows, i, i+1)
}
