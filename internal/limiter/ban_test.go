package limiter_test

import (
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

func TestALadderClimbsRepeatsAndStartsAgain(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		r := w.replica().apply(cap1(1, "per: 1m, algorithm: fixed, durable: true, ban: {after: 2, for: [10m, 1h]}"))
		at := time.Duration(0)
		for _, step := range []struct{ pause, ban time.Duration }{{0, 10 * time.Minute}, {0, time.Hour}, {7*day - time.Millisecond, time.Hour}, {7 * day, 10 * time.Minute}} {
			w.at(at + step.pause)
			r.admits(1, 1)
			r.retries(time.Minute)
			r.retries(step.ban)
			w.replica().retries(step.ban) // it was committed
			at += step.pause + step.ban
		}
	})
}

func TestARecordThatLeavesNothingIsAStrike(t *testing.T) {
	r := embedded(t).replica().apply(cap1(2, "per: 1m, algorithm: sliding, ban: {after: 1, for: [forever]}"))
	for _, want := range []wire.Reason{wire.ReasonOK, wire.ReasonBanned} {
		if !r.ask(wire.Request{Op: wire.OpRecord}).Allowed {
			t.Fatal("a record was refused")
		}
		if d := r.ask(wire.Request{Op: wire.OpPeek}); d.Reason != want || d.RetryAfterMS != 0 {
			t.Fatalf("got %s with a retry after %d ms, want %s with none", d.Reason, d.RetryAfterMS, want)
		}
	}
}

func TestABanStartsWithinABatch(t *testing.T) {
	w := embedded(t)
	r := w.replica().apply(cap1(1, "per: 1s, algorithm: fixed, ban: {after: 1, for: [1h]}"))
	var events []request.Event
	for _, at := range []int64{0, 1, 5000} {
		events = append(events, request.Event{At: start.UnixMilli() + at, Request: wire.Request{Action: "a", Subject: "u"}})
	}
	for i, answer := range r.Batch(t.Context(), events) {
		if want := []wire.Reason{wire.ReasonOK, wire.ReasonBanned, wire.ReasonBanned}[i]; answer.Decision.Reason != want {
			t.Errorf("request %d was answered %s, want %s", i, answer.Decision.Reason, want)
		}
	}
}

func TestAShadowBanRefusesNobodyEvenOnceEnforced(t *testing.T) {
	w := embedded(t)
	rest := "per: 1m, algorithm: fixed, ban: {after: 1, for: [1h]}"
	r := w.replica().apply(cap1(1, rest+", mode: shadow"))
	r.admits(2, 2)
	w.at(5 * time.Minute)
	if d := r.ask(wire.Request{}); !d.Allowed || !*d.Limits[0].WouldRefuse || d.Limits[0].Used != 0 {
		t.Fatalf("got %+v, want an allow that the shadow would refuse, and does not count", d)
	}
	r.apply(cap1(1, rest)).admits(1, 1)
}

func TestARefusalThatTheLedgerDoesNotBearOutIsNoStrike(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		r := w.replica().apply(cap1(3, "per: day, algorithm: calendar, ban: {after: 1, for: [forever]}"))
		r.admits(1, 1)
		r.mislead(3)
		r.admits(2, 2)
	})
}
