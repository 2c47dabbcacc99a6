package replay

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The years in which an event may lie.
const firstYear, lastYear = 1971, 2199

const timeExample = "write it as 2027-01-04T09:30:00Z, or in Unix seconds"

// timeReader reads instants as people and programs write them, and refuses any with two readings.
type timeReader struct {
	zone *time.Location
	last layout // tried first, as a file seldom changes its spelling
}

type layout struct {
	text  string
	zoned bool
}

var layouts = sync.OnceValue(func() (all []layout) {
	dates := []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "2 January 2006",
		"Jan 2, 2006", "January 2, 2006", "Mon, 2 Jan 2006"}
	for _, date := range dates {
		for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM"} {
			for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " -0700 UTC"} {
				all = append(all, layout{date + clock + zone, true})
			}
			all = append(all, layout{date + clock, false})
		}
		all = append(all, layout{date, false})
	}
	return append(all, layout{"2/Jan/2006:15:04:05 -0700", true}, layout{"20060102T150405Z0700", true})
})

// ParseTime reads one instant as an event file may spell it, in zone if it has no offset.
func ParseTime(text string, zone *time.Location) (int64, error) {
	return (&timeReader{zone: zone}).read(text)
}

// read returns text as Unix milliseconds.
func (r *timeReader) read(text string) (int64, error) {
	if text == "" {
		return 0, errors.New("time is missing")
	}
	if strings.Trim(text, "0123456789.") == "" && strings.Count(text, ".") <= 1 {
		return unixTime(text)
	}
	t, err := time.Parse(r.last.text, text)
	if err != nil {
		if t, err = r.search(text); err != nil {
			return 0, err
		}
	}
	if year := t.Year(); year < firstYear || year > lastYear {
		return 0, fmt.Errorf("time %q is not within the years %d to %d", text, firstYear, lastYear)
	}
	if r.last.zoned {
		return t.UnixMilli(), nil
	}
	return r.inZone(t, text)
}

var yearLast = regexp.MustCompile(`^(\d\d?)[/-](\d\d?)[/-](\d{4}),?(.*)$`)

// search finds the layout of text, and leaves it in r.last.
func (r *timeReader) search(text string) (time.Time, error) {
	plain := strings.ToUpper(text)
	if parts := yearLast.FindStringSubmatch(plain); parts != nil {
		a, _ := strconv.Atoi(parts[1])
		b, _ := strconv.Atoi(parts[2])
		if a != b && max(a, b) <= 12 {
			return time.Time{}, fmt.Errorf("time %.60q is ambiguous: the day or the month may come first; %s", text, timeExample)
		}
		plain = fmt.Sprintf("%s-%d-%d%s", parts[3], min(a, b), max(a, b), parts[4])
	}
	if t, err := time.Parse(r.last.text, plain); err == nil {
		return t, nil
	}
	for _, l := range layouts() {
		if t, err := time.Parse(l.text, plain); err == nil {
			r.last = l
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("time %.60q is not a date and time that can be read; %s", text, timeExample)
}

// inZone returns the one instant at which the zone's clocks showed what wall shows in UTC.
func (r *timeReader) inZone(wall time.Time, text string) (int64, error) {
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(r.zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offset(wall.Add(-24*time.Hour)), offset(wall.Add(24*time.Hour))
	byBefore, byAfter := offset(wall.Add(-before)) == before, offset(wall.Add(-after)) == after
	switch {
	case before == after || byBefore && !byAfter:
		return wall.Add(-before).UnixMilli(), nil
	case byAfter && !byBefore:
		return wall.Add(-after).UnixMilli(), nil
	case byBefore:
		return 0, fmt.Errorf("time %q is ambiguous: it came twice in %s, when the clocks went back; add its offset", text, r.zone)
	}
	return 0, fmt.Errorf("time %q never came in %s, where the clocks skipped it; check the time zone", text, r.zone)
}

// unixTime tells seconds, milliseconds, microseconds and nanoseconds apart by their digits, which
// holds from September 2001.
func unixTime(text string) (int64, error) {
	digits, fraction, _ := strings.Cut(text, ".")
	switch len(digits) {
	case 10, 13, 16, 19:
		ms, _ := strconv.ParseInt((digits + fraction + "000")[:13], 10, 64)
		if digits[0] != '0' && time.UnixMilli(ms).UTC().Year() <= lastYear {
			return ms, nil
		}
	case 5:
		return 0, fmt.Errorf("time %.40q looks like a spreadsheet's day number; format the column as yyyy-mm-dd hh:mm:ss and export it again", text)
	}
	return 0, fmt.Errorf("time %.40q is not Unix seconds (10 digits) or milliseconds (13 digits); %s", text, timeExample)
}
