package audit

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/replay"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

const (
	// maxBacktests is how many a replica runs at once.
	maxBacktests   = 2
	backtestBudget = 30 * time.Minute
)

// Draft asks what would have happened under other policies.
type Draft struct {
	// Policies are added to those in force, or replace those of the same names. One in shadow is tried as enforced.
	Policies []policy.Spec
	// Prune leaves out every other policy that the caller sees.
	Prune bool
	// Span chooses among the recorded traffic, and defaults to the last week.
	Span
	// Events, if not nil, is an event file to replay instead. Timezone is that of its times that have no offset.
	Events   []byte
	Timezone string
}

// Backtest is a replay of past traffic under today's policies and under a draft, side by side.
type Backtest struct {
	Job
	// Policies names those that the draft adds, changes or removes, and Actions their patterns.
	Policies []string `json:"policies"`
	Actions  []string `json:"actions"`
	// Source is recorded or file.
	Source string `json:"source"`
	Span
	// Percent is how far it has come.
	Percent int `json:"percent"`
	// Events counts the consumes and records of those actions that have been replayed.
	Events int64 `json:"events"`
	// Result is nil until it is done.
	Result *Result `json:"result,omitzero"`
}

// Result compares the two replays.
type Result struct {
	// Subjects is how many different ones the events had.
	Subjects int `json:"subjects"`
	// Today and Draft are all that each refuses of the events.
	Today Share `json:"today"`
	Draft Share `json:"draft"`
	// NewlyRefused is what the draft refuses and today's policies allow, and NewlyAllowed the reverse.
	NewlyRefused Share `json:"newly_refused"`
	NewlyAllowed Share `json:"newly_allowed"`
	// Policies has each policy's own refusals, for those that the draft changes.
	Policies []PolicyResult `json:"policies"`
	// Who lists the hundred subjects whose refusals change most.
	Who []Affected `json:"who"`
	// Failed counts the events that only the draft answers with an error, and Failures names the causes.
	Failed   int64    `json:"failed"`
	Failures []string `json:"failures,omitempty"`
	// Unseen counts the requests that were counted but not kept, and so could not be replayed.
	Unseen int64 `json:"unseen"`
	// Notes say what else the replay could not see.
	Notes []string `json:"notes"`
}

// Share counts events, and the subjects behind them.
type Share struct {
	Events   int64 `json:"events"`
	Subjects int   `json:"subjects"`
}

// PolicyResult is what one policy refuses, or would in shadow.
type PolicyResult struct {
	Name    string `json:"name"`
	Matched int64  `json:"matched"`
	Today   int64  `json:"today"`
	Draft   int64  `json:"draft"`
}

// Affected is a subject with its number of events, and of refusals in each replay.
type Affected struct {
	Subject string `json:"subject"`
	Events  int64  `json:"events"`
	Today   int64  `json:"today"`
	Draft   int64  `json:"draft"`
}

// StartBacktest returns the back-test once it has ended or after two seconds. It then goes on in the
// background, and any replica can tell how it stands.
func (a *Auditor) StartBacktest(ctx context.Context, caller *catalog.Caller, d Draft) (Backtest, error) {
	t, err := a.newTrial(ctx, caller, d)
	if err != nil {
		return Backtest{}, err
	}
	select {
	case a.backtests <- struct{}{}:
	default:
		return Backtest{}, fault.Unavailable.Errorf("%d back-tests are running here; wait for one, or cancel it", maxBacktests)
	}
	t.after = func(context.Context) { <-a.backtests }
	ended, err := a.start(ctx, &t.task)
	if ended == nil {
		<-a.backtests
		return Backtest{}, cmp.Or(err, fault.Unavailable.Errorf("another job started at the same instant; try again"))
	}
	await(ctx, ended)
	// A caller that has gone has not learnt the ID, and could never cancel.
	if ctx.Err() != nil {
		_ = a.store.CancelJob(a.life, t.row.ID)
	}
	return a.Backtest(ctx, caller, t.row.ID)
}

func (a *Auditor) newTrial(ctx context.Context, caller *catalog.Caller, d Draft) (t *trial, err error) {
	t = &trial{Auditor: a, file: d.Events, status: Backtest{Source: "file"}}
	t.task = task{row: store.Job{Kind: store.BacktestJob, Author: caller.Name}, detail: &t.status, job: &t.status.Job, work: t.run}
	if t.zone, err = replay.Zone(d.Timezone); err != nil {
		return nil, err
	}
	if d.Events == nil {
		if t.span, err = d.resolve(a.now(), 7*store.Day, store.Minute); err != nil {
			return nil, err
		}
		t.status.Source, t.status.Span = "recorded", spanOf(t.span)
	} else if d.Span != (Span{}) {
		return nil, fault.Invalid.Errorf("from and until choose among recorded traffic; a file is replayed whole")
	}
	if t.scope, err = a.scopeOf(ctx, caller); err != nil {
		return nil, err
	}
	today, draft, err := t.compare(d)
	if err != nil {
		return nil, err
	}
	t.replayed = t.actionsToReplay()
	for i, specs := range [][]policy.Spec{today, draft} {
		specs = slices.DeleteFunc(specs, t.isApart)
		for _, spec := range specs {
			t.involved = append(t.involved, spec.Name)
		}
		if t.catalogs[i], err = catalog.Of(specs); err != nil {
			return nil, err
		}
	}
	t.involved = distinct(t.involved)
	return t, nil
}

