package faults_test

import (
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

// A burst far larger than a slow store can take within the deadline must split into exact answers
// and 503s that charged nothing. How fast those come is for the benchmark to show.
func TestOverloadGives503sAndNoDegradedAnswers(t *testing.T) {
	for action, slow := range map[string]struct {
		proxy                 func(stores) *testenv.Proxy
		bytesPerSecond, batch int
	}{
		"wide":          {func(s stores) *testenv.Proxy { return s.toPostgres }, 400_000, 40},
		"wide-in-redis": {func(s stores) *testenv.Proxy { return s.toRedis }, 600_000, 100},
	} {
		t.Run(action, func(t *testing.T) {
			s := newStores(t)
			r := s.serve()
			slow.proxy(s).Throttle(slow.bytesPerSecond)
			r.expect(consume, ask(action), "ok ok ok")
			got := r.burst(500, slices.Repeat([]client.Request{ask(action)}, slow.batch))
			if t.Log(got); len(got) != 2 || got["ok"] == 0 || got["503"] == 0 {
				t.Fatalf("want only exact answers and 503s, and some of each:\n%s", r.Output())
			}
			slow.proxy(s).Restore()
			r.expectUsed(action, int64(3+got["ok"]))
			r.expect(consume, ask(action), "ok")
		})
	}
}

// burst sends a batch so many times at once, and counts the verdicts of its requests.
func (r *replica) burst(times int, requests []client.Request) map[string]int {
	var (
		mu    sync.Mutex
		group sync.WaitGroup
		got   = map[string]int{}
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
				if result.Error != nil {
					got[verdict(client.Decision{}, statusError{status: result.Error.Status})]++
				} else {
					got[verdict(*result.Decision, nil)]++
				}
			}
		})
	}
	group.Wait()
	must(r.t, r.call(http.MethodGet, "/readyz", nil, nil))
	return got
}
