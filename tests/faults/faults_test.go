package faults_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

func do(t *testing.T, s *testenv.RedisServer, command ...any) any {
	t.Helper()
	reply, err := s.Client().Do(t.Context(), command...).Result()
	must(t, err)
	return reply
}

func info(t *testing.T, s *testenv.RedisServer, section, field string) string {
	t.Helper()
	fields, err := s.Client().InfoMap(t.Context(), section).Result()
	must(t, err)
	return fields[section][field]
}

// dropReplies loses the replies to several exchanges that hold a text.
func dropReplies(proxy *testenv.Proxy, text string) func(*deployment) {
	return func(d *deployment) {
		for range 5 {
			before := proxy.Dropped()
			proxy.DropReply(text)
			await(d.t, func() error { return unless(proxy.Dropped() > before, "nothing held %q", text) })
			d.see(20, done)
		}
	}
}

// What marks a run of the script, a write of charges with or without a transaction, and a commit's acknowledgement.
const scriptCall, chargesWrite, commitReply = "evalsha", "consume", "COMMIT\x00"

// while keeps something broken until callers have felt it, and for a stretch after that.
func while(breakIt, mendIt func()) func(*deployment) {
	return func(d *deployment) {
		breakIt()
		d.feel()
		d.run()
		mendIt()
	}
}

func redisFaults(t *testing.T, seed uint64) (*deployment, []fault) {
	redis := testenv.Redis(t)
	proxy := testenv.NewProxy(t, redis.URL)
	repeat := func(command ...any) func(*deployment) {
		return func(d *deployment) {
			for range 4 {
				do(t, redis, command...)
				d.see(30, done)
			}
		}
	}
	limitMemory := func(bytes int, policy string) {
		do(t, redis, "CONFIG", "SET", "maxmemory", bytes, "maxmemory-policy", policy)
	}
	return deploy(t, 3, testenv.Postgres(t), proxy.URL, true, seed), []fault{
		{"FLUSHALL", repeat("FLUSHALL")},
		{"SCRIPT FLUSH", repeat("SCRIPT", "FLUSH")},
		{"a reply dropped after the script ran", dropReplies(proxy, scriptCall)},
		{"a hung Redis", while(redis.Pause, redis.Resume)},
		{"Redis out of memory", while(func() { limitMemory(1, "noeviction") }, func() { limitMemory(0, "noeviction") })},
		{"a restart from an old snapshot", func(d *deployment) {
			do(t, redis, "SAVE")
			d.run()
			while(redis.Kill, redis.Start)(d)
		}},
		{"eviction", func(d *deployment) {
			used, err := strconv.Atoi(info(t, redis, "Memory", "used_memory"))
			must(t, err)
			limitMemory(used+1<<20, "volatile-ttl")
			// The filler outlives every counter, so counters go first.
			for i := range 40 {
				do(t, redis, "SET", fmt.Sprint("filler", i), strings.Repeat("x", 50_000), "EX", 1<<30)
				d.see(1, done)
			}
			if info(t, redis, "Stats", "evicted_keys") == "0" {
				t.Error("nothing was evicted")
			}
			limitMemory(0, "noeviction")
		}},
	}
}

func redisPairFaults(t *testing.T, seed uint64) (*deployment, []fault) {
	redis := newRedisPair(t)
	toPostgres := testenv.NewProxy(t, testenv.Postgres(t))
	failOver := func(*deployment) { redis.failOver() }
	failOverLagging := func(d *deployment) {
		redis.replica.Promote() // from now on it misses every charge
		d.run()
		redis.failOver()
	}
	outage := withoutPostgres(toPostgres.Cut, toPostgres.Restore)
	return deploy(t, 2, toPostgres.URL, redis.address.URL, true, seed), []fault{
		{"Redis failing over behind one address, and then Postgres down", inTurn(failOver, outage)},
		{"Redis failing over to a lagging replica, and then Postgres down", inTurn(failOverLagging, outage)},
	}
}

// replicaFaults also runs through PgBouncer.
func replicaFaults(t *testing.T, seed uint64) (*deployment, []fault) {
	return deploy(t, 3, testenv.PgBouncer(t, testenv.Postgres(t)), testenv.Redis(t).URL, true, seed), []fault{
		{"kill -9 of a replica", func(d *deployment) {
			for _, r := range d.replicas[:2] {
				while(r.Kill, func() { r.start(); r.ready() })(d)
			}
		}},
		{"a frozen replica", func(d *deployment) {
			d.replicas[0].Signal(syscall.SIGSTOP)
			time.Sleep(suiteDeadline) // every caller soon waits for it, so there are no calls to count
			d.replicas[0].Signal(syscall.SIGCONT)
		}},
		{"clocks five seconds apart", func(d *deployment) {
			d.skew(false)
			d.expectOneClock()
		}},
		{"clocks five seconds apart, and not corrected", func(d *deployment) { d.skew(true) }},
		{"a policy changed under load", func(d *deployment) {
			// A new limit keeps the counters, and a new period recounts them.
			for _, change := range [][2]int{{6, 24}, {6, 48}, {3, 24}, {4, 72}} {
				file := []byte(suitePolicies(change[0], change[1], true))
				await(t, func() error {
					return d.replicas[2].call(http.MethodPost, "/v1/policies/apply?reason=test", file, nil)
				})
				d.run()
			}
		}},
	}
}

