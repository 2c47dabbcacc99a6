package faults_test

import (
	"crypto/rand"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

const oncePerDay = `policies:
- {name: once, action: once, limit: 1, per: 1d, algorithm: fixed}
`

// postgresFault breaks a server, and returns the function that mends it.
type postgresFault func(*testenv.PostgresServer) (mend func())

func lockCharges(s *testenv.PostgresServer) func() { return s.ShareLock("charges") }

// leaveOneConnection lets at most one replica reach Postgres.
func leaveOneConnection(s *testenv.PostgresServer) func() { return s.UseUpConnections(1) }

// unwritable holds the ways in which Postgres can answer reads, and yet not take every charge. What
// it answers then lacks the charges that wait for it, and must not overrule Redis.
var unwritable = map[string]postgresFault{
	"read-only by setting":       (*testenv.PostgresServer).MakeReadOnly,
	"restarted as a standby":     (*testenv.PostgresServer).RestartAsStandby,
	"charges share-locked":       lockCharges,
	"a lost synchronous standby": (*testenv.PostgresServer).LoseSynchronousStandby,
	"connections nearly used up": leaveOneConnection,
}

func TestACapHoldsWhilePostgresCannotWrite(t *testing.T) {
	t.Parallel()
	for name, inject := range unwritable {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			postgres, redis := testenv.OwnPostgres(t, fewConnections), testenv.Redis(t)
			a := serve(t, postgres.URL, redis.URL, oncePerDay, "--deadline", "2s")
			b := serve(t, postgres.URL, redis.URL, oncePerDay, "--deadline", "2s")
			awaitWhole(a, b)

			mend := inject(postgres)
			// The fault may spare one replica, so each of them gets some subject's first call.
			var group sync.WaitGroup
			for i, replicas := range [][]*replica{{a, b}, {b, a}} {
				group.Go(func() { expectOneOfAHundred(t, replicas, fmt.Sprint("with-ids-", i), rand.Text) })
				group.Go(func() { expectOneOfAHundred(t, replicas, fmt.Sprint("without-ids-", i), noID) })
			}
			group.Wait()

			mend()
			awaitWhole(a, b)
			expectStored(t, postgres.URL, "once", 4)
		})
	}
}

func noID() string { return "" }

// expectOneOfAHundred has a subject consume 100 times, on the replicas in turn. The calls are spread
// over three seconds, so that background work gets to act between them, and none waits for another.
func expectOneOfAHundred(t *testing.T, replicas []*replica, subject string, newID func() string) {
	verdicts := make([]string, 100)
	var group sync.WaitGroup
	for i := range verdicts {
		request := client.Request{Action: "once", Subject: subject, ID: newID()}
		group.Go(func() { verdicts[i] = replicas[i%len(replicas)].insist(request) })
		time.Sleep(30 * time.Millisecond)
	}
	group.Wait()
	got := tally{}
	for _, verdict := range verdicts {
		got[verdict]++
	}
	if got.allowed() != 1 || got.limited() != 99 {
		t.Errorf("%s: got %v, want 1 allowed and 99 refused by the limit", subject, got)
	}
}
