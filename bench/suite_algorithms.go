package main

import (
	"fmt"

	"github.com/freqcap/freqcap/bench/load"
)

// algorithms are all set to allow exactly the cap in the time that a turn takes.
var algorithms = []struct {
	name  string
	setup setup
}{
	{"fixed", setup{rule: "algorithm: fixed, limit: CAP, per: day"}},
	{"calendar", setup{}},
	{"sliding", setup{rule: sliding}},
	{"sliding, 24 slices", setup{rule: sliding + ", slices: 24"}},
	{"token_bucket", setup{rule: "algorithm: token_bucket, limit: CAP, per: 30d"}},
	{"leaky_bucket", setup{
		rule: fmt.Sprintf("algorithm: leaky_bucket, limit: CAP, per: day, queue: %d", usualCap-1),
		item: `{"action":"bench","subject":"u#######","max_wait_ms":86400000}`,
	}},
	{"token_bucket, warmup", setup{
		rule: "algorithm: token_bucket, limit: CAP, per: day, warmup: 1s",
		item: fmt.Sprintf(`{"action":"bench","subject":"u#######","max_wait_ms":%d}`, 86_400_000-86_400_000/usualCap+1000),
	}},
	// A hold needs an id, and so pays for a receipt whatever it counts.
	{fixedWithID, setup{rule: "algorithm: fixed, limit: CAP, per: day", item: itemWithID}},
	{"concurrency", setup{rule: "algorithm: concurrency, limit: CAP, per: 1h", item: itemWithID}},
}

const (
	sliding     = "algorithm: sliding, limit: CAP, per: day"
	fixedWithID = "fixed, with an id"
	itemWithID  = `{"action":"bench","subject":"u#######","id":"r@@@@@@@@@"}`
)

// algorithmsSuite times every algorithm against fixed. Sliding counters also
// start a turn with charges in them, to which the turn adds its own.
func algorithmsSuite(b *bench) {
	var contenders []contender
	for _, a := range algorithms {
		contenders = append(contenders, b.freqcap(a.name, a.setup))
	}
	short := b.freqcap("sliding, 10 live charges", setup{rule: sliding})
	short.prefill = 10
	long := b.freqcap("sliding, 1,000 live charges", setup{rule: sliding})
	long.prefill = 1000
	long.adjust = func(w *load.Work) { w.Subjects, w.Cap = 100, endless }
	contenders = append(contenders, short, long)
	durableLong := b.freqcap("durable sliding, 1,000 live charges", setup{rule: sliding, durable: true})
	durableLong.prefill, durableLong.adjust = long.prefill, long.adjust

	b.race("Algorithms, single calls", singles, []string{"fixed", fixedWithID}, contenders...)
	b.race("Algorithms, batches", batches, []string{"fixed", fixedWithID}, contenders...)
	b.race("Durable algorithms, single calls", singles, []string{"durable calendar"},
		b.freqcap("durable calendar", setup{durable: true}),
		b.freqcap("durable sliding", setup{rule: sliding, durable: true}),
		b.freqcap("durable token_bucket", setup{rule: "algorithm: token_bucket, limit: CAP, per: 30d", durable: true}),
		durableLong)
}
