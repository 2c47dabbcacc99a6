package limiter_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
)

func TestABatchIsAnsweredAsItsRequestsWouldBeOneByOne(t *testing.T) {
	specs, err := policy.ParseFile([]byte(`policies:
  - {name: own, action: [a, b], limit: 2, per: 1m, algorithm: fixed, ban: {after: 3, for: [1h]}}
  - {name: shared, action: b, by: [], limit: 3, per: 1m, algorithm: sliding}`))
	must(t, err)
	fresh := func() *limiter.Limiter {
		policies, err := catalog.Of(specs)
		must(t, err)
		return limiter.New(limiter.Config{Catalog: policies, Runner: counter.NewMemory(), Clock: new(world).now})
	}
	requests := rapid.Custom(func(t *rapid.T) request.Event {
		r := client.Request{Op: rapid.SampledFrom(request.Ops).Draw(t, "op"), Action: rapid.SampledFrom([]string{"a", "a", "a", "b"}).Draw(t, "action"),
			Subject: fmt.Sprint(rapid.IntRange(1, 5).Draw(t, "subject")), ID: rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "id")}
		if r.Op == client.OpReset {
			r.Policy = []string{"own"}
		}
		return request.Event{At: start.UnixMilli(), Request: r}
	})
	rapid.Check(t, func(rt *rapid.T) {
		events, single := rapid.SliceOfN(requests, 10, 60).Draw(rt, "events"), fresh()
		for i, got := range fresh().Batch(t.Context(), events) {
			want, err := single.Decide(t.Context(), &events[i].Request)
			if diff := cmp.Diff(want, got.Decision); diff != "" || (err == nil) != (got.Err == nil) {
				rt.Fatalf("request %d: %v alone, %v in the batch\n%s", i, err, got.Err, diff)
			}
		}
	})
}
