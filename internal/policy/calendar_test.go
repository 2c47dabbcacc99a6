package policy

import (
	"archive/zip"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func instant(t *testing.T, text string) int64 {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at.UnixMilli()
}

func TestWindowEnd(t *testing.T) {
	for _, c := range []struct{ per, zone, now, end string }{
		{"250ms", "UTC", "2027-01-02T00:00:00.3Z", "2027-01-02T00:00:00.5Z"},
		{"day", "Asia/Shanghai", "2027-01-02T14:30:00Z", "2027-01-02T16:00:00Z"},
		{"hour", "Asia/Kathmandu", "2027-01-02T00:00:00Z", "2027-01-02T00:15:00Z"},
		{"week", "UTC", "2027-01-03T23:00:00Z", "2027-01-04T00:00:00Z"},
		{"7d", "UTC", "2027-01-04T00:00:00Z", "2027-01-11T00:00:00Z"},
		{"month", "UTC", "2028-02-01T00:00:00Z", "2028-03-01T00:00:00Z"},
		{"month", "UTC", "2027-01-31T12:00:00Z", "2027-02-01T00:00:00Z"},
		{"year", "America/New_York", "2040-12-31T12:00:00Z", "2041-01-01T00:00:00-05:00"},
		// No midnight; two midnights; a clock set back into yesterday; a whole day skipped.
		{"day", "America/Santiago", "2024-09-07T23:30:00-04:00", "2024-09-08T01:00:00-03:00"},
		{"day", "America/Havana", "2024-11-02T12:00:00-04:00", "2024-11-03T00:00:00-04:00"},
		{"day", "America/St_Johns", "2010-11-06T23:30:00-03:30", "2010-11-08T00:00:00-03:30"},
		{"day", "Pacific/Apia", "2011-12-29T12:00:00-10:00", "2011-12-31T00:00:00+14:00"},
		// Days of 23 and 25 hours, in spans counted from their first instant.
		{"6h", "Europe/Berlin", "2027-03-28T04:00:00+02:00", "2027-03-28T07:00:00+02:00"},
		{"6h", "Europe/Berlin", "2027-03-28T20:00:00+02:00", "2027-03-29T00:00:00+02:00"},
		{"6h", "Europe/Berlin", "2027-10-31T23:30:00+01:00", "2027-11-01T00:00:00+01:00"},
		{"24h", "Europe/Berlin", "2027-10-31T00:30:00+02:00", "2027-11-01T00:00:00+01:00"},
	} {
		p := build(t, "algorithm: calendar", "per: "+c.per, "timezone: "+c.zone)
		now, end := instant(t, c.now), instant(t, c.end)
		if got := p.WindowEnd(now); got != end || p.WindowEnd(end) <= end || p.WindowEnd(end-1) != end {
			t.Errorf("%+v: got %v", c, time.UnixMilli(got).UTC())
		}
	}
	if end := build(t).WindowEnd(1); end != 0 {
		t.Errorf("a fixed policy has the window end %d", end)
	}
}

func TestWindowsMeetAtEveryTransitionOfEveryZone(t *testing.T) {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		t.Skip("the list of zones comes from the Go installation:", err)
	}
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skip("the list of zones comes from the Go installation:", err)
	}
	t.Cleanup(func() { _ = archive.Close() })
	for _, file := range archive.File {
		zone := loadZone(file.Name)
		if zone == nil {
			t.Fatalf("%s does not load", file.Name)
		}
		for at := time.Unix(0, 0).In(zone); at.Year() < 2040; {
			if _, at = at.Add(48 * time.Hour).ZoneBounds(); at.IsZero() {
				break
			}
			for _, per := range []int64{8 * hour, day, week, month} {
				checkWindowsAround(t, &calendar{per: per}, zone, at.UnixMilli())
			}
		}
	}
}

func checkWindowsAround(t *testing.T, c *calendar, zone *time.Location, transition int64) {
	date := func(ms int64) string { return time.UnixMilli(ms).In(zone).Format(time.DateOnly) }
	for w := c.window(transition-day, zone); w.From < transition+day; {
		next := c.window(w.Until, zone)
		switch {
		case next.From != w.Until || next.Until <= next.From || c.window(w.Until-1, zone) != w:
			t.Fatalf("%s, per %d: %v does not meet %v", zone, c.per, w, next)
		case w.Holds(transition) && c.window(transition, zone) != w:
			t.Fatalf("%s, per %d: %d is in two windows", zone, c.per, transition)
		case c.per < day && w.Until-w.From > c.per:
			t.Fatalf("%s, per %d: %v is too long", zone, c.per, w)
		case c.per >= day && date(w.Until-1) >= date(w.Until):
			t.Fatalf("%s, per %d: %v does not end with a day", zone, c.per, w)
		}
		w = next
	}
}
