package audit

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

const (
	// runBudget is how long a run may work. The next one goes on from where it stopped.
	runBudget = 10 * time.Minute
	// maxFindings bounds the findings of each severity that a run keeps.
	maxFindings = 200
)

// Audit is a scheduled job.
type Audit struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schedule is a cron expression, or off.
	Schedule string    `json:"schedule"`
	Next     wire.Time `json:"next,omitzero"`
	// Last is the latest run, without its findings, or nil.
	Last *Run `json:"last,omitzero"`
	// Open are the findings of the latest run that was done, gravest first.
	Open []Finding `json:"open"`
}

// Run is one run of an audit.
type Run struct {
	Job
	Audit string `json:"audit"`
	// Period is the scheduled instant that it stands for, and zero for a run by hand.
	Period  wire.Time `json:"period,omitzero"`
	Summary string    `json:"summary,omitempty"`
	// Found counts the findings, of which at most 200 of each severity are kept.
	Found    int       `json:"found"`
	Findings []Finding `json:"findings,omitempty"`
	// Partial is true if it ran out of time.
	Partial bool `json:"partial,omitzero"`
}

// runDetail is what is stored of a run.
type runDetail struct {
	Run
	// Series and Key name the counter at which a partial run stopped.
	Series int64  `json:"series,omitzero"`
	Key    []byte `json:"key,omitzero"`
}

// The severities of a finding. A notice is never sent as an alert.
const (
	Critical = "critical"
	Warning  = "warning"
	Notice   = "notice"
)

var severities = []string{Critical, Warning, Notice}

