package testenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Follow makes the server a read-only replica of another, and returns once it has that one's data.
// Its clients stay connected.
func (s *RedisServer) Follow(primary *RedisServer) {
	s.t.Helper()
	s.do("REPLICAOF", "127.0.0.1", portOf(primary.Addr))
	s.awaitSync()
}

// Promote undoes Follow. The server keeps the data that it has.
func (s *RedisServer) Promote() {
	s.t.Helper()
	s.do("REPLICAOF", "NO", "ONE")
}

// SentinelGroup is a master and its replica, watched by three sentinels.
type SentinelGroup struct {
	URL       string // redis+sentinel://host:port,…/Name
	Name      string // of the master, as the sentinels know it
	Master    *RedisServer
	Replica   *RedisServer // Master and Replica keep their names after a failover
	Sentinels []*RedisServer
}

// Sentinel starts a group that is ready to fail over, and does so once its
// master has been silent for half a second. The args go to master and replica.
func Sentinel(t TB, args ...string) *SentinelGroup {
	t.Helper()
	g := &SentinelGroup{Name: "freqcap", Master: Redis(t, args...)}
	g.Replica = Redis(t, append([]string{"--replicaof", "127.0.0.1", portOf(g.Master.Addr)}, args...)...)
	g.Replica.awaitSync()
	config := fmt.Sprintf(`sentinel monitor %[1]s 127.0.0.1 %[2]s 2
sentinel down-after-milliseconds %[1]s 500
sentinel failover-timeout %[1]s 2000
`, g.Name, portOf(g.Master.Addr))
	for range 3 {
		g.Sentinels = append(g.Sentinels, LoneSentinel(t, config))
	}
	for _, s := range g.Sentinels {
		s.awaitText("slaves=1,sentinels=3", "INFO", "sentinel")
	}
	g.URL = "redis+sentinel://" + joinAddrs(g.Sentinels) + "/" + g.Name
	return g
}

// LoneSentinel starts one sentinel, with these lines as its configuration.
func LoneSentinel(t TB, config ...string) *RedisServer {
	t.Helper()
	s := newRedis(t)
	file := filepath.Join(s.Dir, "sentinel.conf")
	check(t, os.WriteFile(file, []byte(strings.Join(config, "\n")+"\n"), 0o600))
	s.launch(append([]string{file, "--sentinel"}, s.listenArgs()...))
	return s
}

// RedisCluster is a Redis Cluster of three masters, each with a third of the
// slots, in order. Masters and Replicas keep their places after a failover.
type RedisCluster struct {
	URL      string // redis+cluster://host:port,…
	Masters  []*RedisServer
	Replicas []*RedisServer // Replicas[i] follows Masters[i%3]
}

// Cluster starts a cluster that serves every slot, and fails over once a
// master has been silent for a second. The args go to every node.
func Cluster(t TB, replicasPerMaster int, args ...string) *RedisCluster {
	t.Helper()
	const masters, slots = 3, 16384
	ctx := context.Background()
	var nodes []*RedisServer
	for i := range masters * (1 + replicasPerMaster) {
		bus := portOf(FreeAddr(t))
		node := Redis(t, append([]string{
			"--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-node-timeout", "1000",
			"--cluster-replica-validity-factor", "0", "--repl-ping-replica-period", "1",
		}, args...)...)
		node.do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		if i < masters {
			node.do("CLUSTER", "ADDSLOTSRANGE", i*slots/masters, (i+1)*slots/masters-1)
		}
		for _, other := range nodes {
			other.do("CLUSTER", "MEET", "127.0.0.1", portOf(node.Addr), bus)
		}
		nodes = append(nodes, node)
	}
	c := &RedisCluster{URL: "redis+cluster://" + joinAddrs(nodes), Masters: nodes[:masters:masters], Replicas: nodes[masters:]}
	for i, replica := range c.Replicas {
		master := c.Masters[i%masters].do("CLUSTER", "MYID")
		replica.Await(t, func() error { return replica.client.ClusterReplicate(ctx, master).Err() })
	}
	for _, replica := range c.Replicas {
		replica.awaitSync()
		id := replica.do("CLUSTER", "MYID")
		for _, node := range nodes {
			node.Await(t, func() error { return knowsReplica(node.client, id) })
		}
	}
	c.AwaitUp()
	return c
}

// AwaitUp returns once every node serves its slots. All of them must be running.
func (c *RedisCluster) AwaitUp() {
	for _, node := range c.Servers() {
		node.awaitText("cluster_state:ok", "CLUSTER", "INFO")
	}
}

// Servers returns every node, masters first.
func (c *RedisCluster) Servers() []*RedisServer { return slices.Concat(c.Masters, c.Replicas) }

// knowsReplica passes once the node lists id as a replica, and so would vote for it.
func knowsReplica(node *redis.Client, id string) error {
	nodes, err := node.ClusterNodes(context.Background()).Result()
	if err != nil {
		return err
	}
	for line := range strings.Lines(nodes) {
		if strings.HasPrefix(line, id) && strings.Contains(line, "slave") {
			return nil
		}
	}
	return fmt.Errorf("%s is not a replica in:\n%s", id, nodes)
}

func (s *RedisServer) do(command ...any) string {
	s.t.Helper()
	reply, err := s.client.Do(context.Background(), command...).Text()
	check(s.t, err)
	return reply
}

func (s *RedisServer) awaitSync() { s.awaitText("master_link_status:up", "INFO", "replication") }

func (s *RedisServer) awaitText(want string, command ...any) {
	s.t.Helper()
	s.Await(s.t, func() error {
		if reply := s.do(command...); !strings.Contains(reply, want) {
			return fmt.Errorf("%v lacks %q:\n%s", command, want, reply)
		}
		return nil
	})
}

func joinAddrs(servers []*RedisServer) string {
	addrs := make([]string, len(servers))
	for i, s := range servers {
		addrs[i] = s.Addr
	}
	return strings.Join(addrs, ",")
}
