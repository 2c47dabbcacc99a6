package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// reader fills a Spec from nodes. It goes by the text of a value and never by the type that YAML
// would guess. Fields are named by paths such as tiers[0].limit; the policy itself is "".
type reader struct {
	found  mistakes
	lines  map[string]int
	failed map[string]bool // fields that could not be read, of which nothing more need be said
}

// fields maps the names in a mapping to where their values go.
type fields map[string]any

func (r *reader) spec(node *yaml.Node) (s Spec) {
	r.mapping(node, "", fields{
		"name": &s.Name, "description": &s.Description, "action": &s.Action, "limit": &s.Limit, "per": &s.Per,
		"algorithm": (*string)(&s.Algorithm), "by": &s.By, "when": &s.When, "tiers": &s.Tiers, "cost": &s.Cost,
		"distinct": &s.Distinct, "ban": &s.Ban, "mode": (*string)(&s.Mode), "timezone": &s.Timezone,
		"timezone_from": &s.TimezoneFrom, "slices": &s.Slices, "burst": &s.Burst, "warmup": &s.Warmup,
		"queue": &s.Queue, "shards": &s.Shards, "durable": &s.Durable, "on_error": (*string)(&s.OnError),
		"message": &s.Message,
	})
	return s
}

var separators = strings.NewReplacer("-", "_", " ", "_")

// fieldName reads "On-Error" as on_error.
func fieldName(text string) string {
	return separators.Replace(strings.ToLower(strings.TrimSpace(text)))
}

func (r *reader) mapping(node *yaml.Node, path string, known fields) {
	if node.Kind != yaml.MappingNode {
		r.fail(path, "expected fields written as name: value, not %s", describe(node))
		return
	}
	prefix := strings.TrimPrefix(path+".", ".")
	given := map[string]bool{}
	for key, value := range pairs(node) {
		name := fieldName(key.Value)
		first, repeated := r.lines[prefix+name]
		switch target := known[name]; {
		case target == nil:
			r.unknown(key, prefix, known)
		case repeated:
			r.found.add(key.Line, prefix+name, "is also given on line %d; keep one", first)
		default:
			r.lines[prefix+name] = key.Line
			if given[name] = !isNull(value); given[name] {
				r.value(value, prefix+name, target)
			} else if name == "by" && value.Value == "" {
				r.fail(name, "is blank; write [] for one counter for everybody, or [subject] for one each")
			}
		}
	}
	if known["limit"] != nil && !given["limit"] && !r.failed[prefix+"limit"] {
		r.fail(prefix+"limit", "is required: a whole number such as 100, or unlimited")
	}
}

// synonyms lists what other limiters, and people, call the fields.
var synonyms = map[string][]string{
	"name":        {"id", "title", "policy"},
	"description": {"comment", "note", "notes"},
	"action":      {"event", "events", "endpoint", "route", "path", "resource", "operation"},
	"limit":       {"rate", "max", "maximum", "cap", "quota", "count", "times", "requests", "max_requests", "requests_per_unit"},
	"per":         {"window", "period", "interval", "duration", "unit", "every", "ttl", "time_window"},
	"algorithm":   {"type", "kind", "strategy", "algo"},
	"by":          {"key", "keys", "key_by", "group_by", "scope", "subject"},
	"when":        {"if", "condition", "conditions", "match", "filter", "where"},
	"cost":        {"weight", "amount"},
	"distinct":    {"unique"},
	"mode":        {"enabled", "disabled", "shadow", "shadow_mode", "dry_run"},
	"timezone":    {"tz", "zone"},
	"burst":       {"capacity", "bucket_size"},
	"after":       {"strikes", "threshold"},
	"within":      {"window", "period", "per"},
	"for":         {"duration", "length"},
}

