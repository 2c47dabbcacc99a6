package faults_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/freqcap/freqcap/internal/testenv"
)

// health is the body of /readyz.
type health struct {
	Ready    bool `json:"ready"`
	Counters bool `json:"counters"`
	Database bool `json:"database"`
}

var healthy = health{Ready: true, Counters: true, Database: true}

// awaitHealth waits until /readyz answers 200 with this body, and the gauge of each store agrees.
func (r *replica) awaitHealth(want health) {
	r.t.Helper()
	await(r.t, func() error {
		var got health
		err := r.call(http.MethodGet, "/readyz", nil, &got)
		if err != nil {
			return fmt.Errorf("/readyz: %w", err)
		}
		return unless(got == want, "/readyz says %+v, want %+v", got, want)
	})
	gauge := map[bool]int{false: 0, true: 1}
	r.awaitMetric(fmt.Sprint(`freqcap_store_up{store="counters"} `, gauge[want.Counters]))
	r.awaitMetric(fmt.Sprint(`freqcap_store_up{store="database"} `, gauge[want.Database]))
}

// No call is made in these tests: a replica must find out by itself that a store cannot be written.

func TestAPostgresThatCannotWriteIsNotHealthy(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"read-only by setting", "restarted as a standby", "charges share-locked"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			postgres := testenv.OwnPostgres(t)
			r := serve(t, postgres.URL, testenv.Redis(t).URL, policies)
			r.awaitHealth(healthy)
			mend := unwritable[name](postgres)
			r.awaitHealth(health{Ready: true, Counters: true, Database: false})
			mend()
			r.awaitHealth(healthy)
		})
	}
}

func TestAReadOnlyRedisIsNotHealthy(t *testing.T) {
	s := newStores(t)
	r := s.serve()
	r.awaitHealth(healthy)
	s.redis.Follow(testenv.Redis(t))
	r.awaitHealth(health{Ready: true, Counters: false, Database: true})
	s.redis.Promote()
	r.awaitHealth(healthy)
}

func TestAFullRedisIsNotHealthy(t *testing.T) {
	s := newStores(t)
	r := s.serve()
	r.awaitHealth(healthy)
	do(t, s.redis, "CONFIG", "SET", "maxmemory", 1, "maxmemory-policy", "noeviction")
	r.awaitHealth(health{Ready: true, Counters: false, Database: true})
	do(t, s.redis, "CONFIG", "SET", "maxmemory", 0)
	r.awaitHealth(healthy)
}
