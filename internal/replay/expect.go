package replay

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/rows"
	"github.com/freqcap/freqcap/wire"
)

// The fields of an answer that a step may expect.
var (
	decisionFields = []string{"allowed", "reason", "policy", "message", "remaining", "retry_after_ms", "wait_ms", "granted", "degraded"}
	limitFields    = []string{"policy", "key", "limit", "remaining", "used", "reset_at", "shadow", "would_refuse"}
	expectFields   = slices.Concat(decisionFields, []string{"limits", "error"})

	// zeros holds the fields that an answer leaves out at their zero value.
	zeros = map[string]string{"wait_ms": "0", "granted": "0", "degraded": "false", "shadow": "false"}
)

// expectation is what a step asks of each answer.
type expectation struct {
	// failure is an HTTP status or a part of the error's text. Where it is empty, any error fails the step.
	failure string
	fields  []expected
}

// expected is one field of the decision or, where policy is set, of that policy's entry in its limits.
type expected struct {
	policy, field string
	value         string // as show writes it
}

func (r *testReader) expectation(node *yaml.Node) (e expectation) {
	fields := r.mapping(node, "expect", expectFields...)
	if failure := fields["error"]; failure != nil {
		if e.failure = r.text(failure, "error"); e.failure == "" || len(fields) > 1 {
			r.fail(failure, "error takes a status such as 409, or some words of the message, and stands alone in expect")
		}
		return e
	}
	e.fields = r.expected(fields, "", decisionFields)
	if fields["limits"] == nil {
		return e
	}
	for _, entry := range r.list(node, fields, "limits") {
		limit := r.mapping(entry, "an entry of limits", limitFields...)
		if limit["policy"] == nil {
			r.fail(entry, "an entry of limits needs policy, to say which it is")
			break
		}
		e.fields = append(e.fields, r.expected(limit, r.text(limit["policy"], "policy"), limitFields)...)
	}
	return e
}

func (r *testReader) expected(fields map[string]*yaml.Node, of string, names []string) (all []expected) {
	for _, name := range names {
		node := fields[name]
		if node == nil {
			continue
		}
		want := value(node)
		switch {
		case want == nil:
		case name == "reset_at":
			want = wire.UnixMilli(r.instant(node, name)).Format("2006-01-02T15:04:05.000Z")
		case name == "remaining" || name == "limit" || name == "used" || name == "granted" || strings.HasSuffix(name, "_ms"):
			n, err := rows.Whole(name, r.text(node, name), false)
			r.check(node, err)
			want = n
		case name == "allowed" || name == "degraded" || name == "shadow" || name == "would_refuse":
			on, err := policy.ParseSwitch(r.text(node, name))
			r.check(node, err)
			want = on
		}
		all = append(all, expected{of, name, show(want)})
	}
	return all
}

// mismatch says how an answer differs from what was expected, or returns "".
func (e *expectation) mismatch(decision *wire.Decision, err error) string {
	if err != nil {
		status := strconv.Itoa(int(fault.KindOf(err)))
		switch {
		case e.failure == "":
			return fmt.Sprintf("expected a decision, got error %s: %v", status, err)
		case e.failure != status && !strings.Contains(err.Error(), e.failure):
			return fmt.Sprintf("expected error %s, got error %s: %v", e.failure, status, err)
		}
		return ""
	}
	text, _ := json.Marshal(decision) // a decision holds nothing that JSON cannot
	if e.failure != "" {
		return fmt.Sprintf("expected error %s, got a decision\n%s", e.failure, text)
	}
	answer, err := request.ParseAttrs(text)
	if err != nil {
		return err.Error()
	}
	var wrong []string
	for _, want := range e.fields {
		from, name := answer, want.field
		if want.policy != "" {
			from, name = limitOf(answer, want.policy), want.policy+"."+name
		}
		got := show(from[want.field])
		if zero, ok := zeros[want.field]; ok && got == absent && want.value != absent {
			got = zero
		}
		if got != want.value {
			wrong = append(wrong, fmt.Sprintf("%s: expected %s, got %s", name, want.value, got))
		}
	}
	if wrong == nil {
		return ""
	}
	return fmt.Sprintf("%s\n%s", strings.Join(wrong, "; "), text)
}

// limitOf returns a policy's entry in the limits of an answer, or nil.
func limitOf(answer map[string]any, name string) map[string]any {
	limits, _ := answer["limits"].([]any)
	for _, entry := range limits {
		if limit, _ := entry.(map[string]any); limit["policy"] == name {
			return limit
		}
	}
	return nil
}

const absent = "nothing"

// show writes a value so that those which a test takes as equal, such as 42 and "42", read alike.
func show(value any) string {
	switch value := value.(type) {
	case nil:
		return absent
	case string:
		if value == "" || value == absent || strings.ContainsFunc(value, func(r rune) bool { return r == ' ' || r == ',' || !strconv.IsPrint(r) }) {
			return strconv.Quote(value)
		}
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = show(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return fmt.Sprint(value)
}
