package policy

import (
	"testing"

	"github.com/freqcap/freqcap/internal/fault"
)

var (
	goodDurations = map[string]int64{
		"0s": 0, "0": 0, "500ms": 500, "90s": 90 * second, "1h30m": 90 * minute, "15h59m59s999ms": 16*hour - 1, "300d": 300 * day,
		"2w": 14 * day, "Day": day, " 1 day ": day, "2 Hours 5 min": 125 * minute, "24H": day, "weekly": week, "forever": Forever,
	}
	badDurations = []string{"", " ", "5", "1 0", "h", "-1s", "1.5h", "1M", "month", "1 year", "3 months", "1y", "1s1h", "1h1h", "1h30",
		"1ns", "36526d", "9223372036854775807w", "99999999999999999999ms"}
)

func TestParseDuration(t *testing.T) {
	for text, want := range goodDurations {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range badDurations {
		if got, err := ParseDuration(text); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}

func TestFormatDuration(t *testing.T) {
	for ms, want := range map[int64]string{0: "0s", 1: "1ms", 90 * minute: "1h30m", 2 * week: "14d", day + 1: "1d1ms", -second: "-1s"} {
		if got := FormatDuration(ms); got != want {
			t.Errorf("%d: got %s, want %s", ms, got, want)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for text := range goodDurations {
		f.Add(text)
	}
	for _, text := range badDurations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parseSpan(text)
		if err != nil {
			return
		}
		for _, spelling := range []string{p.text, FormatDuration(p.ms)} {
			if again, err := ParseDuration(spelling); again != p.ms || p.ms < 0 || err != nil {
				t.Errorf("%q is %d, but %q is %d, %v", text, p.ms, spelling, again, err)
			}
		}
	})
}

func TestParseAmount(t *testing.T) {
	for text, want := range map[string]Amount{"0": 0, " 7 ": 7, "1,000": 1000, "1_000_000": 1e6, "12 000": 12000, "5.0": 5,
		"Unlimited": Unlimited, "1000000000000": MaxAmount} {
		if got, err := ParseAmount(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-1", "010", "0,100", "1,00", "1.000", "1.5", "1e3", "10k", "99999999999999999999"} {
		if got, err := ParseAmount(text); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}
