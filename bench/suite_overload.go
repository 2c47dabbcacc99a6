package main

import (
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"

	"github.com/freqcap/freqcap/bench/load"
)

// overloadSuite finds each set-up's capacity, and then sends five times as much without waiting
// for answers. Single calls need a slow store: a 503 costs net/http nearly as much as a decision.
func overloadSuite(b *bench) {
	const times = 5
	shaped := func(name string, how setup, callers, batch int) contender {
		c := b.freqcap(name, how)
		c.adjust = func(w *load.Work) { w.Callers, w.Batch = callers, batch }
		return c
	}
	lines := [][]string{{"", "capacity/s", "decided/s", "p50 ms", "p99 ms", "503", "p50 ms", "p99 ms", "degraded", "MiB: at capacity", "halfway", "at the end"}}
	var failures []string
	for _, c := range b.entered([]contender{
		shaped("1,000 a call", setup{}, 4, 1000),
		shaped("1,000 a call, embedded", setup{embedded: true}, 4, 1000),
		shaped("100 a call, durable", setup{durable: true}, 8, 100),
		shaped("1 a call, slow Postgres", setup{durable: true, throttle: 400_000}, 64, 1),
	}) {
		err := b.attempt(func(s *scope) {
			work := load.Work{Subjects: subjects, Cap: endless}
			c.adjust(&work)
			svc, l := enter(s, c, work)
			closed, err := l.Run(b.duration / 2)
			s.must(err)
			capacity, before, halfway := turn{Result: closed}.rate(), svc.resident(), make(chan string, 1)
			time.AfterFunc(b.duration/2, func() { halfway <- svc.resident() })
			got, err := load.Flood(svc.dial, work, times*capacity/float64(work.Batch), b.duration)
			s.must(err)
			calls := len(got.Answered) + len(got.Shed) + len(got.Tainted)
			lines = append(lines, []string{c.name, fmt.Sprintf("%.0f", capacity),
				fmt.Sprintf("%.0f", float64(len(got.Answered)*work.Batch)/b.duration.Seconds()), percentile(got.Answered, 50), percentile(got.Answered, 99),
				fmt.Sprintf("%d%%", 100*len(got.Shed)/calls), percentile(got.Shed, 50), percentile(got.Shed, 99),
				fmt.Sprint(len(got.Tainted)), before, <-halfway, svc.resident()})
		})
		if err != nil {
			failures = append(failures, failure(c.name, err))
		}
	}
	printTable(os.Stdout, fmt.Sprintf("Overload (%d times capacity, open loop, one turn)", times), lines, failures)
}

func percentile(sorted []time.Duration, percent int) string {
	if len(sorted) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f", sorted[len(sorted)*percent/100].Seconds()*1e3)
}

// resident returns the service's resident memory in MiB, on Linux.
func (svc *service) resident() string {
	process, err := procfs.NewProc(svc.PID())
	if err != nil {
		return "-"
	}
	stat, _ := process.Stat()
	return fmt.Sprint(stat.ResidentMemory() >> 20)
}
