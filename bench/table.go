package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// row is all the turns of one contender, or why it has no figures.
type row struct {
	name  string
	turns []turn
	err   error
}

// ranked returns the slowest, the median and the fastest turn. Of an even
// number, the median is the slower of the middle two.
func (r row) ranked() (slowest, median, fastest turn) {
	turns := slices.SortedFunc(slices.Values(r.turns), func(a, b turn) int { return cmp.Compare(a.rate(), b.rate()) })
	return turns[0], turns[(len(turns)-1)/2], turns[len(turns)-1]
}

func printRace(w io.Writer, title string, rows []row, against []string) {
	header := []string{"", "decisions/s", "range"}
	var yardsticks []float64
	for _, r := range rows {
		if r.err == nil && slices.Contains(against, r.name) {
			_, median, _ := r.ranked()
			header = append(header, "× "+r.name)
			yardsticks = append(yardsticks, median.rate())
		}
	}
	lines := [][]string{append(header, "p50 ms", "p99 ms", "CPU µs: service", "Redis", "Postgres", "load", "allowed")}
	var failures []string
	for _, r := range rows {
		if r.err != nil {
			failures = append(failures, failure(r.name, r.err))
			continue
		}
		slowest, t, fastest := r.ranked()
		line := []string{r.name, fmt.Sprintf("%.0f", t.rate()), fmt.Sprintf("%.0f–%.0f", slowest.rate(), fastest.rate())}
		for _, yardstick := range yardsticks {
			line = append(line, fmt.Sprintf("%.2f", t.rate()/yardstick))
		}
		for _, latency := range []time.Duration{t.P50, t.P99} {
			line = append(line, fmt.Sprintf("%.3f", latency.Seconds()*1e3))
		}
		for _, used := range t.cpu {
			line = append(line, fmt.Sprintf("%.2f", used.Seconds()*1e6/float64(t.Decisions)))
		}
		lines = append(lines, append(line, fmt.Sprintf("%.0f%%", 100*float64(t.Allowed)/float64(t.Decisions))))
	}
	printTable(w, title, lines, failures)
}

func failure(name string, err error) string { return fmt.Sprintf("FAILED %s: %v", name, err) }

// printTable prints lines, of which the first is the header, in columns.
func printTable(w io.Writer, title string, lines [][]string, failures []string) {
	fmt.Fprintf(w, "\n%s\n", title)
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, line := range lines {
		fmt.Fprintln(columns, strings.Join(line, "\t")+"\t")
	}
	_ = columns.Flush()
	for _, line := range failures {
		fmt.Fprintln(w, line)
	}
}
