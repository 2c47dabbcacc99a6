package faults_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

const consume, peek, refund, reset = client.OpConsume, client.OpPeek, client.OpRefund, client.OpReset

// policies has one for each action, under the action's name.
const policies = `policies:
- {name: durable, action: durable, limit: 3, per: 1d, algorithm: fixed}
- {name: durable-allow, action: durable-allow, limit: 1, per: 1d, algorithm: fixed, on_error: allow}
- {name: durable-local, action: durable-local, limit: 3, per: 1d, algorithm: fixed, on_error: local}
- {name: local, action: local, limit: 3, per: 30m, algorithm: fixed}
- {name: allow, action: allow, limit: 1, per: 30m, algorithm: fixed, on_error: allow}
- {name: deny, action: deny, limit: 1, per: 30m, algorithm: fixed, on_error: deny}
- {name: wide, action: wide, limit: 1000000000, per: 1d, algorithm: fixed}
- {name: wide-in-redis, action: wide-in-redis, limit: 1000000000, per: 30m, algorithm: fixed}
`

func ask(action string) client.Request { return client.Request{Action: action, Subject: "u"} }

func askWithID(action, id string) client.Request {
	return client.Request{Action: action, Subject: "u", ID: id}
}

func (r *replica) expectUsed(policy string, want int64) {
	r.t.Helper()
	if got := r.used(policy, "u"); got != want {
		r.t.Fatalf("%s has counted %d, want %d", policy, got, want)
	}
}

func TestWithoutRedisPostgresDecidesDurablePoliciesAndOnErrorTheRest(t *testing.T) {
	s := newStores(t)
	a, b := s.serve(), s.serve()
	a.awaitMetric("freqcap_replicas 2")
	a.expect(consume, askWithID("durable", "1"), "ok")
	a.expect(consume, askWithID("local", "1"), "ok")
	s.toRedis.Cut()

	b.expect(consume, askWithID("durable", "1"), "ok ok")
	b.expect(consume, ask("durable"), "ok ok limit")
	a.expect(refund, askWithID("durable", "1"), "ok")
	a.expect(consume, ask("durable"), "ok limit")
	for _, r := range []*replica{a, b} {
		r.expect(consume, ask("local"), "ok* ok* limit*") // half of 3, rounded up
		r.expect(consume, ask("allow"), "ok* ok*")
		r.expect(consume, ask("deny"), "unavailable*")
	}
	a.awaitMetric("freqcap_degraded_total 6")
	a.awaitMetric(`freqcap_store_up{store="counters"} 0`)
	a.expect(refund, askWithID("local", "1"), "503")
	a.ready()

	s.toRedis.Restore()
	a.expectUsed("local", 1)
	a.expect(consume, ask("durable"), "limit")
}

func TestWithoutPostgresRedisDecidesAndTheChargesFollow(t *testing.T) {
	s := newStores(t)
	r := s.serve()
	r.expect(consume, askWithID("durable", "1"), "ok")
	s.toPostgres.Cut()

	r.expect(consume, askWithID("durable", "2"), "ok* ok*")
	r.expect(consume, ask("durable"), "ok* limit")
	r.expect(consume, ask("local"), "ok")
	r.expect(refund, askWithID("durable", "1"), "503")
	r.expect(reset, client.Request{Action: "durable", Subject: "u", Policy: []string{"durable"}}, "503")
	r.awaitMetric("freqcap_ledger_owed 2")

	s.toPostgres.Restore()
	r.awaitMetric("freqcap_ledger_owed 0")
	do(t, s.redis, "FLUSHALL")
	r.expectUsed("durable", 3)
	r.expect(consume, askWithID("durable", "2"), "ok")
	r.expect(consume, ask("durable"), "limit")
}

