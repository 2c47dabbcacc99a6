package faults_test

import (
	"fmt"
	"testing"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

// The tests in this file show that storing the charges of an outage does not go through a counter's history again.

// This test keeps the processors busy, so it does not run beside others.
func TestALongHistoryDoesNotDelayTheRecovery(t *testing.T) {
	const everybody = `policies:
- {name: everybody, action: everybody, by: [], limit: 1000000000, per: 1d, algorithm: fixed}
- {name: wide, action: wide, limit: 1000000000, per: 1d, algorithm: fixed}
`
	const history = 1_000_000
	postgres, redis := testenv.OwnPostgres(t), testenv.Redis(t)
	earlier := serve(t, postgres.URL, redis.URL, everybody)
	earlier.expect(consume, ask("everybody"), "ok")
	earlier.stop()
	multiplyTheOnlyCharge(t, postgres.URL, history)
	do(t, redis, "FLUSHALL")

	r := serve(t, postgres.URL, redis.URL, everybody, "--deadline", defaultDeadline)
	awaitWhole(r)
	charges := history
	lightTraffic := func() tally {
		got := tally{r.insist(ask("everybody")): 1}
		charges += got.allowed()
		got[r.insist(ask("wide"))]++
		return got
	}
	normal := func() error {
		got := lightTraffic()
		return unless(got["ok"] == 2, "got %v", got)
	}
	await(t, normal)

	postgres.Stop()
	await(t, func() error { return unless(lightTraffic()["ok*"] == 2, "no call is allowed in the outage") })
	postgres.Start()
	expectRecovery(t, normal)
	awaitWhole(r)
	expectStored(t, postgres.URL, "everybody", charges)
	await(t, func() error {
		counter, err := r.counter("everybody")
		return unless(err == nil && counter.Used == int64(charges), "got %+v, %v, want %d used", counter, err, charges)
	})
}

// multiplyTheOnlyCharge turns the one charge in a database into so many, and raises its fixed window to match.
func multiplyTheOnlyCharge(t *testing.T, url string, charges int) {
	sql(t, url, fmt.Sprintf(`
		INSERT INTO charges (series, key, at, id, shape, version, amount, net, member, ends_at, cap, burst,
			used, cost, degraded, policy, op, action, subject, request_id, attrs)
		SELECT series, key, at, 2 * n, shape, version, amount, net, member, ends_at, cap, burst,
			n, cost, degraded, policy, op, action, subject, request_id, attrs
		FROM charges, generate_series(2, %[1]d) AS n;
		UPDATE counters SET state = '%[1]d' WHERE series IN (SELECT series FROM charges LIMIT 1)`, charges))
}

func TestAnOutageDoesNotJudgeAHighTiersUseByALowTier(t *testing.T) {
	t.Parallel()
	const tiered = `policies:
- name: tokens
  action: spend
  limit: 10
  per: 1d
  algorithm: token_bucket
  tiers: [{when: "has(attrs.pro)", limit: 1000000000}]
`
	postgres, redis := testenv.OwnPostgres(t), testenv.Redis(t)
	r := serve(t, postgres.URL, redis.URL, tiered)
	// The high tier regains these tokens in a moment. The low one would need 150 days.
	spree := client.Request{Action: "spend", Subject: "u", Cost: new(int64(1500)), Attrs: map[string]any{"pro": true}}
	r.expect(consume, spree, "ok")
	await(t, func() error { return unless(r.used("tokens", "u") == 0, "the bucket is not full again") })
	r.expect(consume, ask("spend"), "ok")
	awaitWhole(r)

	postgres.Stop()
	r.expect(consume, ask("spend"), "ok*")
	postgres.Start()
	awaitWhole(r)

	await(t, func() error {
		d, err := r.try(peek, ask("spend"))
		return unless(err == nil && !d.Degraded, "the replica does not use Postgres yet")
	})
	r.expect(consume, ask("spend"), "ok")
	r.expectUsed("tokens", 3)
}
