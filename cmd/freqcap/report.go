package main

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/freqcap/freqcap/internal/audit"
)

type reportCmd struct {
	Name string `arg:"" optional:"" help:"top-refused, at-cap, fan-out, refunders, shadow or traffic. Without it, they are described."`
	spanFlags
	Policy    string `placeholder:"NAME" help:"Only this policy."`
	Attribute string `placeholder:"NAME" help:"In fan-out, only this attribute."`
	Max       uint16 `default:"100" placeholder:"N" help:"Print at most this many rows (default: ${default})."`
	CSV       bool   `help:"Print CSV that is safe to open in a spreadsheet."`
	output
	remote
}

func (*reportCmd) Help() string {
	return `Examples:

  freqcap report top-refused --last 24h
  freqcap report fan-out --attribute ip --csv > fan-out.csv`
}

func (c *reportCmd) Run(ctx context.Context, t *terminal) error {
	if c.CSV && c.JSON {
		return errors.New("give --csv or --json, not both")
	}
	if c.Name == "" {
		return c.show(t, audit.Reports(), func() {
			table(t, "REPORT SHOWS", audit.Reports(), func(k audit.ReportKind) []string { return []string{k.Name, k.Description} })
		})
	}
	query, err := c.query()
	if err != nil {
		return err
	}
	query["policy"], query["attribute"], query["limit"] = []string{c.Policy}, []string{c.Attribute}, []string{whole(int64(c.Max))}
	var r audit.Report
	if err := c.call(ctx, http.MethodGet, "/v1/reports/"+segment(c.Name), query, nil, &r); err != nil {
		return err
	}
	err = c.show(t, r, func() { c.print(t, &r) })
	if r.More {
		t.note("There are more rows; raise --max.")
	}
	return err
}

func (c *reportCmd) print(t *terminal, r *audit.Report) {
	if c.CSV {
		t.write(r.CSV())
	} else {
		header := make([]string, len(r.Columns))
		for i, column := range r.Columns {
			header[i] = strings.ToUpper(column.Name)
		}
		t.line("%s, from %s until %s", r.Title, localTime(r.From), localTime(r.Until))
		table(t, strings.Join(header, " "), r.Rows, audit.Row.Texts)
	}
	for _, note := range r.Notes {
		t.note("%s", note)
	}
}
