package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// mostSuggestions bounds each list of suggestions in the editor.
const mostSuggestions = 200

// seen is what traffic suggests for a draft: actions, and the attributes that the draft's actions carry.
type seen struct {
	Actions []string
	// Attributes have an example as their label.
	Attributes []option
}

func seenIn(actions []audit.Action, patterns []string) (s seen) {
	for _, action := range actions {
		if len(s.Actions) < mostSuggestions {
			s.Actions = append(s.Actions, action.Name)
		}
		if len(patterns) > 0 && !slices.ContainsFunc(patterns, func(p string) bool { return policy.MatchAction(p, action.Name) }) {
			continue
		}
		for _, a := range action.Attributes {
			example := fmt.Sprint(a.Example)
			if a.Type == "string" {
				example = typedAs(example)
			}
			known := slices.ContainsFunc(s.Attributes, func(o option) bool { return o.Value == a.Name })
			if !known && len(s.Attributes) < mostSuggestions && a.Type != "object" {
				s.Attributes = append(s.Attributes, option{a.Name, example})
			}
		}
	}
	return s
}

// trial is the editor's "try a request".
type trial struct {
	Fields  []field
	Runs    []run
	Mistake string
}

// run is a stretch of tries that got the same answer, which is the first one's.
type run struct {
	First, Last int
	admin.Tried
}

func (t *trial) fill(v *visit, e *editor) {
	var examples []string
	for _, a := range first(e.Seen.Attributes, 3) {
		examples = append(examples, a.Value+" = "+a.Label)
	}
	t.Fields = []field{
		{Name: "try.subject", Label: "Subject", Value: "u42"},
		{Name: "try.action", Label: "Action", Placeholder: "The first"},
		{Name: "try.times", Label: "Times", Placeholder: "Past the limit"},
		{Name: "try.apart", Label: "Time between", Placeholder: "0s, 10m, 1d"},
		{Name: "try.attrs", Label: "Attributes", Lines: 3, Value: strings.Join(examples, "\n"), Placeholder: "plan = pro"},
	}
	for i, f := range t.Fields {
		if v.posted() {
			t.Fields[i].Value = v.Get(f.Name)
		}
	}
}

func readTrial(v *visit, spec policy.Spec) (t admin.Trial, err error) {
	get := func(name string) string { return strings.TrimSpace(v.Get("try." + name)) }
	t.Request = wire.Request{Action: cmp.Or(get("action"), spec.Action[0]), Subject: get("subject"), Attrs: map[string]any{}}
	for _, line := range split(unixLines(get("attrs")), "\n") {
		name, value, found := strings.Cut(line, "=")
		if !found {
			return t, fault.Invalid.Errorf("write each attribute as name = value, not %.60q", line)
		}
		if name, value = strings.TrimSpace(name), strings.TrimSpace(value); unquoted(value) != value {
			t.Request.Attrs[name] = unquoted(value)
		} else {
			t.Request.Attrs[name] = request.Typed(value)
		}
	}
	t.Times = int(min(max(int64(spec.Limit), spec.Burst, 1)+1, admin.MaxTries))
	if get("times") != "" {
		t.Times, _ = strconv.Atoi(get("times")) // admin refuses 0
	}
	t.Apart, err = policy.ParseDuration(cmp.Or(get("apart"), "0s"))
	return t, err
}

func (c *Console) try(v *visit, e *editor) error {
	var tries []admin.Tried
	t, err := readTrial(v, e.Spec)
	if err == nil {
		tries, err = c.admin.Try(v.ctx(), v.Caller, e.Spec, t)
	}
	if correctable(err) {
		e.Trial.Mistake = fault.Problem(err).Detail
		return nil
	}
	for i, tried := range tries {
		if n := len(e.Trial.Runs); n > 0 && e.Trial.Runs[n-1].Decision.Reason == tried.Decision.Reason {
			e.Trial.Runs[n-1].Last = i + 1
		} else {
			e.Trial.Runs = append(e.Trial.Runs, run{i + 1, i + 1, tried})
		}
	}
	return err
}
