package faults_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/freqcap/freqcap/internal/testenv"
)

func TestReplicasWaitForTheirStoresAndThenMigrateTogether(t *testing.T) {
	t.Parallel()
	s := stores{t: t, toPostgres: testenv.NewProxy(t, testenv.PgBouncer(t, testenv.Postgres(t))), toRedis: testenv.NewProxy(t, testenv.Redis(t).URL)}
	s.toPostgres.Cut()
	s.toRedis.Cut()
	replicas := []*replica{s.launch(), s.launch(), s.launch()}
	expectWaiting := func(r *replica, status string) {
		t.Helper()
		r.Await(t, func() error {
			err := r.call(http.MethodGet, "/readyz", nil, nil)
			return unless(statusOf(err) == http.StatusServiceUnavailable && strings.Contains(err.Error(), status), "/readyz says %v", err)
		})
		must(t, r.call(http.MethodGet, "/healthz", nil, nil))
		r.expect(consume, ask("allow"), "503")
	}
	for _, r := range replicas {
		r.awaitLog("waiting for a store")
		expectWaiting(r, `"counters":false`)
	}
	s.toRedis.Restore()
	for _, r := range replicas {
		expectWaiting(r, `"counters":true,"database":false`)
	}

	s.toPostgres.Restore()
	for _, r := range replicas {
		r.ready().expect(consume, ask("durable"), "ok")
	}
	d, err := replicas[0].try(consume, ask("durable"))
	if err != nil || d.Allowed || d.Limits[0].Version != 1 {
		t.Errorf("want a refusal by the one version that was bootstrapped, got %+v, %v", d, err)
	}
}

func TestAReplicaStartsAndIsExactWhileRedisIsDown(t *testing.T) {
	s := newStores(t)
	s.serve().expect(consume, askWithID("durable", "1"), "ok")
	s.redis.Kill()

	r := launch(t, s.toPostgres.URL, s.redis.URL, policies)
	r.awaitHealth(health{Ready: true, Counters: false, Database: true})
	r.expect(consume, askWithID("durable", "1"), "ok")
	r.expect(consume, ask("durable"), "ok ok limit")
	r.expect(consume, ask("deny"), "unavailable*")

	s.redis.Start()
	r.awaitHealth(healthy)
	await(t, r.servesNormally)
	r.expect(consume, ask("durable"), "limit")
}

func TestADirtyOrNewerSchemaSaysWhatToDo(t *testing.T) {
	s := newStores(t)
	migrate := func(status int, args ...string) {
		t.Helper()
		cmd := freqcap(t, append(append([]string{"migrate"}, args...), "--postgres", s.toPostgres.URL)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status {
			t.Fatalf("migrate %v: exit status %d, want %d: %s", args, cmd.ProcessState.ExitCode(), status, out)
		}
	}
	migrate(1, "status")
	migrate(0, "up")
	for damage, message := range map[string]string{"dirty = true": "the schema is dirty", "version = 9999": "run the newer freqcap"} {
		sql(t, s.toPostgres.URL, "UPDATE schema_migrations SET "+damage)
		r := s.launch()
		r.refusesToStart(message, "`freqcap migrate force ")
		migrate(1, "status")
		_, advice, _ := strings.Cut(r.Output(), "`freqcap migrate ")
		advice, _, _ = strings.Cut(advice, "`")
		migrate(0, strings.Fields(advice)...)
		migrate(0, "status")
	}
	s.serve().expect(consume, ask("durable"), "ok")
}

func TestSIGTERMUnderLoadLosesNoAcknowledgedDecision(t *testing.T) {
	s := newStores(t)
	r := s.serve("--drain", "300ms")
	var (
		allowed, degraded atomic.Int64
		group             sync.WaitGroup
	)
	for range 16 {
		group.Go(func() {
			for {
				switch verdict(r.try(consume, ask("wide"))) {
				case "ok":
					allowed.Add(1)
				case "ok*":
					degraded.Add(1)
				case "0":
					return
				}
			}
		})
	}
	await(t, func() error { return unless(allowed.Load() > 200, "too few calls") })
	s.toPostgres.Cut() // so that charges are owed when the signal comes
	await(t, func() error { return unless(degraded.Load() > 200, "too few degraded calls") })
	r.stop()
	group.Wait()
	s.toPostgres.Restore()
	next := s.serve()
	awaitWhole(next)
	do(t, s.redis, "FLUSHALL")
	// A call whose connection was closed as idle, just as it was read, is charged and not answered.
	answered := allowed.Load() + degraded.Load()
	if used := next.used("wide", "u"); used < answered || used > answered+16 {
		t.Errorf("%d calls were allowed, and %d are stored", answered, used)
	}
}

func TestADrainingReplicaIsNotReadyAndStillAnswers(t *testing.T) {
	r := newStores(t).serve("--drain", "10m")
	r.Signal(syscall.SIGTERM)
	r.Await(t, func() error {
		return unless(statusOf(r.call(http.MethodGet, "/readyz", nil, nil)) == http.StatusServiceUnavailable, "still ready")
	})
	r.expect(consume, ask("durable"), "ok")
}
