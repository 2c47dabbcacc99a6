package faults_test

import (
	"fmt"
	"testing"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

// serveEmbedded starts a server that has neither Postgres nor Redis. It keeps its data folder when it is started again.
func serveEmbedded(t *testing.T, policies string) *replica {
	t.Helper()
	return serve(t, "", "", policies)
}

func TestAnEmbeddedServerWithAFullDiskRefusesWhatItCannotStore(t *testing.T) {
	t.Parallel()
	r := serveEmbedded(t, oncePerDay)
	r.stop()
	r.Process = testenv.Start(t, testenv.WithFileLimit(freqcap(t, r.args...), 1<<20))
	r.ready()

	// Each call is by a new subject, so only the disk can refuse it.
	const mostCalls, callsOnAFullDisk = 10_000, 200
	var allowed, refused []client.Request
	got := tally{}
	for _, request := range forSubjects("once", mostCalls) {
		verdict := r.insist(request)
		got[verdict]++
		if verdict == "ok" {
			allowed = append(allowed, request)
		} else {
			refused = append(refused, request)
		}
		if len(refused) == callsOnAFullDisk {
			break
		}
	}
	if len(allowed) == 0 || got["unavailable*"] != callsOnAFullDisk {
		t.Errorf("got %v, want exact answers until the disk is full, and then %d refusals", got, callsOnAFullDisk)
	}
	r.awaitHealth(health{Ready: true, Counters: true, Database: false})
	await(t, func() error {
		got := verdict(r.try(consume, refused[0])) + " " + verdict(r.try(peek, refused[0]))
		return unless(got == "unavailable* unavailable*", "a consume and a peek get %s", got)
	})

	r.Kill()
	r.start()
	r.awaitHealth(healthy)
	got = r.sendAll(allowed, 100)
	if got["limit"] != len(allowed) {
		t.Errorf("the subjects that were allowed now get %v, want all refused", got)
	}
	got = r.sendAll(refused, 100)
	if got["ok"] != len(refused) {
		t.Errorf("the subjects that were refused now get %v, want all allowed", got)
	}
}

func TestACleanRestartOfAnEmbeddedServerKeepsItsShortCounters(t *testing.T) {
	t.Parallel()
	algorithms := []string{"fixed", "sliding", "token_bucket"}
	short := "policies:\n"
	for _, algorithm := range algorithms {
		short += fmt.Sprintf("- {name: %[1]s, action: %[1]s, limit: 3, per: 59m, algorithm: %[1]s}\n", algorithm)
	}
	r := serveEmbedded(t, short)
	for _, algorithm := range algorithms {
		r.expect(consume, ask(algorithm), "ok ok")
	}

	r.stop()
	r.start()
	r.ready()
	for _, algorithm := range algorithms {
		r.expect(consume, ask(algorithm), "ok limit")
	}
}
