package faults_test

import (
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/testenv"
)

// The tests in this file move a store's address to another server. No connection breaks when the
// address is right again, so a replica must drop by itself those that cannot write.

func TestServiceReturnsAfterRedisFailsOverBehindOneAddress(t *testing.T) {
	t.Parallel()
	redis := newRedisPair(t)
	r := serve(t, testenv.Postgres(t), redis.address.URL, policies)
	r.expect(consume, ask("durable"), "ok ok")
	// A slow network makes the replica open all the connections that it will ever want. Otherwise it
	// might open a good one by chance.
	redis.address.Delay(200 * time.Millisecond)
	expectRecovery(t, r.servesNormally)
	redis.address.Delay(0)

	redis.failOver()
	expectRecovery(t, r.servesNormally)
	r.awaitHealth(healthy)
	r.expect(consume, ask("durable"), "ok limit")
}

func TestServiceReturnsAfterThePostgresAddressPointedAtAStandby(t *testing.T) {
	t.Parallel()
	primary := testenv.OwnPostgres(t)
	address := testenv.NewProxy(t, primary.URL)
	r := serve(t, address.URL, testenv.Redis(t).URL, policies)
	awaitWhole(r)
	standby := primary.Standby()

	moveClients(address, standby)
	for started := time.Now(); time.Since(started) < 5*time.Second; {
		got, calls := r.probe()
		if got.allowed()+got["503"] != calls {
			t.Fatalf("got %v, want no refusal", got)
		}
		time.Sleep(100 * time.Millisecond)
	}
	r.expect(consume, ask("durable"), "ok* ok*")

	address.PointAt(primary.Addr)
	expectRecovery(t, r.servesNormally)
	r.expect(consume, ask("durable"), "ok limit")
	awaitWhole(r)
	expectStored(t, primary.URL, "durable", 3)
}
