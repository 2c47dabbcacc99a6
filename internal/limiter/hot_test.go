package limiter_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

// flood refuses enough consumes for the next to be answered from memory.
func (r *replica) flood() {
	r.t.Helper()
	r.elapsed.Add(int64(time.Millisecond))
	r.admits(0, 60)
	before := r.calls.Load()
	if r.admits(0, 10); r.calls.Load() != before {
		r.t.Fatal("a flood still reaches the keyspace")
	}
}

func TestAFloodHardlyReachesRedis(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		r := w.replica().apply(cap1(1, "per: day, algorithm: fixed"))
		r.admits(1, 1)
		const requests = 20_000
		for i := range requests {
			at := time.Duration(i/5) * time.Millisecond
			w.at(at)
			r.retries(day - at)
		}
		if got := w.calls.Load(); got < 16 || got > requests/100 {
			t.Fatalf("%d of %d requests in 4 s reached the keyspace, want one each 250 ms and under 1%%", got, requests)
		}
	})
}

func TestAnOrdinaryCallerSeesAnotherReplicasRefundAtOnce(t *testing.T) {
	w := embedded(t)
	r, other := w.replica().apply(cap1(1, "per: day, algorithm: fixed")), w.replica()
	r.ask(wire.Request{ID: "x"})
	for i := range 400 { // 40 a second
		w.at(time.Duration(i) * 25 * time.Millisecond)
		r.admits(0, 1)
	}
	other.ask(wire.Request{Op: wire.OpRefund, ID: "x"})
	r.admits(1, 1)
}

func TestAHeldRefusalEnds(t *testing.T) {
	rest := "per: 1m, algorithm: sliding"
	for name, end := range map[string]func(r *replica){
		"with a refund":     func(r *replica) { r.ask(wire.Request{Op: wire.OpRefund, ID: "x"}) },
		"with a reset":      func(r *replica) { r.ask(wire.Request{Op: wire.OpReset, Policy: []string{"p"}}) },
		"with a new limit":  func(r *replica) { r.apply(cap1(2, rest)) },
		"at its retry time": func(r *replica) { r.at(time.Minute - 9*time.Millisecond); r.flood(); r.at(time.Minute) },
		"with a cleared counter": func(r *replica) {
			must(r.t, r.Clear(r.t.Context(), r.catalog.Policies().Named("p"), policy.KeyOf("u")))
		},
		"with an override": func(r *replica) {
			_, err := r.admin.SetOverride(r.t.Context(), root, admin.Override{Limit: new(policy.Amount(2)),
				Exception: admin.Exception{Target: admin.Target{Policy: "p", Key: admin.Parts{"u"}}, Reason: "test"}})
			must(r.t, err)
		},
		"within 250 ms of another replica's refund": func(r *replica) {
			r.replica().ask(wire.Request{Op: wire.OpRefund, ID: "x"})
			r.elapsed.Add(int64(250 * time.Millisecond))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := embedded(t).replica().apply(cap1(1, rest))
			r.ask(wire.Request{ID: "x"})
			r.flood()
			end(r)
			r.admits(1, 1)
		})
	}
}

func TestAFloodRefusesNeitherARepeatNorASmallerCost(t *testing.T) {
	r := embedded(t).replica().apply(cap1(3, "per: 1m, algorithm: fixed"))
	two := wire.Request{Cost: new(int64(2))}
	r.ask(wire.Request{ID: "x", Cost: two.Cost})
	for range 100 {
		r.ask(two)
	}
	if !r.ask(wire.Request{ID: "x", Cost: two.Cost}).Allowed {
		t.Fatal("the repeat of an allowed call was refused")
	}
	r.admits(1, 2)
}

func TestHeldRefusalsStillLeadToABan(t *testing.T) {
	r := embedded(t).replica().apply(cap1(1, "per: 1m, algorithm: fixed, ban: {after: 200, for: [1h]}"))
	r.admits(1, 200)
	if d := r.ask(wire.Request{}); d.Reason != wire.ReasonBanned {
		t.Fatalf("the 200th strike was answered %s", d.Reason)
	}
	r.flood()
}

func TestOneFloodedCounterRefusesWhateverElseIsAsked(t *testing.T) {
	w := embedded(t)
	r := w.replica().apply("name: all, action: a, by: [], limit: 1, per: 1m, algorithm: fixed", cap1(1, "per: 1m, algorithm: fixed"))
	r.admits(1, 1)
	r.flood()
	before := w.calls.Load()
	d := r.ask(wire.Request{Subject: "another"})
	if d.Policy != "all" || d.Limits[1].Remaining != nil || w.calls.Load() != before {
		t.Fatalf("got %+v, want a refusal from memory that claims nothing of the second counter", d)
	}
}

func TestShardsAdmitTheTotalAndNoMore(t *testing.T) {
	for _, c := range []struct {
		algorithm     string
		limit, shards int
	}{{"fixed", 1003, 8}, {"sliding", 100, 3}, {"token_bucket", 50, 16}, {"calendar", 2, 8}} {
		t.Run(c.algorithm, func(t *testing.T) {
			onBoth(t, func(t *testing.T, w *world) {
				r := w.replica().apply(cap1(c.limit, fmt.Sprintf("per: 1m, algorithm: %s, shards: %d", c.algorithm, c.shards)))
				r.admits(c.limit, c.limit+300)
				p := r.catalog.Policies().Named("p")
				if got, err := r.Inspect(t.Context(), p, policy.KeyOf("u")); err != nil || got.Used != int64(c.limit) {
					t.Fatalf("the shards hold %d (%v), want %d", got.Used, err, c.limit)
				}
				if d := r.ask(wire.Request{Op: wire.OpReset, Policy: []string{"p"}}); *d.Remaining != int64(c.limit) {
					t.Fatalf("a reset leaves %d, want %d", *d.Remaining, c.limit)
				}
				r.admits(c.limit, c.limit+300)
			})
		})
	}
}

func TestAFullShardIsNotYetARefusal(t *testing.T) {
	r := embedded(t).replica().apply(cap1(300, "per: 1m, algorithm: fixed, shards: 3"))
	r.admits(300, 300)
}
