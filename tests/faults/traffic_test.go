package faults_test

import (
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/freqcap/freqcap/client"
)

// tally counts answers by their verdict, such as "ok", "limit*" or "503".
type tally map[string]int

// allowed counts the calls that were allowed, degraded or not.
func (t tally) allowed() int { return t["ok"] + t["ok*"] }

// limited counts the calls that a limit refused, degraded or not.
func (t tally) limited() int { return t["limit"] + t["limit*"] }

// verdictIn returns the verdict of one request of a batch.
func verdictIn(result client.Result) string {
	if result.Error != nil {
		return fmt.Sprint(result.Error.Status)
	}
	return verdict(*result.Decision, nil)
}

// forSubjects returns a request without an id for each of so many subjects.
func forSubjects(action string, subjects int) []client.Request {
	requests := make([]client.Request, subjects)
	for i := range requests {
		requests[i] = client.Request{Action: action, Subject: fmt.Sprint("u", i)}
	}
	return requests
}

// withNewIDs returns a copy of the requests in which each has an id that was never used.
func withNewIDs(requests []client.Request) []client.Request {
	requests = slices.Clone(requests)
	for i := range requests {
		requests[i].ID = rand.Text()
	}
	return requests
}

// insist makes a consume, repeats it for as long as it gets a 503, and returns the verdict.
func (r *replica) insist(request client.Request) string {
	started := time.Now()
	for {
		got := verdict(r.try(consume, request))
		if got != "503" || time.Since(started) > patience {
			return got
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// sendAll sends the requests in batches, one after another, and repeats those that get a 503.
func (r *replica) sendAll(requests []client.Request, batchSize int) tally {
	r.t.Helper()
	got := tally{}
	for unanswered := range slices.Chunk(requests, batchSize) {
		await(r.t, func() error {
			results, err := r.batch(unanswered)
			if statusOf(err) == http.StatusServiceUnavailable {
				return err
			}
			must(r.t, err)
			var again []client.Request
			for i, result := range results {
				if verdictIn(result) == "503" {
					again = append(again, unanswered[i])
				} else {
					got[verdictIn(result)]++
				}
			}
			unanswered = again
			return unless(len(again) == 0, "%d requests keep getting a 503", len(again))
		})
	}
	return got
}

// burst sends a batch so many times at once, and counts the verdicts of its requests.
func (r *replica) burst(times int, requests []client.Request) tally {
	var (
		mu    sync.Mutex
		group sync.WaitGroup
		got   = tally{}
	)
	body, err := json.Marshal(batch{requests})
	must(r.t, err)
	for range times {
		group.Go(func() {
			var answer batchAnswer
			err := r.call(http.MethodPost, "/v1/batch", body, &answer)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				got[verdict(client.Decision{}, err)] += len(requests)
			}
			for _, result := range answer.Results {
				got[verdictIn(result)]++
			}
		})
	}
	group.Wait()
	must(r.t, r.call(http.MethodGet, "/readyz", nil, nil))
	return got
}

// probe makes calls that need both stores, enough of them at once to use several connections to
// each. It returns their verdicts, and how many there are.
func (r *replica) probe() (got tally, calls int) {
	const batches = 8
	requests := []client.Request{ask("wide"), ask("wide-in-redis")}
	return r.burst(batches, requests), batches * len(requests)
}

// servesNormally passes if every call of a probe is allowed, and none is degraded.
func (r *replica) servesNormally() error {
	got, calls := r.probe()
	return unless(got["ok"] == calls, "got %v", got)
}