func TestADegradedChargeCanBeRefundedWhereverRedisPutIt(t *testing.T) {
	s := newStores(t)
	r := s.serve()
	r.expect(consume, ask("durable"), "ok")
	r.expect(reset, client.Request{Action: "durable", Subject: "u", Policy: []string{"durable"}}, "ok")
	r.expect(consume, ask("durable"), "ok")
	s.toPostgres.Cut()
	do(t, s.redis, "FLUSHALL") // so Redis knows of neither the reset nor the open window
	r.expect(consume, askWithID("durable", "1"), "ok*")
	s.toPostgres.Restore()
	r.awaitMetric("freqcap_ledger_owed 0")
	r.expectUsed("durable", 2)
	r.expect(refund, askWithID("durable", "1"), "ok ok")
	r.expectUsed("durable", 1)
}

func TestWithoutEitherStoreOnErrorDecidesDurablePolicies(t *testing.T) {
	s := newStores(t)
	r, _ := s.serve(), s.serve()
	r.awaitMetric("freqcap_replicas 2")
	s.toPostgres.Cut()
	s.toRedis.Cut()
	r.expect(consume, ask("durable"), "unavailable*")
	r.expect(consume, ask("durable-allow"), "ok* ok*")
	r.expect(consume, ask("durable-local"), "ok* ok* limit*")

	s.toPostgres.Restore()
	r.awaitMetric("freqcap_ledger_owed 0")
	r.expectUsed("durable", 0)
	r.expectUsed("durable-allow", 2)
	r.expectUsed("durable-local", 2)
}

func TestOnErrorDecidesOnceNoMoreCanBeOwed(t *testing.T) {
	s := newStores(t)
	r := s.serve("--pending-limit", "1")
	const room = (1 << 20) / 650 // a plain call takes about 650 bytes
	s.toPostgres.Cut()
	allowed := 0
	await(t, func() error {
		got := r.sendAll(slices.Repeat([]client.Request{ask("wide")}, 25), 25)
		allowed += got.allowed()
		return unless(got["unavailable*"] > 0 || allowed > 2*room, "all %d calls were allowed", allowed)
	})
	if allowed < room/2 || allowed > 2*room {
		t.Fatalf("%d calls were allowed, want about %d", allowed, room)
	}
	// The fourth call would meet the limit if the first three had been charged.
	r.expect(consume, ask("durable"), "unavailable* unavailable* unavailable* unavailable*")
	r.expect(peek, ask("durable"), "unavailable*")
	r.expect(peek, ask("durable-allow"), "ok*")
	if !strings.Contains(r.Output(), "fill --pending-limit") {
		t.Error("the log does not say that the pending list is full")
	}
	r.awaitMetric(fmt.Sprint("freqcap_ledger_owed ", allowed))
	r.expect(consume, ask("durable-allow"), "ok*")

	s.toPostgres.Restore()
	awaitWhole(r)
	r.expectUsed("wide", int64(allowed))
	r.expectUsed("durable", 0)
}

func TestALostReplyIsChargedOnce(t *testing.T) {
	s := newStores(t)
	r := s.serve()
	r.expect(consume, ask("wide-in-redis"), "ok")
	const subjectsKey = "{u}" // background work also runs scripts, but not on this key
	s.toRedis.DropReply(subjectsKey)
	r.expect(consume, ask("wide-in-redis"), "ok*")
	r.expectUsed("wide-in-redis", 2)
	s.toRedis.DropReply(subjectsKey)
	r.expect(consume, askWithID("wide-in-redis", "1"), "ok* ok")
	r.expectUsed("wide-in-redis", 3)

	// Without an id, the charge is one statement, and the first that names its subject.
	s.toPostgres.DropReply("unheard-of")
	r.expect(consume, client.Request{Action: "wide", Subject: "unheard-of"}, "ok*")
	r.awaitMetric("freqcap_ledger_owed 0")
	if used := r.used("wide", "unheard-of"); used != 1 {
		t.Errorf("one call was charged %d times", used)
	}
	var calls int64
	await(t, func() error { // the commit that is caught may be another task's
		s.toPostgres.DropReply(commitReply)
		calls++
		return unless(verdict(r.try(consume, askWithID("wide", fmt.Sprint(calls)))) == "ok*", "no commit was caught")
	})
	r.awaitMetric("freqcap_ledger_owed 0")
	r.expectUsed("wide", calls)
}