// Finding is something that an audit found. It stays open until a run no longer finds it.
type Finding struct {
	Audit    string `json:"audit"`
	Kind     string `json:"kind"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Lead
	Action string `json:"action,omitempty"`
	// At is when the thing happened or will, if it has a time.
	At wire.Time `json:"at,omitzero"`
	// Since is the start of the first of the successive runs that found it.
	Since wire.Time `json:"since"`
}

// identity is the same for a finding in every run.
func (f *Finding) identity() string {
	return fmt.Sprintf("%q", []any{f.Kind, f.Subject, f.Policy, f.Key, f.Action, f.At.String()})
}

// pass is a run under way.
type pass struct {
	*Auditor
	scope
	*pacer
	deadline time.Time
	// cursor is the counter from which to go on.
	cursor   store.CounterID
	summary  string
	findings map[string][]Finding
	found    int
}

var errOutOfTime = errors.New("the run is out of time")

// rest is called between the steps of a run, and returns an error if it must end.
func (p *pass) rest(ctx context.Context) error {
	if time.Now().After(p.deadline) {
		return errOutOfTime
	}
	return p.pacer.rest(ctx)
}

func (p *pass) find(f Finding, format string, args ...any) {
	if p.found++; len(p.findings[f.Severity]) < maxFindings {
		f.Message = fmt.Sprintf(format, args...)
		p.findings[f.Severity] = append(p.findings[f.Severity], f)
	}
}

func (all audits) named(name string) (*audit, error) {
	var names []string
	for _, x := range all {
		if names = append(names, x.name); x.name == name {
			return x, nil
		}
	}
	return nil, fault.NotFound.Errorf("there is no audit named %.60q; there are %s", name, strings.Join(names, ", "))
}

func (a *Auditor) startRun(ctx context.Context, x *audit, period int64, author string) (id int64, ended <-chan struct{}, err error) {
	detail := &runDetail{}
	t := &task{row: store.Job{Kind: x.name, Period: period, Author: author}, detail: detail, job: &detail.Job, after: func(context.Context) {}}
	t.work = func(ctx context.Context) error {
		last, err := a.lastRun(ctx, store.JobFilter{Kind: x.name, State: Done, Findings: true})
		if err != nil {
			return err
		}
		last = cmp.Or(last, &runDetail{})
		p := &pass{Auditor: a, pacer: newPacer(), deadline: time.Now().Add(runBudget), findings: map[string][]Finding{}}
		p.cursor.Series, p.cursor.Key = last.Series, policy.Key(last.Key)
		ctx, cancel := context.WithTimeout(ctx, 2*runBudget)
		defer cancel()
		if p.scope, err = a.scopeOf(ctx, system); err != nil {
			return err
		}
		err = x.check(p, ctx)
		partial := errors.Is(err, errOutOfTime)
		if err != nil && !partial {
			return err
		}
		findings, fresh := p.compare(x.name, last.Findings, wire.UnixMilli(t.row.At))
		t.mu.Lock()
		detail.Summary, detail.Found, t.row.Findings = p.summary, p.found, encode(findings)
		if detail.Partial = partial; partial {
			detail.Series, detail.Key = p.cursor.Series, []byte(p.cursor.Key)
		}
		t.mu.Unlock()
		return a.announce(ctx, last.ID, fresh)
	}
	ended, err = a.start(ctx, t)
	return t.row.ID, ended, err
}

// compare returns the findings, gravest first, and those of them that the last run did not have.
func (p *pass) compare(name string, last []Finding, now wire.Time) (all, fresh []Finding) {
	since := map[string]wire.Time{}
	for i := range last {
		since[last[i].identity()] = last[i].Since
	}
	for _, severity := range severities {
		for _, f := range p.findings[severity] {
			var known bool
			f.Audit = name
			if f.Since, known = since[f.identity()]; !known {
				f.Since = now
				fresh = append(fresh, f)
			}
			all = append(all, f)
		}
	}
	return all, fresh
}

func runOf(row *store.Job) (*runDetail, error) {
	r := &runDetail{}
	err := json.Unmarshal([]byte(row.Detail), r)
	if err == nil && row.Findings != "" {
		err = json.Unmarshal([]byte(row.Findings), &r.Findings)
	}
	r.fill(row)
	if r.Audit = row.Kind; row.Period != 0 {
		r.Period = wire.UnixMilli(row.Period)
	}
	return r, err
}

// lastRun returns the newest run that matches, or nil.
func (a *Auditor) lastRun(ctx context.Context, f store.JobFilter) (*runDetail, error) {
	f.Limit = 1
	rows, err := a.store.Jobs(ctx, f)
	if len(rows) == 0 {
		return nil, err
	}
	return runOf(&rows[0])
}

func (a *Auditor) shown(caller *catalog.Caller, findings []Finding) []Finding {
	s := scope{caller, a.config.Catalog.Policies()}
	return slices.DeleteFunc(findings, func(f Finding) bool { return !s.sees(f.Policy) && (f.Action == "" || !s.May(f.Action)) })
}

// Audits lists the audits, each with its open findings.
func (a *Auditor) Audits(ctx context.Context, caller *catalog.Caller) ([]Audit, error) {
	all := make([]Audit, len(a.audits))
	for i, x := range a.audits {
		all[i] = Audit{Name: x.name, Description: x.description, Schedule: x.spec}
		if x.schedule != nil {
			all[i].Next = wire.Time{Time: x.schedule.Next(time.UnixMilli(a.now()))}
		}
		last, lastErr := a.lastRun(ctx, store.JobFilter{Kind: x.name})
		done, err := a.lastRun(ctx, store.JobFilter{Kind: x.name, State: Done, Findings: true})
		if err := cmp.Or(lastErr, err); err != nil {
			return nil, err
		}
		if last != nil {
			all[i].Last = &last.Run
		}
		if done != nil {
			all[i].Open = a.shown(caller, done.Findings)
		}
	}
	return all, nil
}

// Runs returns up to limit runs of an audit, without their findings, from the one before this ID or else the newest.
func (a *Auditor) Runs(ctx context.Context, name string, before int64, limit int) ([]Run, error) {
	if _, err := a.audits.named(name); err != nil {
		return nil, err
	}
	rows, err := a.store.Jobs(ctx, store.JobFilter{Kind: name, Before: before, Limit: limit})
	runs := make([]Run, len(rows))
	for i := range rows {
		r, bad := runOf(&rows[i])
		runs[i], err = r.Run, cmp.Or(err, bad)
	}
	return runs, err
}

// Findings returns a run with its findings.
func (a *Auditor) Findings(ctx context.Context, caller *catalog.Caller, name string, id int64) (Run, error) {
	if _, err := a.audits.named(name); err != nil {
		return Run{}, err
	}
	r, err := a.lastRun(ctx, store.JobFilter{Kind: name, ID: cmp.Or(id, -1), Findings: true})
	if r == nil || err != nil {
		return Run{}, cmp.Or(err, fault.NotFound.Errorf("the audit %s has no run %d", name, id))
	}
	r.Findings = a.shown(caller, r.Findings)
	return r.Run, nil
}

// RunNow starts an audit, and returns its run once it has ended or after two seconds.
func (a *Auditor) RunNow(ctx context.Context, caller *catalog.Caller, name string) (Run, error) {
	x, err := a.audits.named(name)
	if err != nil {
		return Run{}, err
	}
	id, ended, err := a.startRun(ctx, x, 0, caller.Name)
	if ended == nil {
		return Run{}, cmp.Or(err, fault.Conflict.Errorf("the audit %s is running already", name))
	}
	await(ctx, ended)
	return a.Findings(ctx, caller, name, id)
}
