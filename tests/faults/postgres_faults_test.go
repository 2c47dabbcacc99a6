package faults_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/testenv"
)

// withoutPostgres keeps Postgres broken while Redis allows calls. The fault then lasts a little
// longer, so that background work meets it too.
func withoutPostgres(breakIt, mendIt func()) func(*deployment) {
	return func(d *deployment) {
		breakIt()
		d.see(10, doneDegraded)
		time.Sleep(suiteDeadline)
		mendIt()
	}
}

// inTurn has Redis fail, and Postgres as soon as the stores are whole again.
func inTurn(redisFault, postgresFault func(*deployment)) func(*deployment) {
	return func(d *deployment) {
		redisFault(d)
		d.awaitRecovery("the fault of Redis")
		d.excuseLostIDs()
		postgresFault(d)
	}
}

func postgresFaultsOnStandalone(t *testing.T, seed uint64) (*deployment, []fault) {
	redis := testenv.Redis(t)
	s := postgresSuite{t: t, redis: []*testenv.RedisServer{redis}, awaitRedis: func() {}}
	return s.deploy(redis.URL, seed)
}

func postgresFaultsOnCluster(t *testing.T, seed uint64) (*deployment, []fault) {
	cluster := steadyCluster(t)
	s := postgresSuite{t: t, redis: cluster.Masters, awaitRedis: cluster.AwaitUp}
	return s.deploy(cluster.URL, seed)
}

// postgresSuite is the faults of Postgres, beside a Redis of any topology.
type postgresSuite struct {
	t        *testing.T
	postgres *testenv.PostgresServer
	address  *testenv.Proxy
	redis    []*testenv.RedisServer
	// awaitRedis returns once servers that were started again serve their keys.
	awaitRedis func()
}

func (s *postgresSuite) deploy(redisURL string, seed uint64) (*deployment, []fault) {
	s.postgres = testenv.OwnPostgres(s.t, fewConnections)
	s.address = testenv.NewProxy(s.t, s.postgres.URL)
	restart := withoutPostgres(s.postgres.Stop, s.postgres.Start)
	faults := []fault{
		{"Postgres restarted", restart},
		{"Postgres crashed", withoutPostgres(s.postgres.Kill, s.postgres.Start)},
		{"a hung Postgres", withoutPostgres(s.address.Hang, s.address.Restore)},
		{"a commit whose acknowledgement is lost", dropReplies(s.address, commitReply)},
		{"a write of charges whose acknowledgement is lost", dropReplies(s.address, chargesWrite)},
		{"the address pointing at a standby", s.pointAtStandby},
		{"replicas killed while Postgres is down", s.killReplicasInAnOutage},
		{"FLUSHALL, and then Postgres restarted", inTurn(s.flushRedis, restart)},
		{"both stores down", s.failBothStores},
	}
	for _, name := range slices.Sorted(maps.Keys(unwritable)) {
		faults = append(faults, fault{"Postgres: " + name, s.keepFromWriting(unwritable[name])})
	}
	return deploy(s.t, 2, s.address.URL, redisURL, true, seed), faults
}

func (s *postgresSuite) keepFromWriting(inject postgresFault) func(*deployment) {
	var mend func()
	return withoutPostgres(func() { mend = inject(s.postgres) }, func() { mend() })
}

// pointAtStandby leaves the standby running, and the connections to it open.
func (s *postgresSuite) pointAtStandby(d *deployment) {
	standby := s.postgres.Standby()
	pointAway := func() { moveClients(s.address, standby) }
	pointBack := func() { s.address.PointAt(s.postgres.Addr) }
	withoutPostgres(pointAway, pointBack)(d)
}

func (s *postgresSuite) killReplicasInAnOutage(d *deployment) {
	s.address.Cut()
	for _, r := range d.replicas {
		d.see(30, doneDegraded)
		r.Kill()
	}
	s.address.Restore()
	for _, r := range d.replicas {
		r.start()
		r.ready()
	}
}

func (s *postgresSuite) flushRedis(*deployment) {
	for _, server := range s.redis {
		do(s.t, server, "FLUSHALL")
	}
}

// failBothStores lies outside the promise: until the stores are whole again, a degraded answer is in doubt.
func (s *postgresSuite) failBothStores(d *deployment) {
	d.setBothStoresFail(true)
	s.address.Cut()
	for _, server := range s.redis {
		server.Kill()
	}
	d.feel()
	d.run()
	for _, server := range s.redis {
		server.Start()
	}
	s.awaitRedis()
	s.address.Restore()
	d.awaitRecovery("the return of both stores")
	d.excuseLostIDs()
	d.setBothStoresFail(false)
}
