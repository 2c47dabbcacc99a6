package policy

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/internal/fault"
)

const (
	second int64 = 1000
	minute       = 60 * second
	hour         = 60 * minute
	day          = 24 * hour
	week         = 7 * day
	month        = 31 * day
	year         = 366 * day

	maxSpan     = 3653 * day  // ten years
	maxDuration = 36525 * day // a hundred years
)

type unit struct {
	ms           int64
	symbol, word string
	others       []string
}

// units is in order of falling length.
var units = []unit{
	{week, "w", "week", []string{"weeks", "wk", "wks"}},
	{day, "d", "day", []string{"days"}},
	{hour, "h", "hour", []string{"hours", "hr", "hrs"}},
	{minute, "m", "minute", []string{"minutes", "min", "mins"}},
	{second, "s", "second", []string{"seconds", "sec", "secs"}},
	{1, "ms", "millisecond", []string{"milliseconds"}},
}

// period is a stretch of time with its canonical spelling.
type period struct {
	ms   int64
	text string
}

var (
	namedPeriods = map[string]period{
		"second": {second, "second"}, "minute": {minute, "minute"}, "hour": {hour, "hour"},
		"day": {day, "day"}, "week": {week, "week"}, "month": {month, "month"}, "year": {year, "year"},
		"hourly": {hour, "hour"}, "daily": {day, "day"}, "weekly": {week, "week"},
		"monthly": {month, "month"}, "yearly": {year, "year"}, "forever": {Forever, "forever"}, "0": {0, "0s"},
	}
	durationTerm = regexp.MustCompile(`^(\d+) ?([A-Za-z]+) ?`)
)

// ParseDuration reads 500ms, 1h30m, 14d, 2w, 0s, "day", "3 hours" and the like, up to a hundred
// years, as milliseconds. "forever" is Forever. Months and years, whose lengths vary, are Invalid faults.
func ParseDuration(text string) (int64, error) {
	p, err := parseSpan(text)
	return p.ms, err
}

func parseSpan(text string) (period, error) {
	p, err := parsePeriod(text)
	if p.varies() {
		return period{}, fault.Invalid.Errorf("a %s has no fixed length; write it in days, such as 30d or 365d", p.text)
	}
	return p, err
}

func (p period) varies() bool { return p.text == "month" || p.text == "year" }

func parsePeriod(text string) (period, error) {
	rest := strings.Join(strings.Fields(text), " ")
	if p, ok := namedPeriods[strings.TrimPrefix(strings.ToLower(rest), "1 ")]; ok && (p.ms > 0 || rest == "0") {
		return p, nil
	}
	var p period
	for left := units; rest != "" || p.text == ""; {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return period{}, notDuration(text)
		}
		if term[2] == "M" {
			return period{}, fault.Invalid.Errorf("%.40q could mean minutes or months; write m for minutes, or month", text)
		}
		name := strings.ToLower(term[2])
		i := slices.IndexFunc(left, func(u unit) bool {
			return name == u.symbol || name == u.word || slices.Contains(u.others, name)
		})
		if i < 0 {
			return period{}, notDuration(text)
		}
		n, err := strconv.ParseInt(term[1], 10, 64)
		if err != nil || n > (maxDuration-p.ms)/left[i].ms {
			return period{}, fault.Invalid.Errorf("%.40q is too long a time", text)
		}
		p.ms += n * left[i].ms
		p.text += strconv.FormatInt(n, 10) + left[i].symbol
		rest, left = rest[len(term[0]):], left[i+1:]
	}
	return p, nil
}

func notDuration(text string) error {
	return fault.Invalid.Errorf("%.40q is not a duration; write whole numbers with the units w, d, h, m, s and ms, "+
		"largest first, such as 30s, 1h30m or 90d", text)
}

// FormatDuration spells ms as ParseDuration reads it, in days and smaller units: 1h30m, 14d, 0s, forever.
func FormatDuration(ms int64) string {
	switch {
	case ms >= Forever:
		return "forever"
	case ms == 0:
		return "0s"
	case ms < 0:
		return "-" + FormatDuration(-max(ms, -Forever))
	}
	var text strings.Builder
	for n, u := range inUnits(ms) {
		text.WriteString(strconv.FormatInt(n, 10) + u.symbol)
	}
	return text.String()
}

// inUnits yields how many of each unit, from days down, make up ms.
func inUnits(ms int64) func(yield func(int64, unit) bool) {
	return func(yield func(int64, unit) bool) {
		for _, u := range units[1:] {
			if ms >= u.ms && !yield(ms/u.ms, u) {
				return
			}
			ms %= u.ms
		}
	}
}
