package main

import (
	"fmt"
	"os"

	"github.com/freqcap/freqcap/bench/load"
)

// floodSuite hammers one key whose cap is spent, and counts the decisions that reach Redis: each
// reads the window's end once.
func floodSuite(b *bench) {
	lines := [][]string{{"", "refusals/s", "reached Redis"}}
	var failures []string
	for _, work := range []load.Work{singles, batches} {
		name := fmt.Sprintf("%d a call, %d at once", work.Batch, work.Callers)
		work.Subjects = 1
		err := b.attempt(func(s *scope) {
			_, l := enter(s, b.freqcap(name, setup{durable: true}), work)
			s.must(l.Fill(work.Cap, 1))
			s.must(b.redis.Client().ConfigResetStat(s.ctx).Err())
			result, err := l.Run(b.duration)
			s.must(err)
			s.must(l.Check())
			var reached float64
			_, err = fmt.Sscanf(b.redisInfo(s, "Commandstats", "cmdstat_pexpiretime"), "calls=%f", &reached)
			s.must(err)
			lines = append(lines, []string{name, fmt.Sprintf("%.0f", turn{Result: result}.rate()), fmt.Sprintf("%.3f%%", 100*reached/float64(result.Decisions))})
		})
		if err != nil {
			failures = append(failures, failure(name, err))
		}
	}
	printTable(os.Stdout, "A flood on one refused key", lines, failures)
}
