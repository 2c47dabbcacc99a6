package console

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/words"
	"github.com/freqcap/freqcap/wire"
)

const day = 24 * time.Hour

// link returns a path with a query, from names and values in turn. Empty values are left out.
func link(path string, pairs ...any) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		name := fmt.Sprint(pairs[i])
		if value := fmt.Sprint(pairs[i+1]); value != "" {
			query.Set(name, value)
		}
	}
	return withQuery(path, query)
}

// keyLink is link for one key of a policy.
func keyLink(path, policyName string, key []string, pairs ...any) string {
	address := link(path, append(pairs, "policy", policyName)...)
	return withQuery(address, url.Values{"key": key})
}

func withQuery(address string, query url.Values) string {
	switch text := query.Encode(); {
	case text == "":
		return address
	case strings.Contains(address, "?"):
		return address + "&" + text
	default:
		return address + "?" + text
	}
}

// number writes a whole number in groups of three digits.
func number(n any) string {
	switch n := n.(type) {
	case *int64:
		if n == nil {
			return "unlimited"
		}
		return number(*n)
	case *policy.Amount:
		return number(*n)
	case policy.Amount:
		if n == policy.Unlimited {
			return "unlimited"
		}
		return number(int64(n))
	}
	return words.Number(n)
}

// count writes "1 policy" or "1,200 policies". The plural is needed only where an s does not make it.
func count(n any, noun string, plural ...string) string {
	text := number(n)
	if text != "1" {
		noun = append(plural, noun+"s")[0]
	}
	return text + " " + noun
}

func percent(part, whole int64) string {
	switch share := 100 * float64(part) / float64(max(whole, 1)); {
	case part == 0:
		return "0%"
	case share < 0.1:
		return "<0.1%"
	default:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", share), ".0") + "%"
	}
}

// span writes milliseconds roughly, in the largest unit of which there are at least two.
func span(ms int64) string {
	for _, u := range []struct {
		length time.Duration
		name   string
	}{{day, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}} {
		if size := u.length.Milliseconds(); ms >= 2*size || ms == size {
			return count((ms+size/2)/size, u.name)
		}
	}
	return number(ms) + " ms"
}

// capital starts a sentence of ours with a capital. It leaves alone one that starts with a name.
func capital(text string) string {
	first, _, _ := strings.Cut(text, " ")
	if text == "" || text[0] < 'a' || text[0] > 'z' || strings.ContainsAny(first, "_.") || first == "freqcap" {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

func pastTense(verb string) string {
	if verb == "set" || verb == "reset" {
		return verb
	}
	return strings.TrimSuffix(verb, "e") + "ed"
}

func modeOf(spec policy.Spec) policy.Mode { return cmp.Or(spec.Mode, policy.Enforce) }

var fieldLabels = map[string]string{
	"action": "Actions", "per": "Period", "algorithm": "How it counts", "by": "Counted for", "when": "Only when",
	"cost": "Amount counted", "distinct": "Different values of", "ban.after": "Ban after", "ban.within": "Strikes within",
	"ban.for": "Ban for", "timezone": "Time zone", "timezone_from": "Time zone from", "on_error": "In an outage",
}

// fieldLabel names a field of a policy as the editor does.
func fieldLabel(field string) string { return cmp.Or(fieldLabels[field], capital(field)) }

// fieldValue puts the conditions in a field's value into words, where rows can say them.
func fieldValue(field, value string) string {
	if rules := rulesOf(value); field == "when" && rules != nil {
		return describe(rules)
	}
	if field != "tiers" {
		return value
	}
	tiers := strings.Split(value, "; ")
	for i, tier := range tiers {
		if limit, when, found := strings.Cut(tier, " where "); found {
			tiers[i] = limit + " where " + fieldValue("when", when)
		}
	}
	return strings.Join(tiers, "; ")
}

// plain returns text about a policy with the expressions that the form can show put into words.
func plain(spec policy.Spec, text string) string {
	var pairs []string
	word := func(before, expression, words string, after ...string) {
		for _, end := range after {
			pairs = append(pairs, before+expression+end, before+words+end)
		}
	}
	conditions := []string{spec.When}
	for _, tier := range spec.Tiers {
		conditions = append(conditions, tier.When)
	}
	for _, condition := range conditions {
		if rules := rulesOf(condition); rules != nil {
			word("here ", condition, describe(rules), ",", ";", ".")
		}
	}
	for _, expression := range spec.By {
		if p := partOf(expression); p.Kind == "network" || p.Kind == "address" {
			pairs = append(pairs, "value of "+expression, "IP "+p.Kind)
		}
	}
	if name, ok := attributeOf(spec.Cost); ok {
		word("counts as ", spec.Cost, "its "+name, ";", ".")
	}
	if name, ok := attributeOf(spec.Distinct); ok {
		word(" of ", spec.Distinct, name, " ")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Time shows an instant in the viewer's zone.
func (v *visit) Time(t wire.Time) template.HTML { return v.timeAs(t, v.clockText(t.Time)) }

// Exactly is Time to the second.
func (v *visit) Exactly(t wire.Time) template.HTML {
	return v.timeAs(t, v.clockText(t.Time)+t.Format(":05"))
}

// Relative shows how long ago an instant was, or how soon it comes.
func (v *visit) Relative(t wire.Time) template.HTML {
	switch ms := t.UnixMilli() - v.now.UnixMilli(); {
	case ms > 0:
		return v.timeAs(t, "in "+span(ms))
	case -ms < time.Minute.Milliseconds():
		return v.timeAs(t, "just now")
	default:
		return v.timeAs(t, span(-ms)+" ago")
	}
}

func (v *visit) clockText(t time.Time) string {
	if t = t.In(v.Zone); t.Sub(v.now).Abs() > 180*day {
		return t.Format("2 Jan 2006, 15:04")
	}
	return t.Format("2 Jan, 15:04")
}

func (v *visit) timeAs(t wire.Time, text string) template.HTML {
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s">%s</time>`,
		t.UTC().Format(time.RFC3339), t.In(v.Zone).Format("Monday 2 January 2006, 15:04:05 MST"), template.HTMLEscapeString(text)))
}

var utcStamp = regexp.MustCompile(`\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// Local returns a message with the instants in it put into the viewer's zone.
func (v *visit) Local(text string) string {
	return utcStamp.ReplaceAllStringFunc(text, func(stamp string) string {
		if t, err := time.Parse(time.RFC3339, stamp); err == nil {
			return v.clockText(t)
		}
		return stamp
	})
}
