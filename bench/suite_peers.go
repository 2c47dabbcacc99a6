package main

// The suites that set freqcap against its peers, on a calendar day.

func singleSuite(b *bench) {
	b.race("Single calls", singles, []string{baselineName, tunedEnvoyName, ceilingName},
		b.freqcap("freqcap", setup{}), b.baseline(), b.envoy(), b.tunedEnvoy(), b.ceiling())
}

func batchSuite(b *bench) {
	b.race("Batches", batches, []string{tunedEnvoyName},
		b.freqcap("freqcap", setup{}), b.envoy(), b.tunedEnvoy())
}

func durableSuite(b *bench) {
	contenders := []contender{b.freqcap("freqcap durable", setup{durable: true}), b.envoy(), b.tunedEnvoy()}
	against := []string{envoyName, tunedEnvoyName}
	b.race("Durable single calls", singles, against, contenders...)
	b.race("Durable batches", batches, against, contenders...)
}

func embeddedSuite(b *bench) {
	contenders := []contender{
		b.freqcap("freqcap embedded", setup{embedded: true}),
		b.freqcap("freqcap embedded durable", setup{embedded: true, durable: true}),
		b.gubernator(),
	}
	against := []string{gubernatorName, ceilingName}
	b.race("Embedded single calls", singles, against, append(contenders, b.ceiling())...)
	b.race("Embedded batches", batches, against, contenders...)
}

func latencySuite(b *bench) {
	work := singles
	work.Callers = 1
	b.race("One caller", work, []string{envoyName, tunedEnvoyName},
		b.freqcap("freqcap", setup{}),
		b.freqcap("freqcap durable", setup{durable: true}),
		b.freqcap("freqcap embedded", setup{embedded: true}),
		b.baseline(), b.envoy(), b.tunedEnvoy(), b.gubernator(), b.ceiling())
}
