package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

const (
	// topSubjects is how many subjects Refusals.Top names.
	topSubjects = 10
	// maxNames is how many unknown actions, and how many causes of failure, a summary names.
	maxNames = 100
)

// Summary is what a replay found. Events is the sum of Allowed, Refused and Failed.
type Summary struct {
	Events  int64 `json:"events"`
	Allowed int64 `json:"allowed"`
	// Refusals covers the enforced policies together.
	Refusals
	Failed int64     `json:"failed"`
	First  wire.Time `json:"first,omitzero"`
	Last   wire.Time `json:"last,omitzero"`
	// Policies has one entry for each policy, in the order given.
	Policies []PolicySummary `json:"policies"`
	// NoPolicy counts the allowed events whose action no policy names.
	NoPolicy int64 `json:"no_policy"`
	// UnknownActions and Failures name the first hundred actions and causes, commonest first.
	UnknownActions []Count `json:"no_policy_actions"`
	Failures       []Count `json:"failures"`
}

// PolicySummary is what one policy did. An event that several policies refuse counts for
// each. For a shadow policy, Refusals is what it would have refused.
type PolicySummary struct {
	Name    string      `json:"name"`
	Mode    policy.Mode `json:"mode"`
	Matched int64       `json:"matched"`
	Refusals
}

// Refusals counts refused events and the subjects behind them. An absent subject is none.
type Refusals struct {
	Refused  int64 `json:"refused"`
	Subjects int   `json:"subjects_refused"`
	// Top names the ten subjects refused most.
	Top []Count `json:"top_subjects"`
	// BySubject holds every refused subject.
	BySubject map[string]*Count `json:"-"`
}

// Count is how many events share a subject, an action or a cause of failure.
type Count struct {
	Name   string `json:"name"`
	Events int64  `json:"events"`
	// Line is where the earliest of them stands in its file.
	Line int `json:"first_line,omitzero"`
}

// tally is a Summary under way.
type tally struct {
	Summary
	policies          map[string]*PolicySummary
	actions, failures map[string]*Count
}

func newTally(specs []policy.Spec) *tally {
	t := &tally{policies: map[string]*PolicySummary{}, actions: map[string]*Count{}, failures: map[string]*Count{}}
	t.BySubject, t.Policies = map[string]*Count{}, make([]PolicySummary, len(specs))
	for i := range specs {
		p := &t.Policies[i]
		p.Name, p.Mode, p.BySubject = specs[i].Name, cmp.Or(specs[i].Mode, policy.Enforce), map[string]*Count{}
		t.policies[p.Name] = p
	}
	return t
}

func (t *tally) add(event *Event, answer *limiter.Answer) {
	t.Last = wire.UnixMilli(event.At)
	if t.Events++; t.Events == 1 {
		t.First = t.Last
	}
	decision := &answer.Decision
	switch {
	case answer.Err != nil:
		t.Failed++
		count(t.failures, answer.Err.Error(), event, len(t.failures) < maxNames)
		return
	case decision.Reason == wire.ReasonNoPolicy:
		t.NoPolicy++
		count(t.actions, event.Action, event, len(t.actions) < maxNames)
	}
	if decision.Allowed {
		t.Allowed++
	} else {
		t.refuse(event)
	}
	for i := range decision.Limits {
		t.policies[decision.Limits[i].Policy].Matched++
	}
	for _, i := range answer.Refusing {
		t.policies[decision.Limits[i].Policy].refuse(event)
	}
}

func (t *tally) summary() *Summary {
	t.rank()
	for i := range t.Policies {
		t.Policies[i].rank()
	}
	t.UnknownActions, t.Failures = commonest(t.actions, maxNames), commonest(t.failures, maxNames)
	return &t.Summary
}

func (r *Refusals) refuse(event *Event) {
	r.Refused++
	if event.Subject != "" {
		count(r.BySubject, event.Subject, event, true)
	}
}

func (r *Refusals) rank() {
	r.Subjects, r.Top = len(r.BySubject), commonest(r.BySubject, topSubjects)
}

// count adds an event under name, unless the name is new and there is no room.
func count(counts map[string]*Count, name string, event *Event, room bool) {
	if c := counts[name]; c != nil {
		c.Events++
	} else if room {
		name = strings.Clone(name) // or it would keep its whole row alive
		counts[name] = &Count{Name: name, Events: 1, Line: event.Line}
	}
}

func commonest(counts map[string]*Count, most int) []Count {
	top := make([]Count, 0, most+1)
	for _, c := range counts {
		place, _ := slices.BinarySearchFunc(top, c, func(a Count, b *Count) int {
			return cmp.Or(cmp.Compare(b.Events, a.Events), cmp.Compare(a.Name, b.Name))
		})
		top = slices.Insert(top, place, *c)
		top = top[:min(len(top), most)]
	}
	return top
}
