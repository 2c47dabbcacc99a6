package testenv_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"github.com/freqcap/freqcap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, url, statement string) error {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		return err
	}
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statement)
	return err
}

func TestPostgresDatabasesStartEmpty(t *testing.T) {
	t.Parallel()
	for range 2 {
		must(t, run(t, testenv.Postgres(t), "CREATE TABLE once (n int)"))
	}
}

func TestRedisRestartsFromItsSnapshot(t *testing.T) {
	t.Parallel()
	s := testenv.Redis(t)
	must(t, s.Client().Set(t.Context(), "k", "saved", 0).Err())
	must(t, s.Client().Save(t.Context()).Err())
	must(t, s.Client().Set(t.Context(), "k", "lost", 0).Err())
	s.Kill()
	s.Start()
	if got, err := s.Client().Get(t.Context(), "k").Result(); got != "saved" {
		t.Fatalf("got %q, %v; want the saved value", got, err)
	}
}

func TestRedisHangsWhilePaused(t *testing.T) {
	t.Parallel()
	s := testenv.Redis(t, "--requirepass", "secret")
	client := redis.NewClient(&redis.Options{Addr: s.Addr, Password: "secret", ContextTimeoutEnabled: true})
	defer client.Close()
	s.Pause()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if client.Ping(ctx).Err() == nil {
		t.Fatal("a paused server answered")
	}
	s.Resume()
	must(t, client.Ping(t.Context()).Err())
}

func TestOwnPostgresKeepsCommitsThroughKillAndStop(t *testing.T) {
	t.Parallel()
	s := testenv.OwnPostgres(t)
	must(t, run(t, s.URL, "CREATE TABLE kept (n int)"))
	for _, end := range []func(){s.Kill, s.Stop} {
		end()
		if run(t, s.URL, "SELECT 1") == nil {
			t.Fatal("a server that had ended answered")
		}
		s.Start()
		must(t, run(t, s.URL, "SELECT n FROM kept"))
	}
}

func TestPgBouncerReachesTheSameDatabase(t *testing.T) {
	t.Parallel()
	direct := testenv.Postgres(t)
	must(t, run(t, testenv.PgBouncer(t, direct), "CREATE TABLE pooled (n int)"))
	must(t, run(t, direct, "SELECT n FROM pooled"))
}

func awaitPromotion(t *testing.T, replica *testenv.RedisServer) {
	t.Helper()
	replica.Await(t, func() error {
		info, err := replica.Client().Info(t.Context(), "replication").Result()
		if err == nil && !strings.Contains(info, "role:master") {
			return errors.New(info)
		}
		return err
	})
}

func TestSentinelFailsOver(t *testing.T) {
	t.Parallel()
	g := testenv.Sentinel(t)
	g.Master.Kill()
	awaitPromotion(t, g.Replica)
}

func TestClusterServesAndFailsOver(t *testing.T) {
	t.Parallel()
	c := testenv.Cluster(t, 1)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: strings.Split(strings.TrimPrefix(c.URL, "redis+cluster://"), ",")})
	defer client.Close()
	for _, key := range []string{"a", "b", "c"} {
		must(t, client.Incr(t.Context(), key).Err())
	}
	c.Masters[1].Kill()
	awaitPromotion(t, c.Replicas[1])
}

func TestCertificateIsTrustedOnLoopback(t *testing.T) {
	t.Parallel()
	cert := testenv.Certificate(t)
	pair, err := tls.LoadX509KeyPair(cert.CertFile, cert.KeyFile)
	must(t, err)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: cert.ClientConfig().RootCAs, DNSName: "127.0.0.1"})
	must(t, err)
}

func TestServersDieWithAKilledTest(t *testing.T) {
	t.Parallel()
	const childMark = "FREQCAP_TEST_DOOMED_CHILD"
	if os.Getenv(childMark) != "" {
		fmt.Println(testenv.Redis(t).Addr, testenv.OwnPostgres(t).Addr)
		must(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	testenv.Program(t, "redis-server")
	testenv.Program(t, "initdb")
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childMark+"=1")
	out, err := child.Output()
	addrs := strings.Fields(string(out))
	if len(addrs) != 2 {
		t.Fatalf("the child ended with %v, and printed %q", err, out)
	}
	deadline := time.Now().Add(30 * time.Second)
	for _, addr := range addrs {
		for testenv.Listening(addr)() == nil {
			if time.Now().After(deadline) {
				t.Fatalf("%s outlived its test", addr)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}
