package faults_test

import (
	"crypto/rand"
	"fmt"
	random "math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

const suiteDeadline = time.Second

// deployment is replicas on their stores, under a workload.
type deployment struct {
	*workload
	postgres, redis string
	totals          *totals
}

// fault returns once what it broke is back.
type fault struct {
	name   string
	inject func(*deployment)
}

func deploy(t *testing.T, replicas int, postgres, redis string, durable bool, seed uint64) *deployment {
	var all []*replica
	for range replicas {
		r := launch(t, postgres, redis, suitePolicies(4, 24, durable), "--deadline", suiteDeadline.String())
		all = append(all, r)
	}
	for _, r := range all {
		r.ready()
	}
	awaitWhole(all...)
	return &deployment{workload: startWorkload(t, all, seed), postgres: postgres, redis: redis}
}

// normal passes once every replica decides on both stores, for enough new keys to reach every Cluster master.
func (d *deployment) normal() error {
	for _, r := range d.replicas {
		requests := make([]client.Request, 8)
		for i := range requests {
			attrs := map[string]any{"twin": rand.Text(), "team": rand.Text()}
			requests[i] = client.Request{Action: "paced", Subject: rand.Text(), Attrs: attrs}
		}
		results, err := r.batch(requests)
		if err != nil {
			return err
		}
		for _, result := range results {
			if result.Decision == nil || !result.Allowed || result.Degraded {
				return fmt.Errorf("no normal service: got %s\n%s", verdictIn(result), r.Output())
			}
		}
	}
	return nil
}

// totals is what the runs of the suite came to.
type totals struct {
	sync.Mutex
	calls, degraded, doubts int
	faults, violations      int
	slowest                 time.Duration
	slowestAfter            string
}

func (s *totals) recovered(t *testing.T, after string, took time.Duration) {
	t.Logf("%s: normal service after %v", after, took.Round(time.Millisecond))
	if took > recovery {
		t.Errorf("that is more than %v", recovery)
	}
	s.Lock()
	defer s.Unlock()
	if took > s.slowest {
		s.slowest, s.slowestAfter = took, after
	}
}

// awaitRecovery waits for normal service, and then until the stores are whole. The promise covers
// the next fault only from then on.
func (d *deployment) awaitRecovery(after string) {
	d.totals.recovered(d.t, after, await(d.t, d.normal))
	awaitWhole(d.replicas...)
}

// endure injects the faults in a seeded order, and checks the history.
func (d *deployment) endure(faults []fault, seed uint64, s *totals) {
	t := d.t
	d.totals = s
	random.New(random.NewPCG(seed, 0)).Shuffle(len(faults), func(i, j int) {
		faults[i], faults[j] = faults[j], faults[i]
	})
	faults = slices.DeleteFunc(faults, func(f fault) bool { return !strings.Contains(f.name, *only) })
	d.see(100, done)
	for _, f := range faults {
		d.enter(f.name)
		f.inject(d)
		d.awaitRecovery(f.name)
		d.see(100, done)
	}
	s.recovered(t, "healing", await(t, d.audit()))
	found := violations(d.history)
	if len(found) > 0 {
		t.Errorf("-seed %d broke a promise for %d subjects, such as\n%s", seed, len(found), found[0])
	}
	if d.count(refused) == 0 {
		t.Error("no call met a cap")
	}
	s.Lock()
	defer s.Unlock()
	s.calls += d.count(anyEnding...)
	s.degraded += d.count(doneDegraded, refusedDegraded)
	s.doubts += d.count(inDoubt)
	s.faults += len(faults)
	s.violations += len(found)
}

// suites holds each kind of deployment, with the faults that it must endure.
var suites = map[string]func(t *testing.T, seed uint64) (*deployment, []fault){
	"redis":               redisFaults,
	"redis pair":          redisPairFaults,
	"sentinel":            sentinelFaults,
	"cluster":             clusterFaults,
	"postgres":            postgresFaultsOnStandalone,
	"postgres on cluster": postgresFaultsOnCluster,
	"replicas":            replicaFaults,
}

func TestThePromisesHoldThroughEveryFault(t *testing.T) {
	t.Parallel()
	var s totals
	for seed, ends := *seed, time.Now().Add(*soak); ; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			for name, setUp := range suites {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					d, faults := setUp(t, seed)
					d.endure(faults, seed, &s)
				})
			}
		})
		if time.Now().After(ends) {
			break
		}
	}
	t.Logf("%d calls, %d of them degraded and %d in doubt; %d faults; %d violations; the slowest recovery took %v (%s)",
		s.calls, s.degraded, s.doubts, s.faults, s.violations, s.slowest.Round(time.Millisecond), s.slowestAfter)
}

func TestTheSuiteFailsWithoutTheConfirmation(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	d := deploy(t, 2, testenv.Postgres(t), redis.URL, false, *seed)
	d.see(200, done)
	d.audit()
	if found := violations(d.history); found != nil {
		t.Fatalf("Redis alone should be exact while nothing fails:\n%s", found[0])
	}
	must(t, redis.Client().FlushAll(t.Context()).Err())
	d.audit()
	if found := violations(d.history); found == nil || !strings.HasPrefix(found[0], "Illegal") {
		t.Fatalf("the checker did not notice that FLUSHALL lost charges: %v", found)
	}
}