func (t *trial) actionsToReplay() []string {
	actions := slices.Clone(t.status.Actions)
	for _, p := range t.set.All() {
		if slices.ContainsFunc(p.Spec.Action, func(a string) bool { return policy.MatchAny(t.status.Actions, a) }) ||
			slices.ContainsFunc(t.status.Actions, func(a string) bool { return policy.MatchAny(p.Spec.Action, a) }) {
			actions = append(actions, p.Spec.Action...)
		}
	}
	return distinct(actions)
}

// isApart reports whether a policy is unchanged, and certain to meet no replayed event.
func (t *trial) isApart(spec policy.Spec) bool {
	if _, changed := slices.BinarySearch(t.status.Policies, spec.Name); changed {
		return false
	}
	return !slices.ContainsFunc(spec.Action, func(a string) bool { return strings.Contains(a, "*") || policy.MatchAny(t.replayed, a) })
}

// compare returns the two sets of policies, and notes which differ.
func (t *trial) compare(d Draft) (today, draft []policy.Spec, err error) {
	changed := func(spec policy.Spec) {
		t.status.Policies, t.status.Actions = append(t.status.Policies, spec.Name), append(t.status.Actions, spec.Action...)
	}
	drafted := map[string]bool{}
	for _, spec := range d.Policies {
		old := t.set.Named(spec.Name)
		if !t.Covers(spec.Action) || old != nil && !t.sees(old.Name) {
			return nil, nil, fault.Forbidden.Errorf("policy %s reaches beyond the actions of the key %s", spec.Name, t.Name)
		}
		if old == nil || !replaysAlike(old.Spec, spec) || len(d.Policies) == 1 {
			if changed(spec); old != nil {
				changed(old.Spec)
			}
			if spec.Mode == policy.Shadow {
				spec.Mode = policy.Enforce
			}
		}
		drafted[spec.Name], draft = true, append(draft, spec)
	}
	for _, p := range t.set.All() {
		if today = append(today, p.Spec); drafted[p.Name] {
			continue
		}
		if d.Prune && t.sees(p.Name) {
			changed(p.Spec)
		} else {
			draft = append(draft, p.Spec)
		}
	}
	t.status.Policies, t.status.Actions = distinct(t.status.Policies), distinct(t.status.Actions)
	if len(t.status.Policies) == 0 {
		return nil, nil, fault.Invalid.Errorf("the draft changes no policy, so there is nothing to back-test")
	}
	return today, draft, nil
}

// replaysAlike reports whether a draft is the stored spec, apart from a durable that freqcap wrote out for it.
func replaysAlike(stored, draft policy.Spec) bool {
	if draft.HasAmbiguousDefault() {
		draft.Durable = stored.Durable
	}
	return reflect.DeepEqual(stored, draft)
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// Backtests returns up to limit back-tests, from the one before this ID or else the newest.
func (a *Auditor) Backtests(ctx context.Context, before int64, limit int) ([]Backtest, error) {
	return a.readBacktests(ctx, store.JobFilter{Before: before, Limit: limit})
}

func (a *Auditor) readBacktests(ctx context.Context, f store.JobFilter) ([]Backtest, error) {
	f.Kind = store.BacktestJob
	rows, err := a.store.Jobs(ctx, f)
	all := make([]Backtest, len(rows))
	for i := range rows {
		err = cmp.Or(err, json.Unmarshal([]byte(rows[i].Detail), &all[i]))
		all[i].fill(&rows[i])
	}
	return all, err
}

// Backtest returns how a back-test stands, if the caller covers its actions.
func (a *Auditor) Backtest(ctx context.Context, caller *catalog.Caller, id int64) (Backtest, error) {
	found, err := a.readBacktests(ctx, store.JobFilter{ID: cmp.Or(id, -1), Limit: 1})
	if err != nil || len(found) == 0 || !caller.Covers(found[0].Actions) {
		return Backtest{}, cmp.Or(err, fault.NotFound.Errorf("there is no back-test %d", id))
	}
	return found[0], nil
}

// CancelBacktest stops a back-test within a second, on whichever replica it runs. One that has ended stays as it is.
func (a *Auditor) CancelBacktest(ctx context.Context, caller *catalog.Caller, id int64) (Backtest, error) {
	b, err := a.Backtest(ctx, caller, id)
	if err != nil || b.State != Running {
		return b, err
	}
	b.State, b.EndedAt = Cancelled, wire.UnixMilli(a.now())
	return b, a.store.CancelJob(ctx, id)
}
