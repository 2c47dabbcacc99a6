package admin

import (
	"context"
	"strconv"

	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
)

// Audits lists the audits, each with its last run and its open findings. It needs a viewer.
func (a *Admin) Audits(ctx context.Context, caller *catalog.Caller) (page Page[audit.Audit], err error) {
	if err = require(caller, catalog.RoleViewer); err == nil {
		page.Items, err = a.auditor.Audits(ctx, caller)
	}
	return page, err
}

// AuditRuns lists the runs of an audit, newest first, without their findings. It needs a viewer.
func (a *Admin) AuditRuns(ctx context.Context, caller *catalog.Caller, name string, p Paging) (Page[audit.Run], error) {
	read := func(before int64, n int) ([]audit.Run, error) { return a.auditor.Runs(ctx, name, before, n) }
	return listJobs(caller, p, read, func(r *audit.Run) (int64, bool) { return r.ID, true })
}

// AuditRun returns one run with its findings. It needs a viewer.
func (a *Admin) AuditRun(ctx context.Context, caller *catalog.Caller, name string, id int64) (audit.Run, error) {
	if err := require(caller, catalog.RoleViewer); err != nil {
		return audit.Run{}, err
	}
	return a.auditor.Findings(ctx, caller, name, id)
}

// RunAudit starts an audit now, and returns its run once it has ended or after two seconds; AuditRun
// follows it from there. It needs an editor that is not restricted to some actions.
func (a *Admin) RunAudit(ctx context.Context, caller *catalog.Caller, name string) (audit.Run, error) {
	if err := requireUnrestricted(caller, catalog.RoleEditor, "an audit"); err != nil {
		return audit.Run{}, err
	}
	return a.auditor.RunNow(ctx, caller, name)
}

// StartBacktest tries a draft on past traffic, and returns the back-test once it has ended or after
// two seconds; Backtest follows it from there, on any replica. It needs an editor.
func (a *Admin) StartBacktest(ctx context.Context, caller *catalog.Caller, d audit.Draft) (audit.Backtest, error) {
	if err := require(caller, catalog.RoleEditor); err != nil {
		return audit.Backtest{}, err
	}
	return a.auditor.StartBacktest(ctx, caller, d)
}

// Backtest returns a back-test's progress, or its result. It needs a viewer.
func (a *Admin) Backtest(ctx context.Context, caller *catalog.Caller, id int64) (audit.Backtest, error) {
	if err := require(caller, catalog.RoleViewer); err != nil {
		return audit.Backtest{}, err
	}
	return a.auditor.Backtest(ctx, caller, id)
}

// CancelBacktest stops a back-test, unless it has ended. It needs an editor.
func (a *Admin) CancelBacktest(ctx context.Context, caller *catalog.Caller, id int64) (audit.Backtest, error) {
	if err := require(caller, catalog.RoleEditor); err != nil {
		return audit.Backtest{}, err
	}
	return a.auditor.CancelBacktest(ctx, caller, id)
}

// Backtests lists back-tests, newest first. It needs a viewer.
func (a *Admin) Backtests(ctx context.Context, caller *catalog.Caller, p Paging) (Page[audit.Backtest], error) {
	read := func(before int64, n int) ([]audit.Backtest, error) { return a.auditor.Backtests(ctx, before, n) }
	return listJobs(caller, p, read, func(b *audit.Backtest) (int64, bool) { return b.ID, caller.Covers(b.Actions) })
}

// listJobs pages through jobs by their IDs.
func listJobs[T any](caller *catalog.Caller, p Paging, read func(before int64, n int) ([]T, error), about func(*T) (id int64, visible bool)) (Page[T], error) {
	if err := require(caller, catalog.RoleViewer); err != nil {
		return Page[T]{}, err
	}
	return listing[T, T]{
		read: func(after Paging, n int) ([]T, error) {
			before, err := after.number()
			if err != nil {
				return nil, err
			}
			return read(before, n)
		},
		cursor:  func(job *T) string { id, _ := about(job); return strconv.FormatInt(id, 10) },
		visible: func(job *T) bool { _, visible := about(job); return visible },
		item:    func(job *T) T { return *job },
	}.page(p)
}
