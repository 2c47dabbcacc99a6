package faults_test

import (
	"regexp"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/freqcap/freqcap/internal/testenv"
)

// stores is a Redis and a database, each behind a proxy.
type stores struct {
	t                   *testing.T
	redis               *testenv.RedisServer
	toPostgres, toRedis *testenv.Proxy
}

func newStores(t *testing.T) stores {
	t.Parallel()
	return storesOn(t, testenv.Postgres(t))
}

func storesOn(t *testing.T, postgresURL string) stores {
	redis := testenv.Redis(t)
	return stores{t, redis, testenv.NewProxy(t, postgresURL), testenv.NewProxy(t, redis.URL)}
}

func (s stores) launch(flags ...string) *replica {
	return launch(s.t, s.toPostgres.URL, s.toRedis.URL, policies, flags...)
}

func (s stores) serve(flags ...string) *replica { return s.launch(flags...).ready() }

// countersAtOne returns the keys in Redis of those fixed windows of the subject "u" that have counted 1.
func (s stores) countersAtOne() (found []string) {
	redis := s.redis.Client()
	keys, err := redis.Keys(s.t.Context(), "fc:{u}*").Result()
	must(s.t, err)
	isCounter := regexp.MustCompile(`^fc:\{u\}[0-9a-z]+$`)
	for _, key := range keys {
		if isCounter.MatchString(key) && redis.Get(s.t.Context(), key).Val() == "1" {
			found = append(found, key)
		}
	}
	return found
}

// awaitTakenBack waits until Redis no longer counts the one call that the subject "u" has made.
func (s stores) awaitTakenBack() {
	s.t.Helper()
	await(s.t, func() error {
		keys := s.countersAtOne()
		return unless(len(keys) == 0, "the call is still charged to %q", keys)
	})
}

// fewConnections is a setting for a Postgres whose connections a test will use up.
const fewConnections = "max_connections=40"

func sql(t *testing.T, url, statement string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statement)
	must(t, err)
}

// expectStored checks what the charges of a policy add up to, by asking the database itself.
func expectStored(t *testing.T, url, policy string, want int) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	var stored int
	const sum = "SELECT coalesce(sum(net), 0)::bigint FROM charges WHERE policy = $1"
	must(t, conn.QueryRow(t.Context(), sum, policy).Scan(&stored))
	if stored != want {
		t.Errorf("the stored charges of %s add up to %d, want %d", policy, stored, want)
	}
}

// moveClients points an address at another Postgres, and ends the open connections so that they follow.
func moveClients(address *testenv.Proxy, to *testenv.PostgresServer) {
	address.PointAt(to.Addr)
	address.Cut()
	address.Restore()
}

// redisPair is a Redis and its replica behind one address, as a hosting service provides them.
type redisPair struct {
	primary, replica *testenv.RedisServer
	address          *testenv.Proxy
}

func newRedisPair(t *testing.T) *redisPair {
	p := &redisPair{primary: testenv.Redis(t), replica: testenv.Redis(t)}
	p.replica.Follow(p.primary)
	p.address = testenv.NewProxy(t, p.primary.URL)
	return p
}

// failOver swaps the two. The connections that are open stay on the former primary, which is then read-only.
func (p *redisPair) failOver() {
	p.primary, p.replica = p.replica, p.primary
	p.primary.Promote()
	p.replica.Follow(p.primary)
	p.address.PointAt(p.primary.Addr)
}

// steadyCluster starts a Cluster without replicas, whose masters do not take a busy machine for a failure.
func steadyCluster(t *testing.T, args ...string) *testenv.RedisCluster {
	return testenv.Cluster(t, 0, append([]string{"--cluster-node-timeout", "5000"}, args...)...)
}
