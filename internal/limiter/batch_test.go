package limiter_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/durable"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/testenv"
	"github.com/freqcap/freqcap/wire"
)

var batchPolicies = []string{
	"name: own, action: [a, b], limit: 2, per: 1m, algorithm: fixed, ban: {after: 3, for: [1h]}",
	"name: team, action: b, by: [attrs.team], limit: 3, per: 1m, algorithm: sliding",
	"name: kept, action: [b, c], limit: 3, per: 1h, algorithm: sliding",
	"name: kept-team, action: c, by: [attrs.team], limit: 4, per: day, algorithm: fixed",
}

func TestABatchIsAnsweredAsItsRequestsWouldBeOneByOne(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		batched, single, serial := w.replica().apply(batchPolicies...), embedded(t).replica().apply(batchPolicies...), 0
		requests := rapid.Custom(func(t *rapid.T) request.Event {
			r := wire.Request{Op: rapid.SampledFrom(request.Ops).Draw(t, "op"), Action: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "action"),
				Subject: fmt.Sprint(serial, "-", rapid.IntRange(1, 3).Draw(t, "subject")), ID: rapid.SampledFrom([]string{"x", "", "y"}).Draw(t, "id"),
				Attrs: map[string]any{"team": fmt.Sprint(serial, "-", rapid.IntRange(1, 2).Draw(t, "team"))}}
			switch r.Op {
			case wire.OpReset:
				r.Policy = []string{map[string]string{"a": "own", "b": "team", "c": "kept"}[r.Action]}
			case wire.OpSettle:
				r.Cost = new(rapid.Int64Range(0, 2).Draw(t, "cost"))
			}
			return request.Event{At: start.UnixMilli(), Request: r}
		})
		rapid.Check(t, func(rt *rapid.T) {
			serial++
			events := rapid.SliceOfN(requests, 20, 60).Draw(rt, "events")
			for i, got := range batched.Batch(t.Context(), events) {
				want, err := single.Decide(t.Context(), &events[i].Request)
				if diff := cmp.Diff(want, got.Decision); diff != "" || (err == nil) != (got.Err == nil) {
					rt.Fatalf("request %d: %v alone, %v in the batch\n%s", i, err, got.Err, diff)
				}
			}
		})
	})
}

func TestRacingBatchesRefundEachChargeOnce(t *testing.T) {
	test := func(t *testing.T, w *world) {
		r := w.replica().apply("name: all, action: a, by: [], limit: 1000, per: 1m, algorithm: fixed",
			"name: kept, action: b, by: [], limit: 1000, per: day, algorithm: fixed")
		batch := func(op wire.Op, users int) {
			var events []request.Event
			for user := range users {
				for _, action := range []string{"a", "b"} {
					events = append(events, request.Event{At: start.UnixMilli(), Request: wire.Request{Op: op, Action: action, Subject: fmt.Sprint(user), ID: "x"}})
				}
			}
			for _, answer := range r.Batch(t.Context(), events) {
				if answer.Err != nil || !answer.Decision.Allowed {
					t.Errorf("a %s was answered %+v", op, answer)
				}
			}
		}
		batch(wire.OpConsume, 300)
		var racers sync.WaitGroup
		for _, op := range []wire.Op{wire.OpRefund, wire.OpSettle, wire.OpRefund, wire.OpRefund} {
			racers.Go(func() { batch(op, 200) })
		}
		racers.Wait()
		for _, action := range []string{"a", "b"} {
			if used := r.ask(wire.Request{Op: wire.OpPeek, Action: action}).Limits[0].Used; used != 100 {
				t.Errorf("action %s has %d used, want the 100 that were not refunded", action, used)
			}
		}
	}
	onBoth(t, test)
	t.Run("cluster", func(t *testing.T) { test(t, shared(t, testenv.Cluster(t, 0).URL)) })
}

// trips counts how often the keyspace is asked.
type trips struct {
	durable.Redis
	count int
}

func (r *trips) Run(ctx context.Context, calls []*counter.Call) {
	r.count++
	r.Redis.Run(ctx, calls)
}

func TestTheRequestsOfABatchShareTheirRoundTrips(t *testing.T) {
	w, runner := embedded(t), &trips{Redis: counter.NewMemory()}
	policies := w.replica().apply(batchPolicies...).catalog
	stores := durable.New(durable.Config{Catalog: policies, Redis: runner})
	l := limiter.New(limiter.Config{Catalog: policies, Counts: stores})
	for action, layout := range map[string]func(user, step int) int{
		"a": func(user, step int) int { return 3*user + step },
		"b": func(user, step int) int { return user + 20*step },
	} {
		events := make([]request.Event, 60)
		for user := range 20 {
			for step, op := range []wire.Op{wire.OpRecord, wire.OpSettle, wire.OpRefund} {
				events[layout(user, step)] = request.Event{At: start.UnixMilli(),
					Request: wire.Request{Op: op, Action: action, Subject: fmt.Sprint(action, user), ID: "x", Attrs: map[string]any{"team": "t"}}}
			}
		}
		runner.count = 0
		for _, answer := range l.Batch(t.Context(), events) {
			must(t, answer.Err)
		}
		if runner.count != 5 {
			t.Errorf("action %s took %d round trips, want one to record, and two each to settle and to refund", action, runner.count)
		}
	}
}
