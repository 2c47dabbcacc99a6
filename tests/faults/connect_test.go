package faults_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

// leastACL returns the rules that the manual gives for freqcap's user, with the password "secret".
func leastACL(t *testing.T) []any {
	manual, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "operations.md"))
	must(t, err)
	var command []any
	for word := range strings.FieldsSeq(regexp.MustCompile(`(?m)^ACL SETUSER .*`).FindString(string(manual))) {
		command = append(command, strings.Replace(word, "PASSWORD", "secret", 1))
	}
	return command
}

const everyAlgorithm = `policies:
- {name: fixed, action: all, limit: 2, per: 1d, algorithm: fixed}
- {name: sliding, action: all, by: [action], limit: 9, per: 30m, algorithm: sliding}
- {name: sliced, action: all, limit: 9, per: 30m, algorithm: sliding, slices: 10}
- {name: distinct, action: all, limit: 9, per: 30m, algorithm: sliding, distinct: action}
- {name: tokens, action: all, limit: 9, per: 30m, algorithm: token_bucket}
- {name: holds, action: all, limit: 9, per: 30m, algorithm: concurrency}
`

// exercise makes every kind of call on everyAlgorithm, none of which may be degraded, and then audits and erases.
func (r *replica) exercise() {
	r.t.Helper()
	r.expect(consume, askWithID("all", "1"), "ok ok")
	r.expect(consume, askWithID("all", "2"), "ok")
	r.expect(consume, askWithID("all", "3"), "limit")
	r.expect(client.OpSettle, askWithID("all", "1"), "ok")
	r.expect(refund, askWithID("all", "2"), "ok")
	r.expect(reset, client.Request{Action: "all", Subject: "u", Policy: []string{"fixed", "sliding"}}, "ok")
	r.expect(peek, ask("all"), "ok")
	var run string
	if must(r.t, r.call(http.MethodPost, "/v1/audits/reconcile/runs", nil, &run)); strings.Contains(run, "NOPERM") || strings.Contains(run, "eviction_unknown") {
		r.t.Errorf("the audit could not read Redis: %s", run)
	}
	must(r.t, r.call(http.MethodDelete, "/v1/subjects/u?reason=asked", nil, nil))
}

// tlsArgs has a Redis take TLS connections, from clients with a certificate, on a second port.
func tlsArgs(cert testenv.Cert, addr string) []any {
	_, port, _ := strings.Cut(addr, ":")
	return []any{"CONFIG", "SET", "tls-cert-file", cert.CertFile, "tls-key-file", cert.KeyFile, "tls-ca-cert-file", cert.CertFile, "tls-port", port}
}

func tlsQuery(cert testenv.Cert) string {
	return "?ca=" + cert.CertFile + "&cert=" + cert.CertFile + "&key=" + cert.KeyFile
}

func expectNoDenial(t *testing.T, servers ...*testenv.RedisServer) {
	t.Helper()
	for _, s := range servers {
		if denied := do(t, s, "ACL", "LOG").([]any); len(denied) > 0 {
			t.Errorf("the manual's ACL lacks something: %v", denied)
		}
	}
}

func TestRedisWithTLSAnACLUserAndAPrefix(t *testing.T) {
	t.Parallel()
	redis, cert, addr, postgres := testenv.Redis(t), testenv.Certificate(t), testenv.FreeAddr(t), testenv.Postgres(t)
	do(t, redis, tlsArgs(cert, addr)...)
	do(t, redis, append(leastACL(t), "resetkeys", "~shop:*")...)
	url := "rediss://freqcap:secret@" + addr + tlsQuery(cert)
	serve(t, postgres, url, everyAlgorithm, "--redis-prefix", "shop:").exercise()
	expectNoDenial(t, redis)
	keys, err := redis.Client().Keys(t.Context(), "*").Result()
	if err != nil || len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool { return !strings.HasPrefix(key, "shop:") }) {
		t.Errorf("want keys that all start with the prefix, got %q, %v", keys, err)
	}

	do(t, redis, append(leastACL(t), "-incrby")...)
	for url, cause := range map[string]string{
		url: "trying to count in Redis",
		strings.Replace(url, "secret", "secret2", 1):               "WRONGPASS",
		"rediss://freqcap:secret@" + addr:                          "certificate",
		"rediss://freqcap:secret@" + addr + "?ca=" + cert.CertFile: "client certificate",
		"redis://freqcap:secret@" + addr:                           "must start with rediss",
		"rediss://freqcap:secret@" + redis.Addr:                    "does not speak TLS",
	} {
		r := launch(t, postgres, url, everyAlgorithm)
		if r.refusesToStart(cause); strings.Contains(r.Output(), "secret") {
			t.Errorf("the log holds the password:\n%s", r.Output())
		}
	}
}

func TestProtectedModeStopsTheStart(t *testing.T) {
	t.Parallel()
	// Redis protects itself only from other machines, so its words come from a stand-in.
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Write([]byte("-DENIED Redis is running in protected mode\r\n"))
			_ = conn.Close()
		}
	}()
	launch(t, testenv.Postgres(t), "redis://"+listener.Addr().String(), policies).refusesToStart("protected mode")
}

