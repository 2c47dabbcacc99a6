package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/testenv"
)

// In each test of this file, many subjects use two of their three calls, and Redis does not know of
// it. It must learn in the background, as no subject calls again until Postgres is down.

const (
	threePerDay = `policies:
- {name: thrice, action: thrice, limit: 3, per: 1d, algorithm: fixed}
`
	refilledSubjects = 1500
)

// refillTest is two replicas whose way to Postgres can be cut. The subjects first call one, and later the other.
type refillTest struct {
	t            *testing.T
	toPostgres   *testenv.Proxy
	first, later *replica
}

func newRefillTest(t *testing.T, redisURL string) refillTest {
	toPostgres := testenv.NewProxy(t, testenv.Postgres(t))
	first := serve(t, toPostgres.URL, redisURL, threePerDay)
	later := serve(t, toPostgres.URL, redisURL, threePerDay)
	awaitWhole(first, later)
	return refillTest{t, toPostgres, first, later}
}

func (r refillTest) useTwoCalls() {
	r.t.Helper()
	for range 2 {
		got := r.first.sendAll(forSubjects("thrice", refilledSubjects), 250)
		if got["ok"] != refilledSubjects {
			r.t.Fatalf("got %v, want all allowed", got)
		}
	}
}

// expectOneCallLeft waits for the refill, and then has Redis decide alone.
func (r refillTest) expectOneCallLeft() {
	r.t.Helper()
	awaitWhole(r.first, r.later)
	r.toPostgres.Cut()
	third := r.later.sendAll(forSubjects("thrice", refilledSubjects), 250)
	fourth := r.later.sendAll(forSubjects("thrice", refilledSubjects), 250)
	if third["ok*"] != refilledSubjects || fourth.limited() != refilledSubjects {
		r.t.Errorf("the third calls got %v and the fourth %v, want all allowed and then all refused", third, fourth)
	}
}

func TestRedisIsRefilledAfterAFlush(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	r := newRefillTest(t, redis.URL)
	r.useTwoCalls()
	do(t, redis, "FLUSHALL")
	r.expectOneCallLeft()
}

func TestAClusterMasterIsRefilledAfterAFlush(t *testing.T) {
	t.Parallel()
	cluster := steadyCluster(t)
	r := newRefillTest(t, cluster.URL)
	r.useTwoCalls()
	do(t, cluster.Masters[1], "FLUSHALL")
	r.expectOneCallLeft()
}

func TestRedisIsRefilledAfterARestart(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	r := newRefillTest(t, redis.URL)
	r.useTwoCalls()
	redis.Kill()
	redis.Start()
	r.expectOneCallLeft()
}

func TestRedisIsRefilledAfterARestartFromAnOldSnapshot(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	r := newRefillTest(t, redis.URL)
	do(t, redis, "SAVE")
	r.useTwoCalls()
	redis.Kill()
	redis.Start()
	r.expectOneCallLeft()
}

func TestRedisIsRefilledAfterItWasOutOfReach(t *testing.T) {
	t.Parallel()
	toRedis := testenv.NewProxy(t, testenv.Redis(t).URL)
	r := newRefillTest(t, toRedis.URL)
	toRedis.Cut()
	r.useTwoCalls()
	toRedis.Restore()
	r.expectOneCallLeft()
}

func TestRedisIsFilledAfterAnImport(t *testing.T) {
	t.Parallel()
	r := newRefillTest(t, testenv.Redis(t).URL)
	events := []byte("time,action,subject\n")
	for _, ago := range []time.Duration{2 * time.Hour, time.Hour} {
		at := time.Now().Add(-ago).Format(time.RFC3339)
		for _, request := range forSubjects("thrice", refilledSubjects) {
			events = fmt.Appendf(events, "%s,%s,%s\n", at, request.Action, request.Subject)
		}
	}
	must(t, r.first.call(http.MethodPost, "/v1/import", events, nil))
	r.expectOneCallLeft()
}

func TestRedisIsFilledAfterAChangeOfPeriod(t *testing.T) {
	t.Parallel()
	r := newRefillTest(t, testenv.Redis(t).URL)
	r.useTwoCalls()
	changed := strings.Replace(threePerDay, "per: 1d", "per: 2d", 1)
	must(t, r.first.call(http.MethodPost, "/v1/policies/apply?reason=test", []byte(changed), nil))
	for _, replica := range []*replica{r.first, r.later} {
		await(t, func() error {
			d, err := replica.try(peek, ask("thrice")) // by a subject that is none of the others
			return unless(err == nil && d.Limits[0].Version == 2, "the change is not in force: %+v, %v", d, err)
		})
	}
	r.expectOneCallLeft()
}
