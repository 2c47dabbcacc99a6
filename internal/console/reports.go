package console

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/audit"
)

// table is a report as it is shown.
type table struct {
	audit.Report
	Heads []cell
	Lines []line
}

type line struct {
	audit.Lead
	Cells []cell
}

type cell struct {
	Text, Link string
	Time       client.Time
	Numeric    bool
	// Bar is the length of the cell's bar. Only the first column of numbers has one.
	Bar float64
}

func tableOf(r audit.Report) table {
	t := table{Report: r}
	for _, column := range r.Columns {
		t.Heads = append(t.Heads, cell{Text: capital(strings.ReplaceAll(column.Name, "_", " ")), Numeric: column.Type == "number"})
	}
	charted := slices.IndexFunc(t.Heads, func(c cell) bool { return c.Numeric })
	var most int64
	for _, row := range r.Rows {
		n, _ := row.Cells[max(0, charted)].(int64)
		most = max(most, n)
	}
	for _, row := range r.Rows {
		l := line{Lead: row.Lead}
		for i, text := range row.Texts() {
			c := cell{Text: text, Numeric: t.Heads[i].Numeric}
			switch name := r.Columns[i].Name; {
			case r.Columns[i].Type == "time":
				c.Time.Time, _ = time.Parse(time.RFC3339, text) // without a time, the text is shown
			case c.Numeric:
				c.Text = number(row.Cells[i])
				if n, _ := row.Cells[i].(int64); i == charted {
					c.Bar = share(n, most)
				}
			case name == "policy" && row.Policy != "":
				c.Link = "/policies/" + row.Policy
			case (name == "key" || name == "who") && row.Subject != "":
				c.Link = link("/subjects", "q", row.Subject)
			}
			l.Cells = append(l.Cells, c)
		}
		t.Lines = append(t.Lines, l)
	}
	return t
}

func (c *Console) drawUp(v *visit, rows int) (audit.Report, error) {
	return c.admin.Report(v.ctx(), v.Caller, audit.ReportQuery{Name: cmp.Or(v.r.PathValue("name"), "top-refused"),
		Span: v.span(), Policy: strings.TrimSpace(v.Get("policy")), Limit: rows})
}

func (c *Console) report(v *visit) error {
	report, err := c.drawUp(v, pageSize)
	if err != nil {
		return err
	}
	traffic, err := c.admin.Traffic(v.ctx(), v.Caller, v.trafficQuery(report.Policy, false))
	if err != nil {
		return err
	}
	return v.show("report", struct {
		Table   table
		Kinds   []audit.ReportKind
		Traffic audit.Traffic
	}{tableOf(report), audit.Reports(), traffic})
}

func (c *Console) exportReport(v *visit) error {
	report, err := c.drawUp(v, audit.MaxRows)
	if err != nil {
		return err
	}
	return v.downloadCSV(report.Name, report)
}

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

func (v *visit) downloadCSV(name string, report audit.Report) error {
	return v.download(name+"-"+v.now.In(v.Zone).Format(time.DateOnly)+".csv", "text/csv; charset=utf-8", report.CSV())
}

func (c *Console) runAudit(v *visit) error {
	run, err := c.admin.RunAudit(v.ctx(), v.Caller, v.r.PathValue("name"))
	if err != nil {
		return err
	}
	outcome := map[string]string{audit.Running: "is running", audit.Done: "is done, with " + count(run.Found, "finding")}[run.State]
	return v.goTo("/audits", "The "+run.Audit+" audit "+cmp.Or(outcome, "did not finish")+".")
}
