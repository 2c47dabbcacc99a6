package main

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/bench/load"
	"github.com/freqcap/freqcap/internal/testenv"
)

const (
	ceilingName    = "empty chi"
	baselineName   = "redis_rate"
	envoyName      = "Envoy"
	tunedEnvoyName = "Envoy tuned"
	gubernatorName = "Gubernator tuned"
)

// rareGC tunes a Go program by trading memory for speed.
const rareGC = "GOGC=1600"

// launch starts a peer with no environment but env, so that it knows of no
// address that was not given here, and waits until it listens on addr.
func launch(s *scope, addr string, wire load.Wire, env []string, program string, args ...string) *service {
	cmd := exec.Command(program, args...)
	cmd.Env = append([]string{"TZ=UTC"}, env...)
	svc := &service{Process: testenv.Start(s, cmd), addr: addr, dial: load.HTTP(addr, wire)}
	svc.Await(s, testenv.Listening(addr))
	return svc
}

// ceiling is an empty handler that allows everything. It takes no batches.
func (b *bench) ceiling() contender {
	c := b.chi(ceilingName, "/empty", rareGC)
	c.adjust = func(w *load.Work) { w.Cap = endless }
	return c
}

// baseline is a chi handler on go-redis/redis_rate. It takes no batches.
func (b *bench) baseline() contender { return b.chi(baselineName, "/consume") }

func (b *bench) chi(name, path string, env ...string) contender {
	wire := load.Wire{Item: plainItem, Single: load.Envelope{Path: path}, Verdict: `"allowed":`, Yes: "true"}
	return contender{name: name, start: func(s *scope, limit int) *service {
		addr := testenv.FreeAddr(s)
		return launch(s, addr, wire, env, b.built(s, &b.path.baseline, "bench/baseline"),
			"-listen", addr, "-redis", b.redis.Addr, "-limit", strconv.Itoa(limit))
	}}
}

func (b *bench) envoy() contender { return b.envoyWith(envoyName) }

func (b *bench) tunedEnvoy() contender {
	return b.envoyWith(tunedEnvoyName, strings.Fields(b.envoyTuning)...)
}

// envoyWith is envoyproxy/ratelimit, with its statistics sent nowhere. Its one
// limit is on the entry "subject" in the domain "bench".
func (b *bench) envoyWith(name string, tuning ...string) contender {
	if b.path.envoy == "" {
		return contender{}
	}
	call := load.Envelope{Path: "/json", Open: `{"domain":"bench","descriptors":[`, Close: "]}"}
	wire := load.Wire{
		Item:   `{"entries":[{"key":"subject","value":"u#######"}]}`,
		Single: call, Batch: call, Verdict: `"code":`, Yes: `"OK"`,
	}
	return contender{name: name, start: func(s *scope, limit int) *service {
		config := s.file("config/bench.yaml", fmt.Sprintf(
			"domain: bench\ndescriptors:\n- key: subject\n  rate_limit: {unit: day, requests_per_unit: %d}\n", limit))
		env := append([]string{
			"RUNTIME_ROOT=" + filepath.Dir(filepath.Dir(config)), "RUNTIME_SUBDIRECTORY=.", "RUNTIME_WATCH_ROOT=false",
			"REDIS_SOCKET_TYPE=tcp", "REDIS_URL=" + b.redis.Addr, "USE_STATSD=false", "DISABLE_STATS=true",
		}, tuning...)
		listen := func(prefix string) string {
			addr := testenv.FreeAddr(s)
			host, port, _ := net.SplitHostPort(addr)
			env = append(env, prefix+"HOST="+host, prefix+"PORT="+port)
			return addr
		}
		addr, grpcAddr, _ := listen(""), listen("GRPC_"), listen("DEBUG_")
		svc := launch(s, addr, wire, env, b.path.envoy)
		svc.grpcAddr = grpcAddr
		return svc
	}}
}

// gubernator is one node with tracing off and a cache that holds every subject.
// It decides nothing until it has found a peer, so it gets a member list of
// itself alone.
func (b *bench) gubernator() contender {
	if b.path.gubernator == "" {
		return contender{}
	}
	return contender{name: gubernatorName, start: func(s *scope, limit int) *service {
		call := load.Envelope{Path: "/v1/GetRateLimits", Open: `{"requests":[`, Close: "]}"}
		wire := load.Wire{
			// Behavior 4 with duration 2 is a calendar day.
			Item:   fmt.Sprintf(`{"name":"bench","unique_key":"u#######","hits":1,"limit":%d,"behavior":4,"duration":2}`, limit),
			Single: call, Batch: call, Verdict: `"status":`, Yes: `"UNDER_LIMIT"`, Taint: "Error",
		}
		// The member list needs its port for UDP too, so the claim on it is given up.
		var gossip string
		s.must(within(func(claim *scope) { gossip = testenv.FreeAddr(claim) }))
		addr := testenv.FreeAddr(s)
		return launch(s, addr, wire, []string{
			rareGC, "GUBER_CACHE_SIZE=1000000", "GUBER_LOG_LEVEL=error", "OTEL_TRACES_EXPORTER=none", "OTEL_TRACES_SAMPLER=always_off",
			"GUBER_HTTP_ADDRESS=" + addr, "GUBER_GRPC_ADDRESS=" + testenv.FreeAddr(s),
			"GUBER_MEMBERLIST_ADDRESS=" + gossip, "GUBER_MEMBERLIST_BIND_ADDRESS=" + gossip, "GUBER_MEMBERLIST_KNOWN_NODES=" + gossip,
		}, b.path.gubernator)
	}}
}
