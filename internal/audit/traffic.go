package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// Counts is what became of some consumes and records. It is exact, even under a flood.
type Counts = store.Counts

// TrafficQuery asks for time series.
type TrafficQuery struct {
	// Span defaults to the last day.
	Span
	// Policy leaves the other policies out.
	Policy string
	// StepMS is a whole number of minutes. By default it gives at most 200 points.
	StepMS int64
}

// Traffic is counts over time, for charts.
type Traffic struct {
	Span
	StepMS int64 `json:"step_ms"`
	// Overall counts each request once. If one policy was asked for, it is that policy's series.
	Overall Series `json:"overall"`
	// Policies holds those that had traffic, busiest first. Only the first hundred have points.
	Policies []Series `json:"policies"`
}

// Series has a point for every step of a span, zero or not.
type Series struct {
	Policy string  `json:"policy,omitempty"`
	Total  Counts  `json:"total"`
	Points []Point `json:"points"`
}

// Point is the counts of the step that starts at At.
type Point struct {
	At wire.Time `json:"at"`
	Counts
}

const (
	defaultPoints = 200
	maxPoints     = 1500
	maxSeries     = 100
)

func (q TrafficQuery) resolve(now int64) (span policy.Span, step int64, err error) {
	if span, err = q.Span.resolve(now, store.Day, store.Minute); err != nil {
		return span, 0, err
	}
	length := span.Until - span.From
	for _, minutes := range []int64{1, 5, 15, 60, 3 * 60, 6 * 60, 24 * 60, 7 * 24 * 60} {
		if step = minutes * store.Minute; length/step < defaultPoints {
			break
		}
	}
	if step = cmp.Or(q.StepMS, step); step < 0 || step > maxSpan || step%store.Minute != 0 || length/step > maxPoints {
		return span, 0, fault.Invalid.Errorf("step must be a whole number of minutes that cuts the span into at most %d points", maxPoints)
	}
	return widen(span, step), step, nil
}

// Traffic returns the series of all the traffic that the caller sees, and of each policy.
func (a *Auditor) Traffic(ctx context.Context, caller *catalog.Caller, q TrafficQuery) (t Traffic, err error) {
	span, step, err := q.resolve(a.now())
	if err != nil {
		return t, err
	}
	s, err := a.scopeOf(ctx, caller)
	if err != nil {
		return t, err
	}
	t = Traffic{Span: spanOf(span), StepMS: step}
	overall := store.TotalsQuery{Span: span, Step: step, Merged: true, Policies: q.Policy != ""}
	names, err := s.policies(q.Policy)
	if overall.Names = names; err == nil && q.Policy == "" {
		overall.Names, err = a.actionsOf(ctx, s, span, "")
	}
	if err != nil {
		return t, err
	}
	rows, err := a.store.Totals(ctx, overall)
	if err != nil {
		return t, err
	}
	t.Overall = seriesOf(q.Policy, span, step, rows)
	t.Policies, err = a.policySeries(ctx, store.TotalsQuery{Span: span, Policies: true, Names: names}, step)
	return t, err
}

func (a *Auditor) policySeries(ctx context.Context, q store.TotalsQuery, step int64) ([]Series, error) {
	sums, err := a.busiest(ctx, q)
	if err != nil {
		return nil, err
	}
	q.Step, q.Names = step, []string{}
	for _, sum := range sums[:min(len(sums), maxSeries)] {
		q.Names = append(q.Names, sum.Name)
	}
	rows, err := a.store.Totals(ctx, q)
	byName := map[string][]store.Total{}
	for _, row := range rows {
		byName[row.Name] = append(byName[row.Name], row)
	}
	all := make([]Series, len(sums))
	for i, sum := range sums {
		if all[i] = (Series{Policy: sum.Name, Total: sum.Counts}); i < maxSeries {
			all[i] = seriesOf(sum.Name, q.Span, step, byName[sum.Name])
		}
	}
	return all, err
}

func (a *Auditor) busiest(ctx context.Context, q store.TotalsQuery) ([]store.Total, error) {
	sums, err := a.store.Totals(ctx, q)
	slices.SortStableFunc(sums, func(a, b store.Total) int { return cmp.Compare(b.Decisions, a.Decisions) })
	return sums, err
}

func seriesOf(name string, span policy.Span, step int64, rows []store.Total) Series {
	s := Series{Policy: name, Points: make([]Point, (span.Until-span.From)/step)}
	for i := range s.Points {
		s.Points[i].At = wire.UnixMilli(span.From + int64(i)*step)
	}
	for _, row := range rows {
		s.Points[(row.At-span.From)/step].Counts = row.Counts
		s.Total.Add(row.Counts)
	}
	return s
}
