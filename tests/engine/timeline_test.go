package engine

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/replay"
	"github.com/freqcap/freqcap/internal/request"
)

// timeline draws rules, and then calls that probe their edges.
type timeline struct {
	*model
	scale, now  int64
	calls       int
	ids         []string
	beforeReset []string // the ids that are older than the last reset
	last        client.Decision
	flushed     bool
}

var kindNames = slices.Sorted(maps.Keys(kinds))

// drawTimeline starts with one rule of this kind or, for "mixed", several of any.
func drawTimeline(t *rapid.T, kind string, bans bool) *timeline {
	l := &timeline{scale: oneOf[int64](t, "scale", 1, 1, 1, 1000, policy.MaxAmount/10)}
	// Each start but the first is shortly before clocks change in one of the zones.
	start := oneOf(t, "start", "2027-01-04T00:00:00Z", "2027-03-27T22:30:00Z", "2027-04-03T13:00:00Z", "2027-09-05T02:00:00Z", "2027-10-30T23:59:59.999Z")
	l.now = must(time.Parse(time.RFC3339, start)).UnixMilli()
	chosen := []string{kind}
	if kind == "mixed" {
		chosen = rapid.SliceOfN(rapid.SampledFrom(kindNames), 2, 4).Draw(t, "kinds")
	}
	var rules []*rule
	for i, kind := range chosen {
		if kind == "warmup" || kind == "leaky_bucket" {
			l.scale = min(l.scale, 1000)
		}
		rules = append(rules, drawRule(t, fmt.Sprint("p", i), kind, l.scale))
		if bans && chance(t, "ban", 5) {
			drawLadder(t, rules[i])
		}
	}
	for _, r := range rules {
		if _, err := policy.Compile(r.spec(), policy.Stamp{}); err != nil {
			t.Skip(err) // a bucket that takes centuries to drain
		}
		t.Logf("%#v", r)
	}
	l.model = newModel(rules)
	return l
}

func (l *timeline) specs() (specs []policy.Spec) {
	for _, r := range l.rules {
		specs = append(specs, r.spec())
	}
	return specs
}

func (l *timeline) has(is func(*rule) bool) bool { return slices.ContainsFunc(l.rules, is) }

// advance moves the clock: not at all, a part of some period, or to within 1 ms of an edge.
func (l *timeline) advance(t *rapid.T) {
	var by int64
	switch oneOf(t, "move", "stay", "part", "stay", "retry", "reset", "part") {
	case "part":
		by = min(oneOf(t, "by the period of", l.rules...).per, 3650*day) * rapid.Int64Range(1, 130).Draw(t, "hundredths") / 100
	case "retry":
		by = l.last.RetryAfterMS + rapid.Int64Range(-1, 1).Draw(t, "off")
	case "reset":
		if len(l.last.Limits) > 0 {
			by = l.last.Limits[0].ResetAt.UnixMilli() - l.now + rapid.Int64Range(-1, 1).Draw(t, "off")
		}
	}
	if by > 0 && l.now+by < replay.TestStart+100*365*day {
		l.now += by
	}
}

func (l *timeline) amount(t *rapid.T, label string, least int64) int64 {
	n := oneOf[int64](t, label, 1, 1, 1, 2, 3, least, 6, 10) * l.scale
	if l.scale > 1 {
		n -= rapid.Int64Range(0, 9).Draw(t, "less")
	}
	return max(least, n)
}

// fresh draws a consume with a new id, or with none.
func (l *timeline) fresh(t *rapid.T) client.Request {
	request := client.Request{Op: client.OpConsume, Action: "a", Subject: oneOf(t, "subject", "u1", "u1", "u2"), Cost: new(l.amount(t, "cost", 1)),
		Attrs: map[string]any{"on": !chance(t, "off", 4), "pro": chance(t, "pro", 3),
			"n": l.amount(t, "n", 0), "value": oneOf(t, "value", "w", "x", "y", "z")}}
	// Where the charge is worked out from the cost, partial is an error.
	request.Partial = chance(t, "partial", 5) && !l.has(func(r *rule) bool { return r.cost == "cost * 2" })
	if chance(t, "patient", 3) {
		request.MaxWaitMS = min(l.rules[0].per, 10*day) * rapid.Int64Range(1, 9).Draw(t, "thirds") / 3
	}
	if l.calls++; !chance(t, "no id", 3) || l.has(func(r *rule) bool { return r.algorithm == policy.Concurrency }) {
		request.ID = fmt.Sprint("r", l.calls)
	}
	return request
}

