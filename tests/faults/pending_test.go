package faults_test

import (
	"slices"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

// The tests in this file follow a charge that Redis has made and Postgres has not yet stored.

// This test keeps the processors busy, so it does not run beside others.
func TestChargesThatStillWaitCountOncePostgresIsBack(t *testing.T) {
	const subjects = 50_000
	postgres := testenv.OwnPostgres(t)
	r := serve(t, postgres.URL, testenv.Redis(t).URL, oncePerDay)
	awaitWhole(r)
	requests := forSubjects("once", subjects)

	postgres.Stop()
	got := r.sendAll(requests, 1000)
	if got["ok*"] != subjects {
		t.Fatalf("in the outage: got %v, want all allowed and degraded", got)
	}

	// The last subjects try again first, as their charges are likely to wait the longest. The first
	// of these calls carry ids, which makes a replica ask Postgres even about a refusal.
	slices.Reverse(requests)
	copy(requests, withNewIDs(requests[:2000]))
	postgres.Start()
	await(t, func() error {
		d, err := r.try(peek, ask("once"))
		return unless(verdict(d, err) == "ok", "the replica does not use Postgres yet")
	})
	got = r.sendAll(requests, 1000)
	if got.limited() != subjects {
		t.Errorf("after the outage: got %v, want all refused by the limit", got)
	}
	awaitWhole(r)
	expectStored(t, postgres.URL, "once", subjects)
}

func TestAChargeOutlivesTheReplicaThatWasStoppedInAnOutage(t *testing.T) {
	t.Parallel()
	postgres, redis := testenv.OwnPostgres(t), testenv.Redis(t)
	stopped := serve(t, postgres.URL, redis.URL, oncePerDay)
	other := serve(t, postgres.URL, redis.URL, oncePerDay)
	awaitWhole(stopped, other)

	postgres.Stop()
	stopped.expect(consume, ask("once"), "ok*")
	stopped.stop()
	postgres.Start()

	// A refusal has its counter compared with the ledger in the background, so the calls leave time for that.
	for i := range 20 {
		got := other.insist(ask("once"))
		if got != "limit" && got != "limit*" {
			t.Fatalf("call %d got %q, want a refusal by the limit", i+1, got)
		}
		time.Sleep(100 * time.Millisecond)
	}
	awaitWhole(other)
	expectStored(t, postgres.URL, "once", 1)
}

func TestKillingEveryReplicaInAnOutageLosesNoCharge(t *testing.T) {
	s := newStores(t)
	a, b := s.serve(), s.serve()
	awaitWhole(a, b)
	s.toPostgres.Cut()
	a.expect(consume, askWithID("durable", "1"), "ok*")
	b.expect(consume, ask("durable"), "ok*")
	a.expect(consume, ask("durable"), "ok*")
	a.Kill()
	b.Kill()

	s.toPostgres.Restore()
	next := s.serve()
	awaitWhole(next)
	do(t, s.redis, "FLUSHALL")
	next.expectUsed("durable", 3)
	next.expect(consume, askWithID("durable", "1"), "ok")
	next.expect(consume, askWithID("durable", "2"), "limit")
	next.expect(refund, askWithID("durable", "1"), "ok")
	next.expectUsed("durable", 2)
}

// abandon makes a consume on a replica of its own, and kills that between Redis and Postgres. Just before the consume,
// it runs the given steps.
func (s stores) abandon(request client.Request, steps ...func()) {
	toPostgres := testenv.NewProxy(s.t, s.toPostgres.URL)
	doomed := serve(s.t, toPostgres.URL, s.toRedis.URL, policies, "--deadline", "2s")
	awaitWhole(doomed)
	for _, step := range steps {
		step()
	}
	toPostgres.Hang()
	answer := make(chan string, 1)
	go func() { answer <- verdict(doomed.try(consume, request)) }()
	await(s.t, func() error { return unless(len(s.countersAtOne()) == 1, "Redis has not charged the call") })
	doomed.Kill()
	toPostgres.Cut()
	got := <-answer
	if got != "0" {
		s.t.Fatalf("the call got %q before its replica was killed", got)
	}
}

func TestAChargeThatWasNeverAnsweredIsTakenBack(t *testing.T) {
	s := newStores(t)
	r := s.serve()
	s.abandon(ask("durable"))
	s.awaitTakenBack()
	awaitWhole(r)
	s.toPostgres.Cut() // so that Redis alone answers
	r.expect(consume, ask("durable"), "ok* ok* ok* limit")
}

func TestTheRepeatOfAnUnansweredCallGetsItsChargeInAnOutage(t *testing.T) {
	s := newStores(t)
	r := s.serve()
	s.abandon(askWithID("durable", "1"))
	s.toPostgres.Cut()
	got := r.insist(askWithID("durable", "1"))
	if got != "ok*" {
		t.Fatalf("the repeat got %q, want it allowed and degraded", got)
	}
	r.expect(consume, ask("durable"), "ok* ok* limit")

	s.toPostgres.Restore()
	awaitWhole(r)
	expectStored(t, s.toPostgres.URL, "durable", 3)
}

func TestTheLateRepeatOfAnUnansweredCallGetsItsChargeWhilePostgresCannotWrite(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"read-only by setting", "charges share-locked", "a lost synchronous standby"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			postgres := testenv.OwnPostgres(t)
			s := storesOn(t, postgres.URL)
			r := s.serve("--deadline", "1s")
			var mend func()
			s.abandon(askWithID("durable", "1"), func() { mend = unwritable[name](postgres) })
			time.Sleep(4 * time.Second) // The call falls overdue, and the sweep of the living replica meets it.
			got := r.insist(askWithID("durable", "1"))
			if got != "ok*" {
				t.Fatalf("the repeat got %q, want it allowed and degraded", got)
			}

			mend()
			awaitWhole(r)
			expectStored(t, postgres.URL, "durable", 1)
		})
	}
}
