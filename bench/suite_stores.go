package main

import (
	"time"

	"github.com/freqcap/freqcap/bench/load"
	"github.com/freqcap/freqcap/internal/testenv"
)

// storesSuite times stores that are sharded, distant or large. The Cluster's three masters and the
// proxies that add the delay share the machine, and their CPU is not in the Redis column.
func storesSuite(b *bench) {
	cluster := func(s *scope) (string, string) { return testenv.Cluster(s, 0).URL, b.postgres.Database(s) }
	distant := func(s *scope) (string, string) {
		redis, postgres := testenv.NewProxy(s, b.redis.URL), testenv.NewProxy(s, b.postgres.Database(s))
		redis.Delay(time.Millisecond)
		postgres.Delay(time.Millisecond)
		return redis.URL, postgres.URL
	}
	const plain = "standalone"
	contenders := []contender{
		b.freqcap(plain, setup{}),
		b.freqcap("Cluster", setup{stores: cluster}),
		b.freqcap("Cluster, two slots a request", setup{stores: cluster,
			policies: policyLine("bench", "bench", daily, false) + policyLine("all", "bench", "limit: unlimited, per: day, algorithm: calendar, by: []", false)}),
		b.freqcap("1 ms away", setup{stores: distant}),
		b.freqcap("1 ms away, durable", setup{stores: distant, durable: true}),
	}
	b.race("Stores, single calls", singles, []string{plain}, contenders...)

	large := b.freqcap("10 million keys", setup{})
	large.prefill, large.adjust = 1, func(w *load.Work) { w.Subjects = 10_000_000 }
	b.race("Stores, batches", batches, []string{plain}, append(contenders, large)...)
}
