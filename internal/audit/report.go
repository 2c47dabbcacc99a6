package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
)

// The numbers of rows in a report.
const (
	DefaultRows = 100
	MaxRows     = 10_000
)

// ReportQuery asks for a report. Only Name is required.
type ReportQuery struct {
	Name string
	// Span defaults to the last week.
	Span
	Policy string
	// Attribute narrows fan-out to one attribute.
	Attribute string
	Limit     int
}

// ReportKind describes one of the reports.
type ReportKind struct {
	Name        string `json:"name"`
	Title       string `json:"title"`
	Description string `json:"description"`
}

// Report is a table, with what matters most first.
type Report struct {
	ReportKind
	// Span is the one asked for, widened to the hours or days in which the report's data is kept.
	Span
	Policy  string   `json:"policy,omitempty"`
	Columns []Column `json:"columns"`
	Rows    []Row    `json:"rows"`
	// More is true if rows were left out.
	More bool `json:"more,omitzero"`
	// Folded is true if some detail was folded under a flood. The counts by key are then lower bounds.
	Folded bool     `json:"folded"`
	Notes  []string `json:"notes,omitempty"`
}

// Column heads a column. Type is text, number or time.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Row has a cell for each column: a string, a number, or a time in RFC 3339.
type Row struct {
	Cells []any `json:"cells"`
	Lead
}

// Lead is where a row or a finding leads. Any field may be empty.
type Lead struct {
	// Subject is the value to explain: a subject, or another key such as an address.
	Subject string   `json:"subject,omitempty"`
	Policy  string   `json:"policy,omitempty"`
	Key     []string `json:"key,omitzero"`
}

func (s scope) lead(name string, key policy.Key) Lead {
	l, lead := Lead{Policy: name, Key: key.Parts()}, 0
	if p := s.set.Named(name); p != nil {
		lead = p.Lead
	}
	if lead < len(l.Key) {
		l.Subject = l.Key[lead]
	}
	return l
}

// drawing is a report under way.
type drawing struct {
	*Auditor
	scope
	query ReportQuery
	span  policy.Span
	// names are the policies that the report covers, or nil for all.
	names []string
	// totals are those of the policies.
	totals []store.Total
	report *Report
}

type reportKind struct {
	ReportKind
	grain int64
	// columns are names, each followed by # for a number or @ for a time.
	columns string
	draw    func(*drawing, context.Context) error
}

// Reports describes the reports that there are.
func Reports() (kinds []ReportKind) {
	for _, kind := range reportKinds() {
		kinds = append(kinds, kind.ReportKind)
	}
	return kinds
}

// Report draws up a report of what the caller sees.
func (a *Auditor) Report(ctx context.Context, caller *catalog.Caller, q ReportQuery) (Report, error) {
	kind, err := q.kind()
	if err != nil {
		return Report{}, err
	}
	d := &drawing{Auditor: a, query: q}
	d.query.Limit = cmp.Or(q.Limit, DefaultRows)
	if d.span, err = q.resolve(a.now(), 7*store.Day, kind.grain); err != nil {
		return Report{}, err
	}
	select {
	case a.readers <- struct{}{}:
		defer func() { <-a.readers }()
	case <-ctx.Done():
		return Report{}, fault.Unavailable.Errorf("other reports are being drawn up; try again shortly")
	}
	if err := d.prepare(ctx, caller, kind); err != nil {
		return Report{}, err
	}
	err = kind.draw(d, ctx)
	if r := d.report; len(r.Rows) > d.query.Limit {
		r.Rows, r.More = r.Rows[:d.query.Limit], true
	}
	return *d.report, err
}

func (q ReportQuery) kind() (reportKind, error) {
	kinds := reportKinds()
	i := slices.IndexFunc(kinds, func(k reportKind) bool { return k.Name == q.Name })
	switch {
	case i < 0:
		names := make([]string, len(kinds))
		for i, kind := range kinds {
			names[i] = kind.Name
		}
		return reportKind{}, fault.NotFound.Errorf("there is no report named %.60q; there are %s", q.Name, strings.Join(names, ", "))
	case q.Limit < 0 || q.Limit > MaxRows:
		return reportKind{}, fault.Invalid.Errorf("limit must be from 1 to %d, not %d", MaxRows, q.Limit)
	case q.Attribute != "" && q.Name != fanOut:
		return reportKind{}, fault.Invalid.Errorf("attribute is for the report %s only", fanOut)
	}
	return kinds[i], nil
}

func (d *drawing) prepare(ctx context.Context, caller *catalog.Caller, kind reportKind) (err error) {
	d.report = &Report{ReportKind: kind.ReportKind, Span: spanOf(d.span), Policy: d.query.Policy}
	for name := range strings.FieldsSeq(kind.columns) {
		bare := strings.TrimRight(name, "#@")
		d.report.Columns = append(d.report.Columns, Column{bare, map[string]string{"": "text", "#": "number", "@": "time"}[name[len(bare):]]})
	}
	if d.scope, err = d.scopeOf(ctx, caller); err != nil {
		return err
	}
	if d.names, err = d.policies(d.query.Policy); err != nil {
		return err
	}
	if d.totals, err = d.busiest(ctx, store.TotalsQuery{Span: d.span, Policies: true, Names: d.names}); err != nil {
		return err
	}
	if kind.grain == store.Minute { // it is drawn from the totals alone
		return nil
	}
	if d.report.Folded = slices.ContainsFunc(d.totals, func(t store.Total) bool { return t.Folded > 0 }); d.report.Folded {
		d.note("Some detail was folded under a flood: counts by key are lower bounds, and light keys may be missing.")
	}
	if d.span.From < d.cutoff()-store.Day {
		d.note("Detail from before %s is past retention.", words.Instant(d.cutoff()))
	}
	return nil
}

func (d *drawing) note(format string, args ...any) {
	d.report.Notes = append(d.report.Notes, fmt.Sprintf(format, args...))
}

func (d *drawing) add(lead Lead, cells ...any) {
	d.report.Rows = append(d.report.Rows, Row{cells, lead})
}
