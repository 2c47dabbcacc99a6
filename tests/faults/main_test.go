// Package faults_test holds real replicas to freqcap's promises while their stores, their network
// and their peers fail.
package faults_test

import (
	"context"
	"encoding/json/v2"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/testenv"
)

var (
	seed = flag.Uint64("seed", 1, "seeds the calls and the order of the faults")
	soak = flag.Duration("soak", 0, "repeat the fault suite, with a new seed each time, for this long")
	only = flag.String("fault", "", "inject only those faults of the suite whose names hold this text")
)

// patience bounds a wait whose length is not the point. It allows for a very busy machine.
var patience = time.Minute

// skewedEnv makes this program a replica whose clock is wrong, which no flag of freqcap can do.
const skewedEnv = "FAULTS_SKEWED_REPLICA"

type skewed struct {
	Listen, Postgres, Redis string
	SkewMS                  int64
	// Uncorrected keeps the replica from following Redis's clock.
	Uncorrected bool
}

func TestMain(m *testing.M) {
	if settings := os.Getenv(skewedEnv); settings != "" {
		fmt.Fprintln(os.Stderr, serveSkewed(settings))
		os.Exit(1)
	}
	flag.DurationVar(&patience, "patience", patience, "give up a wait after this long; less ends a failing run sooner")
	_ = flag.Set("test.parallel", "4") // the tests mostly wait
	testenv.Main(m)
}

func serveSkewed(settings string) error {
	var s skewed
	if err := json.Unmarshal([]byte(settings), &s); err != nil {
		return err
	}
	config := server.Config{Postgres: s.Postgres, Redis: s.Redis, RedisPrefix: "fc:", AdminKey: adminKey, Deadline: suiteDeadline}
	config.MachineClock = func() time.Time { return time.Now().Add(time.Duration(s.SkewMS) * time.Millisecond) }
	if s.Uncorrected {
		config.Clock = config.MachineClock
	}
	replica, err := server.New(config)
	if err != nil {
		return err
	}
	return replica.Serve(context.Background(), server.Listen{Address: s.Listen}, func(string) {})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await polls until ready returns nil, and returns how long that took.
func await(t testing.TB, ready func() error) time.Duration {
	t.Helper()
	started := time.Now()
	for err := ready(); err != nil; err = ready() {
		if time.Since(started) > patience {
			t.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(25 * time.Millisecond)
	}
	return time.Since(started)
}

// recovery is how soon after a store's return every replica must give normal service.
const recovery = 5 * time.Second

// expectRecovery requires normal to pass for a whole second, from a time within recovery. One pass
// would prove little, as it may miss the connections that are still bad.
func expectRecovery(t testing.TB, normal func() error) {
	t.Helper()
	started := time.Now()
	lastFailure := started
	for time.Since(lastFailure) < time.Second {
		tried := time.Since(started)
		err := normal()
		if err != nil && tried > recovery {
			t.Fatalf("no normal service after %v: %v", recovery, err)
		}
		if err != nil {
			lastFailure = time.Now()
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// unless returns an error if ok is false.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
