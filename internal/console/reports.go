package console

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

// table is a report as it is shown.
type table struct {
	audit.Report
	Heads []cell
	Lines []line
}

type line struct {
	Cells []cell
	// Ban is the address that bans the row's key. It is empty if no policy can, or if the key is Banned.
	Ban    string
	Banned bool
}

type cell struct {
	Head, Text, Link string
	Time             wire.Time
	Numeric          bool
	// Bar is the length of the cell's bar. Only the first column of numbers has one.
	Bar float64
}

func (v *visit) tableOf(r audit.Report, inForce admin.Snapshot) table {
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
		l := v.lineOf(r, row, inForce)
		for i, text := range row.Texts() {
			c := cell{Head: t.Heads[i].Text, Text: text, Numeric: t.Heads[i].Numeric}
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

// lineOf returns a row's line without its cells.
func (v *visit) lineOf(r audit.Report, row audit.Row, inForce admin.Snapshot) (l line) {
	if p := inForce.Named(row.Policy); p != nil && len(row.Key) > 0 {
		if inForce.Banned(p, policy.KeyOf(row.Key...)) {
			return line{Banned: true}
		}
		return line{Ban: keyLink("/bans/set", row.Policy, row.Key, "back", v.Here())}
	}
	if r.Name != "fan-out" {
		return l
	}
	var attribute string
	if texts := row.Texts(); texts[0] == "subjects per value" {
		attribute = texts[1]
	}
	for p, key := range inForce.KeysOf(attribute, row.Subject) {
		if inForce.Banned(p, key) {
			return line{Banned: true}
		}
		if l.Ban == "" {
			l.Ban = link("/bans/set", "key", row.Subject, "attribute", attribute, "back", v.Here())
		}
	}
	return l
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
	traffic, trafficErr := c.admin.Traffic(v.ctx(), v.Caller, v.trafficQuery(report.Policy, false))
	inForce, policiesErr := c.admin.Snapshot(v.ctx(), v.Caller)
	if err := cmp.Or(trafficErr, policiesErr); err != nil {
		return err
	}
	return v.show("report", struct {
		Table   table
		Kinds   []audit.ReportKind
		Traffic audit.Traffic
	}{v.tableOf(report, inForce), audit.Reports(), traffic})
}

func (c *Console) exportReport(v *visit) error {
	report, err := c.drawUp(v, audit.MaxRows)
	if err != nil {
		return err
	}
	return v.downloadCSV(report.Name, report)
}

func (v *visit) downloadCSV(name string, report audit.Report) error {
	return v.download(name+"-"+v.now.In(v.Zone).Format(time.DateOnly)+".csv", "text/csv; charset=utf-8", report.CSV())
}
