package limiter_test

import (
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// inRedis runs an item on the counter of u in the keyspace alone, and returns its usage.
func (r *replica) inRedis(it counter.Item) int64 {
	r.t.Helper()
	it.Policy, it.Key, it.Limit = r.catalog.Policies().Named("p"), policy.KeyOf("u"), policy.Unlimited
	call := &counter.Call{Now: r.Now(), Items: []counter.Item{it}}
	r.runner.Run(r.t.Context(), []*counter.Call{call})
	must(r.t, call.Err)
	return call.Items[0].Outcome.Used
}

// mislead makes the keyspace believe in another usage for the first day.
func (r *replica) mislead(used int) {
	r.t.Helper()
	r.inRedis(counter.Item{Verb: counter.Put, Value: strconv.Itoa(used), Stamp: start.Add(day).UnixMilli()})
}

func TestTheRowAnswersWhateverRedisCounted(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		r := w.replica().apply(cap1(8, "per: day, algorithm: calendar, durable: true"))
		r.admits(4, 4)
		for i, believed := range []int{2, 7, 0, 1} {
			r.mislead(believed)
			d := r.ask(wire.Request{})
			_, err := r.stores.Check(t.Context(), []store.CounterID{{Series: r.catalog.Policies().Named("p").Series, Key: policy.KeyOf("u")}})
			must(t, err)
			if got := r.inRedis(counter.Item{Verb: counter.Look}); !d.Allowed || *d.Remaining != int64(3-i) || got != int64(5+i) {
				t.Fatalf("with Redis at %d: allowed %v, %d remain and Redis holds %d; want %d and %d", believed, d.Allowed, *d.Remaining, got, 3-i, 5+i)
			}
		}
		r.mislead(1)
		r.admits(0, 1)
		w.at(day)
		r.admits(8, 9)
	})
}

func TestAChargeThatTheLedgerRefusesCostsTheRestOfItsBatchNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		r := w.replica().apply(cap1(5, "per: day, algorithm: fixed"))
		r.admits(4, 4)
		r.inRedis(counter.Item{Verb: counter.Put})
		var events []request.Event
		for _, cost := range []int64{5, 1, 1} {
			events = append(events, request.Event{At: r.Now(), Request: wire.Request{Action: "a", Subject: "u", Cost: &cost}})
		}
		for i, answer := range r.Batch(t.Context(), events) {
			if must(t, answer.Err); answer.Decision.Allowed != (i == 1) {
				t.Errorf("request %d: %+v", i, answer.Decision)
			}
		}
	})
}

func TestRacersOnOneDurableCounterEachGetTheirOwnUnit(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		const limit, racers, each = 1000, 40, 30
		first := w.replica().apply(cap1(limit, "per: day, algorithm: calendar, durable: true"))
		replicas, left := []*replica{first, w.replica()}, make([][]int64, racers)
		var all sync.WaitGroup
		for racer := range racers {
			all.Go(func() {
				r := replicas[racer%2]
				for n := range each {
					if racer == 0 && n%10 == 5 {
						r.mislead(1)
					}
					if d := r.ask(wire.Request{}); d.Allowed {
						left[racer] = append(left[racer], *d.Remaining)
					}
				}
			})
		}
		all.Wait()
		got := slices.Sorted(slices.Values(slices.Concat(left...)))
		if len(got) != limit || len(slices.Compact(got)) != limit || got[limit-1] != limit-1 {
			t.Fatalf("the allowed calls left %v, want each number below %d once", got, limit)
		}
		// The charges were stored too: a recount finds them all.
		first.apply(cap1(limit+1, "per: 2d, algorithm: sliding, durable: true")).admits(1, 2)
	})
}