func (r *reader) unknown(key *yaml.Node, prefix string, known fields) {
	if len(r.found) >= maxMistakes {
		return
	}
	field := prefix + printable(fmt.Sprintf("%.60s", key.Value))
	if key.Value != "" && strings.Trim(key.Value, "0123456789") == "" {
		r.found.add(key.Line, field, "unknown field; between { and } a comma ends a value, so write 1000 for 1,000")
		return
	}
	names := slices.Sorted(maps.Keys(known))
	name, slip := nearest(fieldName(key.Value), names)
	for _, meant := range names {
		if slices.Contains(synonyms[meant], fieldName(key.Value)) {
			name, slip = meant, true
		}
	}
	if !slip {
		r.found.add(key.Line, field, "unknown field; the nearest is %q, of %s", name, series(names, "and"))
		return
	}
	r.found.add(key.Line, field, "unknown field; did you mean %q?", name)
	if _, given := r.lines[prefix+name]; !given {
		r.failed[prefix+name] = true
	}
}

func (r *reader) value(node *yaml.Node, path string, target any) {
	switch target := target.(type) {
	case *[]string:
		if path == "action" && node.Style == 0 && strings.Contains(node.Value, ",") {
			r.fail(path, severalActions)
		}
		*target = []string{}
		r.list(node, path, func(item *yaml.Node, path string) {
			var text string
			r.value(item, path, &text)
			*target = append(*target, text)
		})
	case *[]Tier:
		r.list(node, path, func(item *yaml.Node, path string) {
			var t Tier
			r.mapping(item, path, fields{"when": &t.When, "limit": &t.Limit, "burst": &t.Burst})
			*target = append(*target, t)
		})
	case **BanSpec:
		ban := &BanSpec{}
		r.mapping(node, path, fields{"after": &ban.After, "within": &ban.Within, "for": &ban.For})
		*target = ban
	default:
		if node.Kind != yaml.ScalarNode || isNull(node) {
			r.fail(path, `expected a single value, not %s; text that holds ": " or starts with [ or { needs quotes`, describe(node))
		} else if err := readScalar(node.Value, path, target); err != nil {
			r.fail(path, "%v", err)
		}
	}
}

// list reads each item of a list. A single value stands for a list of one.
func (r *reader) list(node *yaml.Node, path string, read func(item *yaml.Node, path string)) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	if len(items) > maxActions {
		r.fail(path, "has %d entries; no list may have more than %d", len(items), maxActions)
		return
	}
	for i, item := range items {
		r.lines[indexed(path, i)] = item.Line
		read(item, indexed(path, i))
	}
}

var switches = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func readScalar(text, path string, target any) (err error) {
	switch target := target.(type) {
	case *string:
		*target = text
	case *Amount:
		*target, err = ParseAmount(text)
	case *int64:
		// A Spec cannot tell 0 from a field that was left out, which is the same only for a queue.
		if *target, err = parseWhole(text, "a whole number such as 10"); err == nil && *target == 0 && path != "queue" {
			return errors.New("must be more than 0")
		}
	case **bool:
		*target = new(bool)
		**target, err = ParseSwitch(text)
	}
	return err
}

// ParseSwitch reads true or false, which may also be written yes, no, on or off.
func ParseSwitch(text string) (bool, error) {
	on, ok := switches[fieldName(text)]
	if !ok {
		return false, fmt.Errorf("%.40q is not true or false", text)
	}
	return on, nil
}

func (r *reader) fail(path, format string, args ...any) {
	r.failed[path] = true
	r.found.add(r.line(path), path, format, args...)
}

func (r *reader) hasFailed(path string) bool {
	return r.failed[path] || path != "" && r.hasFailed(parent(path))
}

// line returns the line of a field or, if it was left out, of what should hold it.
func (r *reader) line(path string) int {
	if line, ok := r.lines[path]; ok {
		return line
	}
	return r.line(parent(path))
}

func parent(path string) string { return path[:max(0, strings.LastIndexAny(path, ".["))] }

func indexed(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case node.Kind == yaml.MappingNode:
		return "a set of fields"
	case isNull(node):
		return "an empty value"
	}
	return fmt.Sprintf("%.40q", node.Value)
}
