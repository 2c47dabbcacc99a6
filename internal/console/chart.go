package console

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/wire"
)

// period is a span that can be chosen for charts and reports, with the step of a large chart and of a small one.
type period struct {
	ID, Label              string
	length, step, longStep time.Duration
}

var periods = []period{
	{"1h", "Hour", time.Hour, time.Minute, 2 * time.Minute},
	{"24h", "24 hours", day, 15 * time.Minute, time.Hour},
	{"7d", "7 days", 7 * day, 2 * time.Hour, 6 * time.Hour},
	{"30d", "30 days", 30 * day, 8 * time.Hour, day},
}

// Periods lists the spans that can be chosen.
func (*visit) Periods() []period { return periods }

// Period returns the chosen span, which is a week by default.
func (v *visit) Period() period {
	for _, p := range periods {
		if p.ID == v.Get("span") {
			return p
		}
	}
	return periods[2]
}

func (v *visit) span() audit.Span {
	return audit.Span{From: wire.Time{Time: v.now.Add(-v.Period().length)}}
}

func (v *visit) trafficQuery(policyName string, small bool) audit.TrafficQuery {
	q := audit.TrafficQuery{Span: v.span(), Policy: policyName, StepMS: v.Period().step.Milliseconds()}
	if small {
		q.StepMS = v.Period().longStep.Milliseconds()
	}
	return q
}

// chart is stacked bars. Its lengths are percentages, so that it fits any width and its text keeps its size.
type chart struct {
	Width        float64
	Bars         []bar
	Levels, Days []tick
	Total        audit.Counts
}

type bar struct {
	X      float64
	Tip    string
	Blocks []block
}

type block struct {
	Class     string
	Y, Height float64
}

type tick struct {
	At    float64
	Label string
}

func rounded(percent float64) float64 { return math.Round(percent*100) / 100 }

// Spark draws a series as a small chart with no axes.
func (*visit) Spark(s audit.Series) chart {
	var top int64
	for _, p := range s.Points {
		top = max(top, p.Allowed+p.Refused)
	}
	return barsOf(s, top)
}

func barsOf(s audit.Series, top int64) chart {
	slot := 100 / float64(max(1, len(s.Points)))
	c := chart{Width: rounded(slot * 0.75), Total: s.Total}
	for i, p := range s.Points {
		b, y := bar{X: rounded(slot * float64(i))}, 100.0
		shadow := min(p.Shadow, p.Allowed)
		for j, n := range []int64{p.Refused, shadow, p.Allowed - shadow} {
			if n > 0 {
				height := min(y, max(1, 100*float64(n)/float64(top)))
				y -= height
				b.Blocks = append(b.Blocks, block{[]string{"refused", "shadow", "allowed"}[j], rounded(y), rounded(height)})
			}
		}
		c.Bars = append(c.Bars, b)
	}
	return c
}

// Chart draws all the traffic, with axes in the viewer's zone.
func (v *visit) Chart(t audit.Traffic) chart {
	const levels = 4
	var most int64
	for _, p := range t.Overall.Points {
		most = max(most, p.Allowed+p.Refused)
	}
	step := roundStep((most + levels - 1) / levels)
	c := barsOf(t.Overall, step*levels)
	for i := range int64(levels + 1) {
		c.Levels = append(c.Levels, tick{100 - 100*float64(i)/levels, short(i * step)})
	}
	for i, p := range t.Overall.Points {
		c.Bars[i].Tip = fmt.Sprintf("%s\n%s allowed\n%s refused", v.clockText(p.At.Time), number(p.Allowed), number(p.Refused))
		if p.Shadow > 0 {
			c.Bars[i].Tip += "\n" + number(p.Shadow) + " would be refused"
		}
	}
	c.Days = timeTicks(t.From.In(v.Zone), t.Until.In(v.Zone))
	return c
}

// roundStep returns the least round number that is at least n.
func roundStep(n int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, digit := range []int64{1, 2, 3, 4, 5, 6, 8} {
			if digit*power >= n {
				return digit * power
			}
		}
	}
}

func short(n int64) string {
	size, suffix := 1.0, ""
	for _, next := range []string{"k", "M", "B"} {
		if float64(n) >= size*1000 {
			size, suffix = size*1000, next
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/size), ".0") + suffix
}

// timeTicks marks about seven round times of a span, in the zone of its ends.
func timeTicks(from, until time.Time) (ticks []tick) {
	length := until.Sub(from)
	minutes, layout := 10, "15:04"
	switch {
	case length > 10*day:
		minutes, layout = 5*24*60, "2 Jan"
	case length > 2*day:
		minutes, layout = 24*60, "Mon 2"
	case length > 2*time.Hour:
		minutes = 4 * 60
	}
	for i := 0; ; i += minutes {
		t := time.Date(from.Year(), from.Month(), from.Day(), 0, i, 0, 0, from.Location())
		if !t.Before(until) {
			return ticks
		}
		if at := 100 * float64(t.Sub(from)) / float64(length); at > 2 && at < 97 {
			ticks = append(ticks, tick{rounded(at), t.Format(layout)})
		}
	}
}

// share returns a part of a whole as a length of a meter.
func share(part, whole int64) float64 {
	return rounded(min(100, 100*float64(part)/float64(max(1, whole))))
}
