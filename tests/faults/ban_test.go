package faults_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestABatchFarBelowALimitWithABanTakesOneRoundTrip(t *testing.T) {
	const withBan = `policies:
- {name: post, action: post, limit: 1000000, per: 30m, algorithm: fixed, ban: {after: 3, for: [1h]}}
`
	// One round trip carries about four script calls, and background work makes a few each second.
	const mostScriptCalls = 12
	s := newStores(t)
	r := serve(t, s.toPostgres.URL, s.redis.URL, withBan)
	awaitWhole(r)
	requests := slices.Repeat([]client.Request{ask("post")}, 1000)

	fewest := math.MaxInt
	for range 5 {
		before := scriptCalls(t, s.redis)
		got := r.sendAll(requests, len(requests))
		fewest = min(fewest, scriptCalls(t, s.redis)-before)
		if got["ok"] != len(requests) {
			t.Fatalf("got %v, want all allowed", got)
		}
	}
	if fewest > mostScriptCalls {
		t.Errorf("a batch took %d script calls, want at most %d", fewest, mostScriptCalls)
	}
	r.expectUsed("post", 5000)
}

// scriptCalls returns how often Redis has been asked to run a script.
func scriptCalls(t *testing.T, redis *testenv.RedisServer) (total int) {
	stats, err := redis.Client().Info(t.Context(), "commandstats").Result()
	must(t, err)
	for _, found := range regexp.MustCompile(`cmdstat_eval\w*:calls=(\d+)`).FindAllStringSubmatch(stats, -1) {
		calls, err := strconv.Atoi(found[1])
		must(t, err)
		total += calls
	}
	return total
}

func TestStrikesReachTheClusterMastersThatAreUp(t *testing.T) {
	t.Parallel()
	const withBan = `policies:
- {name: once, action: once, limit: 1, per: 1d, algorithm: fixed, ban: {after: 3, for: [1h]}}
`
	cluster := steadyCluster(t, "--cluster-require-full-coverage", "no")
	postgres := testenv.Postgres(t)
	a, b := serve(t, postgres, cluster.URL, withBan), serve(t, postgres, cluster.URL, withBan)
	var requests []client.Request
	for _, master := range cluster.Masters {
		request := client.Request{Action: "once", Subject: subjectOn(t, master)}
		a.expect(consume, request, "ok")
		requests = append(requests, request)
	}
	awaitWhole(a, b)

	// The first request of each batch belongs to the master that is down.
	cluster.Masters[0].Kill()
	for _, r := range []*replica{a, b} {
		got := r.sendAll(requests, len(requests))
		if got.limited() != len(requests) {
			t.Fatalf("got %v, want all refused by the limit", got)
		}
	}
	// This is the third strike only if Redis has those of both replicas.
	for _, request := range requests[1:] {
		a.expect(consume, request, "banned")
	}
}

// subjectOn returns a subject whose counters lie on this master of a Cluster.
func subjectOn(t *testing.T, master *testenv.RedisServer) string {
	for i := range 100 {
		subject := fmt.Sprint("u", i)
		if master.Client().Exists(t.Context(), "{"+subject+"}").Err() == nil {
			return subject
		}
	}
	t.Fatalf("%s serves no subject", master.Addr)
	return ""
}
