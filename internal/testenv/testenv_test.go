package testenv_test

import (
	"context"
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
