package limiter_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

const day = 24 * time.Hour

func cap1(limit int, rest string) string {
	return fmt.Sprintf("name: p, action: a, limit: %d, %s", limit, rest)
}

func TestALimitChangesUnderLiveUsage(t *testing.T) {
	for _, algorithm := range []string{"fixed", "calendar", "sliding", "token_bucket"} {
		for _, durable := range []bool{false, true} {
			t.Run(fmt.Sprint(algorithm, " durable ", durable), func(t *testing.T) {
				onBoth(t, func(_ *testing.T, w *world) {
					rest := fmt.Sprintf("per: 1h, algorithm: %s, durable: %v", algorithm, durable)
					r := w.replica().apply(cap1(10, rest))
					r.admits(10, 40)
					r.apply(cap1(20, rest)).admits(10, 40) // the refusals were not charged
					r.apply(cap1(3, rest)).admits(0, 1)
					r.apply(cap1(21, rest+", message: hello")).admits(1, 5)
				})
			})
		}
	}
}

func TestALoweredLimitWaitsUntilEnoughHasEnded(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		r := w.replica().apply(cap1(10, "per: 1h, algorithm: sliding"))
		for minute := range 10 {
			w.at(time.Duration(minute) * time.Minute)
			r.admits(1, 1)
		}
		r.apply(cap1(3, "per: 1h, algorithm: sliding")).retries(58 * time.Minute) // for the eighth charge
	})
}

func TestANewPeriodRecountsADurablePolicy(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		r := w.replica().apply(cap1(3, "per: day, algorithm: calendar"))
		r.admits(1, 1)
		w.at(day + time.Hour)
		r.admits(1, 1)
		r.ask(wire.Request{ID: "undone"})
		r.ask(wire.Request{Op: wire.OpRefund, ID: "undone"})
		w.at(2 * day)
		r.apply(cap1(3, "per: 7d, algorithm: sliding"))
		if d := r.ask(wire.Request{Op: wire.OpPeek}); *d.Remaining != 1 {
			w.t.Fatalf("a peek leaves %d, want 1", *d.Remaining)
		}
		r.admits(1, 3)
		r.retries(5 * day)
		r.apply(cap1(3, "per: 3d, algorithm: fixed")).retries(day)
		r.apply(cap1(2, "per: day, algorithm: calendar, timezone: America/New_York")).admits(1, 3)
		r.apply(cap1(4, "per: 400d, algorithm: token_bucket")).admits(0, 1)
	})
}

func TestARecountStartsAtTheLastReset(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		r := w.replica().apply(cap1(3, "per: 1h, algorithm: fixed"))
		r.admits(3, 3)
		r.ask(wire.Request{Op: wire.OpReset, Policy: []string{"p"}})
		r.admits(1, 1)
		r.apply(cap1(3, "per: 2h, algorithm: sliding")).admits(2, 5)
	})
}

func TestARefundFindsItsChargeAfterARecount(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		r := w.replica().apply(cap1(5, "per: 1h, algorithm: fixed"))
		r.ask(wire.Request{ID: "first", Cost: new(int64(3))})
		r.ask(wire.Request{ID: "second", Cost: new(int64(2))})
		w.at(time.Minute)
		r.apply(cap1(5, "per: day, algorithm: sliding")).admits(0, 1)
		r.ask(wire.Request{Op: wire.OpSettle, ID: "second", Cost: new(int64(1))})
		for range 2 {
			if d := r.ask(wire.Request{Op: wire.OpRefund, ID: "first"}); *d.Remaining != 4 {
				w.t.Fatalf("the refund leaves %d, want 4", *d.Remaining)
			}
		}
		r.admits(4, 9)
	})
}

func TestOtherChangesStartAfresh(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		r := w.replica().apply(cap1(2, "per: day, algorithm: fixed"))
		r.admits(2, 3)
		r.apply(cap1(2, "per: day, algorithm: fixed, by: [action, subject]")).admits(2, 3)
		r.apply(cap1(2, "per: 1m, algorithm: fixed, by: [action, subject]")).admits(2, 3)
		r.apply("name: q, action: b, limit: 1, per: 1m, algorithm: fixed")
		r.apply(cap1(2, "per: 1m, algorithm: fixed, by: [action, subject]")).admits(2, 3)
	})
}

func TestAReplicaThatIsBehindLearnsOfANewPeriodFromTheLedger(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		ahead := w.replica().apply(cap1(6, "per: day, algorithm: fixed"))
		behind := w.replica()
		ahead.apply(cap1(6, "per: 7d, algorithm: sliding"))
		for range 3 {
			behind.admits(1, 1)
			ahead.admits(1, 1)
		}
		behind.retries(7 * day)
		ahead.retries(7 * day)
	})
}

func TestReplicasOnTwoVersionsDoNotDisturbEachOtherInRedis(t *testing.T) {
	onBoth(t, func(_ *testing.T, w *world) {
		ahead := w.replica().apply(cap1(3, "per: 1m, algorithm: fixed"))
		behind := w.replica()
		ahead.apply(cap1(3, "per: 1m, algorithm: sliding"))
		for range 3 {
			behind.admits(1, 1)
			ahead.admits(1, 1)
		}
		behind.admits(0, 2)
		ahead.admits(0, 2)
	})
}

func TestAVeryLongHistoryIsRecountedWhole(t *testing.T) {
	const charges = 25_000
	w := embedded(t)
	r := w.replica().apply(cap1(charges+2, "per: 30d, algorithm: sliding"))
	events := make([]request.Event, charges)
	for i := range events {
		events[i] = request.Event{At: start.UnixMilli() - int64(i)*1000, Request: wire.Request{Action: "a", Subject: "u"}}
	}
	_, err := r.Import(t.Context(), events)
	must(t, err)
	r.admits(2, 4)
}

func TestImportingTwiceChargesOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		r := w.replica().apply(cap1(5, "per: day, algorithm: sliding"))
		w.at(day)
		r.admits(1, 1)
		event := func(at time.Duration, action string) request.Event {
			return request.Event{At: start.Add(at).UnixMilli(), Request: wire.Request{Action: action, Subject: "u"}}
		}
		events := []request.Event{event(time.Hour, "a"), event(time.Hour, "a"), event(-time.Hour, "a"), event(2*time.Hour, "a"), event(0, "other")}
		for _, charges := range []int64{4, 0} {
			got, err := r.Import(t.Context(), events)
			if must(t, err); got.Charges != charges || got.Known != 4-charges || got.Skipped != 1 {
				t.Fatalf("got %+v, want %d new charges of 4, and 1 event skipped", got, charges)
			}
		}
		r.admits(1, 3)
		r.retries(time.Hour)
		if _, err := r.Import(t.Context(), []request.Event{event(2*day, "a")}); err == nil {
			t.Fatal("an event in the future was imported")
		}
	})
}
