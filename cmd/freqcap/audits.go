package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
)

// pollEvery is how often a command asks how a job stands.
const pollEvery = 500 * time.Millisecond

type auditsCmd struct {
	List  auditsList `cmd:"" default:"withargs" help:"List the audits, and their open findings."`
	Start auditsRun  `cmd:"" name:"run" help:"Run an audit now, and wait for it. Exit 1 if it finds anything but notices."`
	Runs  auditsRuns `cmd:"" help:"List an audit's runs."`
	Show  auditsShow `cmd:"" help:"Show the findings of one run."`
}

func (*auditsCmd) Help() string {
	return `Examples:

  freqcap audits
  freqcap audits run verify`
}

type auditsList struct {
	output
	remote
}

func (c *auditsList) Run(ctx context.Context, t *terminal) error {
	var page admin.Page[audit.Audit]
	if err := c.call(ctx, http.MethodGet, "/v1/audits", nil, nil, &page); err != nil {
		return err
	}
	return c.show(t, page, func() {
		var open []audit.Finding
		table(t, "AUDIT SCHEDULE NEXT LAST STATE OPEN", page.Items, func(a audit.Audit) []string {
			last := cmp.Or(a.Last, &audit.Run{})
			open = append(open, a.Open...)
			return []string{a.Name, a.Schedule, localTime(a.Next), localTime(last.StartedAt), last.State, fmt.Sprint(len(a.Open))}
		})
		t.line("")
		printFindings(t, open)
	})
}

func printFindings(t *terminal, findings []audit.Finding) {
	t.line("Findings:")
	table(t, "SEVERITY AUDIT SINCE FINDING", findings, func(f audit.Finding) []string {
		return []string{f.Severity, f.Audit, localTime(f.Since), f.Message}
	})
}

// auditName is the argument of the commands on one audit.
type auditName struct {
	Name string `arg:"" enum:"reconcile,verify,abuse,hygiene,retention" help:"reconcile, verify, abuse, hygiene or retention."`
}

func (a auditName) path() string { return "/v1/audits/" + a.Name + "/runs" }

type auditsRun struct {
	auditName
	output
	remote
}

func (c *auditsRun) Run(ctx context.Context, t *terminal) error {
	var r audit.Run
	err := c.call(ctx, http.MethodPost, c.path(), nil, nil, &r)
	for err == nil && r.State == audit.Running {
		time.Sleep(pollEvery)
		err = c.call(ctx, http.MethodGet, c.path()+"/"+whole(r.ID), nil, nil, &r)
	}
	if err != nil {
		return err
	}
	switch err := c.show(t, r, func() { printRun(t, &r) }); {
	case err != nil || r.State != audit.Done:
		return cmp.Or(err, unfinished("audit", r.Job))
	case slices.ContainsFunc(r.Findings, func(f audit.Finding) bool { return f.Severity != audit.Notice }):
		return exitStatus(1)
	}
	return nil
}

func unfinished(what string, j audit.Job) error {
	if j.State == audit.Failed {
		return fmt.Errorf("the %s failed: %s", what, j.Error)
	}
	return fmt.Errorf("the %s was %s", what, j.State)
}

func printRun(t *terminal, r *audit.Run) {
	t.line("Run %d of %s, started %s by %s: %s. %s", r.ID, r.Audit, localTime(r.StartedAt), r.Author, r.State, r.Summary+r.Error)
	if r.Partial {
		t.line("It ran out of time; the next run goes on from there.")
	}
	if printFindings(t, r.Findings); r.Found > len(r.Findings) {
		t.line("There were %d in all.", r.Found)
	}
}

type auditsRuns struct {
	auditName
	listFlags
}

func (c *auditsRuns) Run(ctx context.Context, t *terminal) error {
	return list(ctx, t, &c.listFlags, c.path(), url.Values{}, "ID STARTED AUTHOR STATE FOUND SUMMARY", func(r audit.Run) []string {
		return []string{whole(r.ID), localTime(r.StartedAt), r.Author, r.State, fmt.Sprint(r.Found), r.Summary + r.Error}
	})
}

type auditsShow struct {
	auditName
	ID int64 `arg:"" help:"The run, as audits runs lists it."`
	output
	remote
}

func (c *auditsShow) Run(ctx context.Context, t *terminal) error {
	var r audit.Run
	if err := c.call(ctx, http.MethodGet, c.path()+"/"+whole(c.ID), nil, nil, &r); err != nil {
		return err
	}
	return c.show(t, r, func() { printRun(t, &r) })
}
