package durable

import (
	"errors"
	"fmt"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// callInTurn makes so many calls, one after the other. It mostly repeats one with an id that got no answer.
func (w *world) callInTurn(calls int) {
	for range calls {
		w.idle(25)
		c := w.newCall()
		for try := 0; w.call(c) == inDoubt && c.id > 0 && try < 2 && w.chance(70); try++ {
			w.idle(25)
		}
	}
}

// spendAtTheHighTier leaves a large charge that has long been paid for, which a recount will come across.
func (w *world) spendAtTheHighTier() {
	r := w.replicas[0]
	w.spawn(r, "spending", func() {
		spree := wire.Request{Action: "one", Subject: "u", Cost: new(int64(highTier)), Attrs: map[string]any{"pro": true}}
		answer := r.limiter.Batch(background, []request.Event{{At: w.policyTime.UnixMilli(), Request: spree}})[0]
		if !answer.Decision.Allowed {
			panic(answer)
		}
	})
	w.runUntilIdle()
	w.passTwoDays()
}

func (w *world) newCall() call {
	c := call{op: wire.OpConsume, both: w.chance(50), cost: 1}
	switch dice := w.random.IntN(100); {
	case dice < 35:
		return c
	case dice < 70:
	case dice < 85:
		c.op = wire.OpRefund
		if w.settles && w.chance(50) {
			c.op, c.cost = wire.OpSettle, pick[int64](w.random, 0, 2)
		}
	case dice < 93:
		return call{op: wire.OpReset}
	default:
		return call{op: wire.OpPeek, both: true, cost: 1}
	}
	c.id = 1 + w.random.IntN(ids)
	c.both = c.id%2 == 0
	return c
}

func (c call) request() wire.Request {
	r := wire.Request{Op: c.op, Action: "one", Subject: "u", Attrs: map[string]any{"team": "t"}}
	if c.both {
		r.Action = "two"
	}
	if c.id > 0 {
		r.ID = fmt.Sprint(c.id)
	}
	switch c.op {
	case wire.OpReset:
		r.Policy = []string{ownPolicy}
	case wire.OpSettle:
		r.Cost = &c.cost
	}
	return r
}

// call sends a call to one of the replicas, and adds it to the history.
func (w *world) call(c call) ending {
	r, entry := pick(w.random, w.replicas[:]...), w.history.begin(c)
	var answer limiter.Answer
	answered := w.within(r, "call", func() {
		w.note("asks %+v", c)
		answer = r.limiter.Batch(background, []request.Event{{At: w.policyTime.UnixMilli(), Request: c.request()}})[0]
	})
	got := result{ending: inDoubt}
	if answered {
		got = w.resultOf(c, &answer)
	}
	if (got.ending == unknownID || got.ending == refused) && w.isClustered && w.history.overlapsItsConsume(entry) {
		got.ending = tooEarly
	}
	got.step = w.steps
	w.note("%+v comes to %+v (%s, %v)", c, got, answer.Decision.Reason, answer.Err)
	w.history.end(entry, got)
	return got.ending
}

func (w *world) resultOf(c call, answer *limiter.Answer) result {
	d := &answer.Decision
	switch kind := fault.KindOf(answer.Err); {
	case answer.Err == nil:
	case kind == fault.NotFound:
		return result{ending: unknownID}
	case kind == fault.Unavailable || errors.Is(answer.Err, limiter.ErrRaced):
		return result{ending: inDoubt, wasTurnedAway: c.op == wire.OpConsume}
	default:
		panic(answer.Err)
	}
	switch {
	case d.Reason == wire.ReasonUnavailable:
		return result{ending: inDoubt, wasDenied: true}
	case !d.Allowed:
		w.seen.add("refused")
		return result{ending: refused}
	case answer.Repeat:
		w.seen.add("repeat")
	case d.Degraded:
		w.seen.add("allowed, degraded")
	default:
		w.seen.add("allowed")
		// A settle can take the ledger past a charge that Redis has allowed, and the ledger has not heard of yet.
		return result{ending: done, isExact: !w.settles, used: d.Limits[0].Used}
	}
	return result{ending: done}
}

// compareStores checks, once the stores are whole, that each counter in Redis is its row, and that the row is the sum
// of its charges. It adds what they hold to the history.
func (w *world) compareStores() (violation string) {
	r := w.replicas[0]
	var used usage
	w.spawn(r, "comparing", func() {
		for i, key := range []policy.Key{policy.KeyOf("u"), policy.KeyOf("t")} {
			p := r.catalog.Policies().Named([]string{ownPolicy, teamPolicy}[i])
			row, err := r.limiter.Inspect(background, p, key)
			check(err)
			used[i] = row.Used
			if inRedis := w.usedInRedis(p, key); inRedis != row.Used {
				violation = fmt.Sprintf("%s is %d in Redis, and %d in the ledger", p.Name, inRedis, row.Used)
			}
			if sum := w.sumOfCharges(p); sum != row.Used {
				violation = fmt.Sprintf("%s is %d in the ledger, and its charges come to %d", p.Name, row.Used, sum)
			}
		}
	})
	w.runUntilIdle()
	volatile := w.usedInRedis(r.catalog.Policies().Named(volatilePolicy), policy.KeyOf("u"))
	if volatile < used[1] && !w.history.redisHasFailed && !w.settles {
		return fmt.Sprintf("the counter that is not durable holds %d of %d charges", volatile, used[1])
	}
	w.history.end(w.history.begin(call{op: opAudit}), result{ending: done, stored: used})
	return violation
}

func (w *world) usedInRedis(p *policy.Policy, key policy.Key) int64 {
	call := &counter.Call{Now: w.policyTime.UnixMilli(), Items: []counter.Item{*look(p, key)}}
	w.keyspace.Run(background, []*counter.Call{call})
	check(call.Err)
	return call.Items[0].Outcome.Used
}

func (w *world) sumOfCharges(p *policy.Policy) (sum int64) {
	since := w.policyTime.Add(-12 * time.Hour).UnixMilli()
	const query = `SELECT coalesce(sum(net), 0) FROM charges WHERE series = ? AND at > ?`
	check(w.sql.QueryRow(query, p.Series, since).Scan(&sum))
	return sum
}