func TestSentinelWithTLSAndACLUsers(t *testing.T) {
	t.Parallel()
	cert, masterAddr, sentinelAddr := testenv.Certificate(t), testenv.FreeAddr(t), testenv.FreeAddr(t)
	master := testenv.Redis(t)
	do(t, master, tlsArgs(cert, masterAddr)...)
	do(t, master, leastACL(t)...)
	sentinel := testenv.LoneSentinel(t, "tls-port "+portOf(sentinelAddr), "tls-replication yes",
		"tls-cert-file "+cert.CertFile, "tls-key-file "+cert.KeyFile, "tls-ca-cert-file "+cert.CertFile,
		"user watcher on >seen &* +@all", "sentinel monitor shop 127.0.0.1 "+portOf(masterAddr)+" 1")
	url := "rediss+sentinel://freqcap:secret@" + sentinelAddr + "/shop" + tlsQuery(cert) + "&sentinel_username=watcher&sentinel_password=seen"
	serve(t, testenv.Postgres(t), url, everyAlgorithm).exercise()
	expectNoDenial(t, master, sentinel)

	do(t, sentinel, "SENTINEL", "MONITOR", "plain", "127.0.0.1", portOf(testenv.Redis(t).Addr), 1)
	launch(t, testenv.Postgres(t), strings.Replace(url, "/shop", "/plain", 1), policies).refusesToStart("does not speak TLS")
}

func TestAWrongSentinelURLStopsTheStart(t *testing.T) {
	t.Parallel()
	postgres := testenv.Postgres(t)
	open, guarded := testenv.LoneSentinel(t), testenv.LoneSentinel(t)
	do(t, guarded, "ACL", "SETUSER", "default", ">secret")
	for url, cause := range map[string]string{
		"redis://" + open.Addr:                       "must start with redis+sentinel",
		"redis+sentinel://" + open.Addr + "/shop":    "watch no master of the name",
		"redis+sentinel://" + guarded.Addr + "/shop": "check sentinel_username and sentinel_password",
	} {
		launch(t, postgres, url, policies).refusesToStart(cause)
	}
}

func portOf(addr string) string { return addr[strings.LastIndex(addr, ":")+1:] }

func TestClusterWithTLSAndAnACLUser(t *testing.T) {
	t.Parallel()
	cluster, cert, postgres := testenv.Cluster(t, 0), testenv.Certificate(t), testenv.Postgres(t)
	launch(t, postgres, cluster.Masters[0].URL, everyAlgorithm).refusesToStart("must start with redis+cluster")
	launch(t, postgres, "redis+cluster://"+testenv.Redis(t).Addr, everyAlgorithm).refusesToStart("cluster support disabled")

	// One node with every slot: the bus of a running cluster cannot be turned to TLS.
	addr := testenv.FreeAddr(t)
	node := testenv.Redis(t, "--cluster-enabled", "yes", "--cluster-port", portOf(testenv.FreeAddr(t)), "--cluster-announce-ip", "127.0.0.1",
		"--tls-cluster", "yes", "--tls-port", portOf(addr), "--tls-cert-file", cert.CertFile, "--tls-key-file", cert.KeyFile, "--tls-ca-cert-file", cert.CertFile)
	do(t, node, "CLUSTER", "ADDSLOTSRANGE", 0, 16383)
	for _, s := range append(cluster.Servers(), node) {
		do(t, s, leastACL(t)...)
	}
	serve(t, postgres, strings.Replace(cluster.URL, "://", "://freqcap:secret@", 1), everyAlgorithm).exercise()
	serve(t, testenv.Postgres(t), "rediss+cluster://freqcap:secret@"+addr+tlsQuery(cert), everyAlgorithm).exercise()
	expectNoDenial(t, append(cluster.Servers(), node)...)
}

func TestAWrongDatabaseStopsTheStart(t *testing.T) {
	t.Parallel()
	url := strings.Replace(testenv.Postgres(t), "/test_", "/no_", 1)
	launch(t, url, testenv.Redis(t).URL, policies).refusesToStart("does not exist")
	url = strings.Replace(url, "sslmode=disable", "sslmode=require", 1)
	launch(t, url, testenv.Redis(t).URL, policies).refusesToStart("check sslmode")
}

func TestTheServiceServesTLS(t *testing.T) {
	s := newStores(t)
	cert := testenv.Certificate(t)
	s.launch("--tls-cert", cert.CertFile).refusesToStart("--tls-key")

	r := s.launch("--tls-cert", cert.CertFile, "--tls-key", cert.KeyFile)
	r.awaitLog("https://" + r.addr)
	r.expect(consume, ask("durable"), "400")
	r.url, r.web.Transport = "https://"+r.addr, &http.Transport{TLSClientConfig: cert.ClientConfig()}
	r.expect(consume, ask("durable"), "ok ok ok limit")
}
