package faults_test

import (
	"slices"
	"testing"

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
