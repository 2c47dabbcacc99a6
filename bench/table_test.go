package main

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/freqcap/freqcap/bench/load"
)

func TestTableShowsTheMedianTurnAndNoFiguresForAFailure(t *testing.T) {
	turns := func(decisions ...int) (all []turn) {
		for _, n := range decisions {
			result := load.Result{Decisions: n, Allowed: n / 2, Elapsed: 2 * time.Second, P50: time.Millisecond, P99: 3 * time.Millisecond}
			all = append(all, turn{Result: result, cpu: cpuTimes{time.Second, 600 * time.Millisecond, 0, 60 * time.Millisecond}})
		}
		return all
	}
	var out strings.Builder
	printRace(&out, "Title", []row{
		{name: "quick", turns: turns(80_000, 20_000, 60_000)},
		{name: "slow", turns: turns(20_000)},
		{name: "wrong", turns: turns(900_000), err: errors.New("allowed too much")},
	}, []string{"slow", "wrong"})

	const want = "Title decisions/s range × slow p50 ms p99 ms CPU µs: service Redis Postgres load allowed " +
		"quick 30000 10000–40000 3.00 1.000 3.000 16.67 10.00 0.00 1.00 50% " +
		"slow 10000 10000–10000 1.00 1.000 3.000 50.00 30.00 0.00 3.00 50% " +
		"FAILED wrong: allowed too much"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Fatalf("got\n%s\nwant\n%s", got, want)
	}
}
