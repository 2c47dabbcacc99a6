package console

import (
	"cmp"
	"time"

	"github.com/freqcap/freqcap/internal/audit"
)

func (c *Console) audits(v *visit) error {
	audits, err := c.admin.Audits(v.ctx(), v.Caller)
	if err != nil {
		return err
	}
	return v.show("audits", audits.Items)
}

func (c *Console) exportFindings(v *visit) error {
	audits, err := c.admin.Audits(v.ctx(), v.Caller)
	if err != nil {
		return err
	}
	var report audit.Report
	for _, name := range []string{"audit", "severity", "finding", "policy", "subject", "since"} {
		report.Columns = append(report.Columns, audit.Column{Name: name, Type: "text"})
	}
	for _, a := range audits.Items {
		for _, f := range a.Open {
			report.Rows = append(report.Rows, audit.Row{Cells: []any{a.Name, f.Severity, f.Message, f.Policy, f.Subject, f.Since.UTC().Format(time.RFC3339)}})
		}
	}
	return v.downloadCSV("findings", report)
}

func (c *Console) runAudit(v *visit) error {
	run, err := c.admin.RunAudit(v.ctx(), v.Caller, v.r.PathValue("name"))
	if err != nil {
		return err
	}
	outcome := map[string]string{audit.Running: "is running", audit.Done: "is done, with " + count(run.Found, "finding")}[run.State]
	return v.goTo("/audits", "The "+run.Audit+" audit "+cmp.Or(outcome, "did not finish")+".")
}

func (c *Console) auditRuns(v *visit) error {
	page, err := c.admin.AuditRuns(v.ctx(), v.Caller, v.r.PathValue("name"), v.paging())
	if err != nil {
		return err
	}
	return v.show("runs", map[string]any{"Audit": v.r.PathValue("name"), "Runs": page})
}

func (c *Console) auditRun(v *visit) error {
	run, err := c.admin.AuditRun(v.ctx(), v.Caller, v.r.PathValue("name"), v.id())
	if err != nil {
		return err
	}
	return v.show("run", run)
}