// call draws any call. It names an earlier one only while that is sure to be remembered.
func (l *timeline) call(t *rapid.T) client.Request {
	l.ids = slices.DeleteFunc(l.ids, func(id string) bool {
		r := l.receipts[id]
		// What a bucket gives back of a settle that followed a reset is left open.
		return r == nil || r.keptUntil <= l.now || r.settled && slices.Contains(l.beforeReset, id) && l.has((*rule).isBucket)
	})
	op := oneOf(t, "op", "consume", "consume", "refund", "settle", "consume", "peek", "record", "again", "consume", "reset", "changed", "unknown")
	warm := l.has(func(r *rule) bool { return r.warmup > 0 })
	request := l.fresh(t)
	switch {
	case op == "reset":
		request.Attrs["on"], l.beforeReset = true, slices.Clone(l.ids)
		return client.Request{Op: client.OpReset, Action: "a", Subject: request.Subject, Attrs: request.Attrs, Policy: []string{oneOf(t, "policy", l.rules...).name}}
	case op == "unknown":
		return client.Request{Op: oneOf(t, "amend", client.OpRefund, client.OpSettle), Action: "a", Subject: "u1", ID: "unknown", Attrs: request.Attrs}
	case op == "peek" || op == "record":
		request.Op, request.Partial = client.Op(op), request.Partial && op == "peek"
		fallthrough
	case op == "consume" || len(l.ids) == 0 || warm && (op == "refund" || op == "settle"):
		l.ids = append(l.ids, request.ID)
		return request
	}
	earlier := l.receipts[l.ids[len(l.ids)-1-rapid.IntRange(0, len(l.ids)-1).Draw(t, "calls ago")]].request
	switch op {
	case "changed":
		earlier.Cost = request.Cost
	case "refund":
		earlier = client.Request{Op: client.OpRefund, Action: "a", Subject: earlier.Subject, ID: earlier.ID}
	case "settle":
		earlier = client.Request{Op: client.OpSettle, Action: "a", Subject: earlier.Subject, ID: earlier.ID}
		if !chance(t, "same cost", 4) {
			earlier.Cost = new(l.amount(t, "real cost", 0))
		}
		if !chance(t, "same attrs", 4) {
			earlier.Attrs = map[string]any{"n": request.Attrs["n"]}
		}
	}
	return earlier
}

func (b *backEnd) agreesWithTheModel(t *testing.T) {
	for _, kind := range append([]string{"mixed"}, kindNames...) {
		t.Run(kind, func(t *testing.T) {
			check(t, b.timelines, func(t *rapid.T) {
				l := drawTimeline(t, kind, !b.forgetful) // strikes do not outlive Redis
				e := b.start(t, l.specs()...)
				for range min(40, 4*rapid.IntRange(1, 1000).Draw(t, "calls")) {
					if b.forgetful && chance(t, "FLUSHALL", 5) {
						b.flush(t)
						l.flushed = true
					}
					l.advance(t)
					call := l.call(t)
					l.expect(t, call)(e.try(l.now, call))
				}
			})
		})
	}
}

// expect puts a call to the model, and returns a check of the engine's answer to it.
func (l *timeline) expect(t *rapid.T, call client.Request) func(client.Decision, error) {
	now := l.now
	want, kind := l.decide(call, now)
	l.last = want
	return func(got client.Decision, err error) {
		t.Logf("at %d: %s\n%s %v", now, asJSON(call), asJSON(got), err)
		switch {
		case err != nil || kind != 0:
			if fault.KindOf(err) != kind {
				t.Fatalf("got error %v, want status %d", err, kind)
			}
		case l.flushed && call.ID == "" && !got.Allowed && !want.Allowed:
			// Such a refusal is Redis's alone, with the numbers that it still has.
		default:
			if diff := cmp.Diff(documented(want, want), documented(got, want)); diff != "" {
				t.Fatalf("(-model +engine)\n%s", diff)
			}
		}
	}
}