func TestTheBreakersSpareCallsTheDeadlineOfAHungStore(t *testing.T) {
	s := newStores(t)
	const deadline = time.Second
	r := s.serve("--deadline", deadline.String())
	for action, proxy := range map[string]*testenv.Proxy{"wide-in-redis": s.toRedis, "wide": s.toPostgres} {
		proxy.Hang()
		// Without a breaker no call could be quick. With one, only a probe now and then waits.
		quick := 0
		await(t, func() error {
			sent := time.Now()
			if got := verdict(r.try(consume, ask(action))); got == "ok*" && time.Since(sent) < deadline/3 {
				quick++
			}
			return unless(quick == 5, "calls to %s keep waiting", action)
		})
		proxy.Restore()
		await(t, func() error { return unless(verdict(r.try(consume, ask(action))) == "ok", "%s stays degraded", action) })
	}
}

func TestACounterThatIsTooHighInRedisHeals(t *testing.T) {
	s := newStores(t)
	r := s.serve()
	r.expect(consume, ask("durable"), "ok")
	keys := s.countersAtOne()
	if len(keys) != 1 {
		t.Fatalf("want one counter, got %q", keys)
	}
	do(t, s.redis, "INCRBY", keys[0], 2) // as if Redis had missed two refunds
	r.expect(consume, ask("durable"), "limit")
	took := await(t, func() error { return unless(verdict(r.try(consume, ask("durable"))) == "ok", "still refused") })
	if took > recovery {
		t.Errorf("healing took %v", took)
	}
	r.expect(consume, ask("durable"), "ok limit")
}

func TestAKeyDeletedInAMigratingSlotIsNoDefect(t *testing.T) {
	t.Parallel()
	cluster := testenv.Cluster(t, 0)
	r := serve(t, testenv.Postgres(t), cluster.URL, policies)
	clearing := client.Request{Action: "local", Subject: "u", Policy: []string{"local"}}
	r.expect(consume, ask("local"), "ok")
	r.expect(reset, clearing, "ok")
	r.expect(consume, ask("local"), "ok") // now both the counter and the mark of its reset exist
	beginMigration(t, cluster.Masters, "{u}")
	r.expect(reset, clearing, "503")
	r.expect(consume, ask("local"), "ok")
	r.expectUsed("local", 1)
}

func TestAMistakeDoesNotPassForAnOutage(t *testing.T) {
	s := newStores(t)
	r := s.serve()
	do(t, s.redis, "ACL", "SETUSER", "default", "-set")
	r.expect(consume, ask("allow"), strings.Repeat("500 ", 5)+"500")
	r.awaitLog("a call failed")
	do(t, s.redis, "ACL", "SETUSER", "default", "+set")
	r.expect(consume, ask("allow"), "ok limit")

	sql(t, s.toPostgres.URL, "ALTER TABLE charges RENAME TO mislaid")
	r.expect(consume, ask("wide"), strings.Repeat("500 ", 5)+"500")
	r.awaitMetric("freqcap_degraded_total 0")
	must(t, r.call(http.MethodGet, "/healthz", nil, nil))
}

func TestACallThatEndsInA500IsNotCharged(t *testing.T) {
	const mixed = `policies:
- {name: daily, action: post, limit: 3, per: 1d, algorithm: fixed}
- {name: short, action: post, limit: 3, per: 30m, algorithm: fixed}
`
	for name, id := range map[string]string{"with an id": "1", "without an id": ""} {
		t.Run(name, func(t *testing.T) {
			s := newStores(t)
			r := serve(t, s.toPostgres.URL, s.redis.URL, mixed)
			sql(t, s.toPostgres.URL, "ALTER TABLE charges RENAME TO mislaid")
			r.expect(consume, askWithID("post", id), "500")
			sql(t, s.toPostgres.URL, "ALTER TABLE mislaid RENAME TO charges")
			s.awaitTakenBack()
			awaitWhole(r)

			s.toPostgres.Cut() // so that Redis alone answers
			r.expect(consume, askWithID("post", id), "ok*")
			r.expect(consume, ask("post"), "ok* ok* limit")

			s.toPostgres.Restore()
			awaitWhole(r)
			r.expectUsed("daily", 3)
			r.expectUsed("short", 3)
		})
	}
}
