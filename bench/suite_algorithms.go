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
	{"concurrency", setup{
		rule: "algorithm: concurrency, limit: CAP, per: 1h",
		item: `{"action":"bench","subject":"u#######","id":"r@@@@@@@@@"}`,
	}},
}

const sliding = "algorithm: sliding, limit: CAP, per: day"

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

	b.race("Algorithms, single calls", singles, []string{"fixed"}, contenders...)
	b.race("Algorithms, batches", batches, []string{"fixed"}, contenders...)
}