// documented returns d without the numbers on which the model has no view.
func documented(d, model client.Decision) client.Decision {
	d.Limits = slices.Clone(d.Limits)
	for i := range min(len(d.Limits), len(model.Limits)) {
		limit, view := &d.Limits[i], model.Limits[i]
		limit.Version, limit.Key, limit.Used, limit.PerMS = 0, nil, 0, 0
		if view.Shadow && *view.WouldRefuse {
			limit.Remaining = nil // it depends on whether the call was a repeat, where it started a ban
		}
		if view.ResetAt.IsZero() {
			limit.ResetAt = client.Time{}
		}
	}
	if len(d.Limits) == 0 {
		d.Limits = nil
	}
	return d
}

func (b *backEnd) answersABatchAsItsCalls(t *testing.T) {
	check(t, b.timelines, func(t *rapid.T) {
		l := drawTimeline(t, "mixed", true)
		for _, r := range l.rules {
			if b.redisURL != "" && b.redis == nil {
				r.by = "subject" // a Cluster keeps a batch's order within one slot only
			}
		}
		var events []request.Event
		var want []func(client.Decision, error)
		for range min(40, 4*rapid.IntRange(1, 1000).Draw(t, "calls")) {
			l.advance(t)
			event := request.Event{At: l.now, Request: l.call(t)}
			events, want = append(events, event), append(want, l.expect(t, event.Request))
		}
		for i, answer := range b.start(t, l.specs()...).limiter.Batch(t.Context(), events) {
			want[i](answer.Decision, answer.Err)
		}
	})
}

func TestARefusedRequestPassesAtRetryAfterAndNoSooner(t *testing.T) {
	for _, kind := range append([]string{"mixed"}, kindNames...) {
		t.Run(kind, func(t *testing.T) {
			check(t, 100, func(t *rapid.T) {
				l := drawTimeline(t, kind, false)
				e := memory.start(t, l.specs()...)
				for range 25 {
					l.advance(t)
					request := l.fresh(t)
					if l.last = e.decide(l.now, request); l.last.Allowed || chance(t, "give up", 2) {
						continue
					}
					if l.last.Reason == client.ReasonNever {
						if request.Op = client.OpPeek; e.decide(l.now+200*365*day, request).Allowed {
							t.Fatalf("%s passes in the end, after %s", asJSON(request), asJSON(l.last))
						}
						return
					}
					l.now += l.last.RetryAfterMS
					if early := e.decide(l.now-1, request); early.Allowed || early.RetryAfterMS != 1 {
						t.Fatalf("%s got %s, and 1 ms early %s", asJSON(request), asJSON(l.last), asJSON(early))
					}
					if due := e.decide(l.now, request); !due.Allowed {
						t.Fatalf("%s got %s, and on time %s", asJSON(request), asJSON(l.last), asJSON(due))
					}
				}
			})
		})
	}
}

func TestPeeksNeverChangeLaterAnswers(t *testing.T) {
	for _, kind := range append([]string{"mixed"}, kindNames...) {
		t.Run(kind, func(t *testing.T) {
			check(t, 60, func(t *rapid.T) {
				l := drawTimeline(t, kind, true)
				quiet, polled := memory.start(t, l.specs()...), memory.start(t, l.specs()...)
				for range 25 {
					for range 2 {
						l.advance(t)
						peek := l.fresh(t)
						peek.Op = client.OpPeek
						polled.decide(l.now, peek)
					}
					request := l.fresh(t)
					l.last = quiet.decide(l.now, request)
					if diff := cmp.Diff(l.last, polled.decide(l.now, request)); diff != "" {
						t.Fatalf("%s: (-quiet +polled)\n%s", asJSON(request), diff)
					}
				}
			})
		})
	}
}
