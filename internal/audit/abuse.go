package audit

import (
	"context"
	"fmt"

	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// What it takes to stand out.
const (
	abuseRows     = 20
	minRefusals   = 100
	minDaysAtCap  = 5
	minSpread     = 10
	spreadFactor  = 5
	minRefunds    = 10
	minRefundPart = 50
)

// abuse reads the reports, and finds the leaders that pass a threshold.
func (p *pass) abuse(ctx context.Context) error {
	for _, name := range []string{topRefused, atCap, fanOut, refunders} {
		days := int64(1)
		if name == atCap {
			days = 7
		}
		report, err := p.Report(ctx, system, ReportQuery{Name: name, Span: Span{From: wire.UnixMilli(p.now() - days*store.Day)}, Limit: abuseRows})
		if err != nil {
			return err
		}
		for _, row := range report.Rows {
			if message := standsOut(name, row); message != "" {
				p.find(Finding{Kind: name, Severity: Warning, Lead: row.Lead}, "%s", message)
			}
		}
	}
	p.summary = "Read the reports of the last day, and at-cap of the last week."
	return nil
}

// standsOut says what is notable of a report's row, or nothing.
func standsOut(report string, row Row) string {
	c := row.Cells
	number := func(i int) int64 { n, _ := c[i].(int64); return n }
	typical, _ := c[4].(float64)
	wide := report == fanOut && number(3) >= minSpread && float64(number(3)) >= typical*max(spreadFactor, typical)
	switch {
	case report == topRefused && number(2) >= minRefusals && len(row.Key) > 0:
		return fmt.Sprintf("%s was refused %d times by %s in a day.", c[1], c[2], c[0])
	case report == atCap && number(3) >= minDaysAtCap && len(row.Key) > 0:
		return fmt.Sprintf("%s used the whole cap of %s on %d days of the last week.", c[1], c[0], c[3])
	case report == refunders && number(2) >= minRefunds && number(4) >= minRefundPart:
		return fmt.Sprintf("%s was refunded %d of %d consumes under %s in a day.", c[1], c[2], c[3], c[0])
	case wide && c[0] == manySubjects:
		return fmt.Sprintf("The %s %s stood behind %d subjects, where %v is typical.", c[1], c[2], c[3], c[4])
	case wide:
		return fmt.Sprintf("%s sent %d different values of %s, where %v is typical.", c[2], c[3], c[1], c[4])
	}
	return ""
}
