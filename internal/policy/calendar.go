package policy

import (
	"regexp"
	"sync/atomic"
	"time"
	_ "time/tzdata" // Zones must load on a machine that has none.
)

// calendar cuts time into windows that are aligned to a clock. The windows meet, whatever the clock does.
type calendar struct {
	per     int64
	zone    *time.Location
	current atomic.Pointer[Span] // the window last asked for in zone
}

// WindowEnd returns the end of the calendar window that holds now, in the policy's fixed zone, which
// is UTC if it uses timezone_from. It returns 0 if the algorithm is not Calendar.
func (p *Policy) WindowEnd(now int64) int64 {
	c := p.calendar
	if c == nil {
		return 0
	}
	current := c.current.Load()
	if current == nil || !current.Holds(now) {
		current = new(c.window(now, c.zone))
		c.current.Store(current)
	}
	return current.Until
}

func (c *calendar) window(now int64, zone *time.Location) Span {
	y, m, d := time.UnixMilli(now).In(zone).Date()
	date, months, days := time.Date(y, m, d, 0, 0, 0, 0, time.UTC), 0, 0
	switch c.per {
	case year:
		date, months = date.AddDate(0, 1-int(m), 1-d), 12
	case month:
		date, months = date.AddDate(0, 0, 1-d), 1
	case week:
		date, days = date.AddDate(0, 0, -(int(date.Weekday())+6)%7), 7
	default:
		days = 1
	}
	// A clock that is set back over midnight shows a date whose window has already ended.
	w := Span{Until: firstInstant(date, zone)}
	for {
		date = date.AddDate(0, months, days)
		if w = (Span{From: w.Until, Until: firstInstant(date, zone)}); now < w.Until {
			break
		}
	}
	if c.per < day {
		w.From = now - (now-w.From)%c.per
		w.Until = min(w.Until, w.From+c.per)
	}
	return w
}

// firstInstant returns when the zone's clocks first show this date, given as its midnight in UTC, or a later one.
func firstInstant(date time.Time, zone *time.Location) int64 {
	for t := date.Add(-24 * time.Hour).In(zone); ; {
		_, offset := t.Zone()
		first := max(t.UnixMilli(), date.UnixMilli()-int64(offset)*second)
		_, end := t.ZoneBounds()
		if !end.IsZero() && !end.After(t) {
			end = t.Add(time.Hour) // ZoneBounds ends a leap year a day early.
		}
		if end.IsZero() || first < end.UnixMilli() {
			return first
		}
		t = end
	}
}

var (
	zones = memo[*time.Location]{room: 2048}
	// zoneName keeps out the other files of a zone directory, such as localtime and right/UTC.
	zoneName = regexp.MustCompile(`^[A-Z][\w+-]{1,30}(/[\w+-]{1,30}){0,2}$`)
)

// loadZone returns the IANA zone of this name, or nil. The machine's own zone has no name.
func loadZone(name string) *time.Location {
	zone, ok := zones.get(name)
	if !ok && name != "Local" && zoneName.MatchString(name) {
		zone, _ = time.LoadLocation(name)
		zones.put(name, zone)
	}
	return zone
}
