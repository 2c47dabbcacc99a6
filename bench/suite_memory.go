package main

import (
	"fmt"
	"os"
	"strconv"
)

// memorySuite charges every subject once, and sees how much Redis grew.
func memorySuite(b *bench) {
	contenders := []contender{b.freqcap("freqcap calendar, durable", setup{durable: true})}
	for _, a := range algorithms {
		contenders = append(contenders, b.freqcap("freqcap "+a.name, a.setup))
	}
	work := singles
	work.Callers = 16 // few enough that the buffers of connections hardly count

	lines := [][]string{{"", "bytes a counter", "keys"}}
	var failures []string
	for _, c := range b.entered(append(contenders, b.baseline(), b.envoy())) {
		err := b.attempt(func(s *scope) {
			_, l := enter(s, c, work)
			batch := batches.Batch
			if c.name == baselineName {
				batch = 1
			}
			before := b.redisMemory(s)
			s.must(l.Fill(1, batch))
			grown := b.redisMemory(s) - before
			keys, err := b.redis.Client().DBSize(s.ctx).Result()
			s.must(err)
			s.must(l.Exhaust())
			s.must(l.Check())
			lines = append(lines, []string{c.name, fmt.Sprintf("%.0f", grown/subjects), fmt.Sprint(keys)})
		})
		if err != nil {
			failures = append(failures, failure(c.name, err))
		}
	}
	printTable(os.Stdout, fmt.Sprintf("Redis memory (%d subjects, charged once each)", subjects), lines, failures)
}

func (b *bench) redisMemory(s *scope) float64 {
	used, err := strconv.ParseFloat(b.redisInfo(s, "Memory", "used_memory"), 64)
	s.must(err)
	return used
}