func (d *deployment) skew(uncorrected bool) {
	for i, ms := range []int64{-2500, 2500} {
		d.replicas[i].restartSkewed(skewed{Postgres: d.postgres, Redis: d.redis, SkewMS: ms, Uncorrected: uncorrected})
		d.replicas[i].ready()
	}
	d.run()
}

// expectOneClock checks that each replica opens a window at the true time, within a second.
func (d *deployment) expectOneClock() {
	for i, r := range d.replicas {
		request := client.Request{Action: "lone", Subject: fmt.Sprint("clock", i)}
		await(d.t, func() error {
			request.Subject += "+"
			sent := time.Now()
			decision, err := r.try(client.OpConsume, request)
			if got := verdict(decision, err); got != "ok" {
				return fmt.Errorf("got %s", got)
			}
			window := decision.Limits[0]
			opened := window.ResetAt.Add(-time.Duration(window.PerMS) * time.Millisecond)
			return unless(opened.Sub(sent).Abs() < time.Second, "a call sent at %v opened a window at %v", sent, opened)
		})
	}
}

func sentinelFaults(t *testing.T, seed uint64) (*deployment, []fault) {
	group := testenv.Sentinel(t)
	return deploy(t, 2, testenv.Postgres(t), group.URL, true, seed), []fault{
		{"a Sentinel failover to a lagging replica", func(d *deployment) {
			// With a password that its master does not know, the replica cannot catch up.
			do(t, group.Replica, "CONFIG", "SET", "masterauth", "wrong")
			do(t, group.Master, "CLIENT", "KILL", "TYPE", "replica")
			d.see(50, done) // not for long: Sentinel promotes no replica that has lagged for five seconds
			if info(t, group.Replica, "Replication", "master_link_status") == "up" {
				t.Error("the replica does not lag")
			}
			group.Master.Kill()
			for _, sentinel := range group.Sentinels {
				await(t, func() error {
					text, err := sentinel.Client().Info(t.Context(), "sentinel").Result()
					return unless(strings.Contains(text, "address="+group.Replica.Addr), "no failover: %s %v", text, err)
				})
			}
		}},
	}
}

func clusterFaults(t *testing.T, seed uint64) (*deployment, []fault) {
	cluster := testenv.Cluster(t, 1)
	live := cluster.Servers()
	// lose takes the master of one shard away for good, and returns once its replica has taken over.
	lose := func(shard int, how func(*testenv.RedisServer)) func(*deployment) {
		return func(d *deployment) {
			master := masters(t, []*testenv.RedisServer{cluster.Masters[shard], cluster.Replicas[shard]})[0]
			live = slices.DeleteFunc(live, func(node *testenv.RedisServer) bool { return node == master })
			how(master)
			d.feel()
			await(t, func() error { return unless(len(masters(t, live)) == 3, "no replica was promoted") })
			for _, node := range live {
				await(t, func() error {
					text, err := node.Client().ClusterInfo(t.Context()).Result()
					return unless(strings.Contains(text, "cluster_state:ok"), "%s %v", text, err)
				})
			}
		}
	}
	return deploy(t, 2, testenv.Postgres(t), cluster.URL, true, seed), []fault{
		{"a killed Cluster master", lose(0, (*testenv.RedisServer).Kill)},
		{"a hung Cluster master", lose(1, (*testenv.RedisServer).Pause)},
		{"slots migrating", func(d *deployment) {
			for range 2 {
				for _, request := range d.hotRequests() {
					d.migrate(masters(t, live), "{"+request.Subject+"}")
				}
			}
			d.migrate(masters(t, live), "{team1}")
		}},
	}
}

func masters(t *testing.T, nodes []*testenv.RedisServer) (found []*testenv.RedisServer) {
	for _, node := range nodes {
		if info(t, node, "Replication", "role") == "master" {
			found = append(found, node)
		}
	}
	return found
}

// beginMigration marks the slot of a key as on its way to another master.
func beginMigration(t *testing.T, masters []*testenv.RedisServer, key string) (slot any, from, to *testenv.RedisServer) {
	await(t, func() error {
		for i, node := range masters {
			if node.Client().Exists(t.Context(), key).Err() == nil {
				from, to = node, masters[(i+1)%len(masters)]
				return nil
			}
		}
		return fmt.Errorf("no master serves %s", key)
	})
	slot = do(t, from, "CLUSTER", "KEYSLOT", key)
	do(t, to, "CLUSTER", "SETSLOT", slot, "IMPORTING", do(t, from, "CLUSTER", "MYID"))
	do(t, from, "CLUSTER", "SETSLOT", slot, "MIGRATING", do(t, to, "CLUSTER", "MYID"))
	return slot, from, to
}

// migrate moves the slot of a key, a key at a time, while calls go on.
func (d *deployment) migrate(masters []*testenv.RedisServer, key string) {
	t := d.t
	slot, from, to := beginMigration(t, masters, key)
	host, port, _ := strings.Cut(to.Addr, ":")
	for {
		d.see(callers, done)
		keys := do(t, from, "CLUSTER", "GETKEYSINSLOT", slot, 1).([]any)
		if len(keys) == 0 {
			break
		}
		do(t, from, "MIGRATE", host, port, keys[0], 0, patience.Milliseconds())
	}
	for _, node := range append([]*testenv.RedisServer{to, from}, masters...) {
		do(t, node, "CLUSTER", "SETSLOT", slot, "NODE", do(t, to, "CLUSTER", "MYID"))
	}
}
