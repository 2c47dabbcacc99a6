package testenv_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"github.com/freqcap/freqcap/internal/testenv"
)

// canWrite reports whether a new session can insert a row within half a second.
func canWrite(t *testing.T, url string) bool {
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return false
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "INSERT INTO kept VALUES (1)")
	return err == nil
}

func TestPostgresFaultsStopWritesUntilTheyAreMended(t *testing.T) {
	t.Parallel()
	s := testenv.OwnPostgres(t, "max_connections=10")
	must(t, run(t, s.URL, "CREATE TABLE kept (n int)"))
	for name, inject := range map[string]func() func(){
		"read-only":                  s.MakeReadOnly,
		"a standby":                  s.RestartAsStandby,
		"a lost synchronous standby": s.LoseSynchronousStandby,
		"a share lock":               func() func() { return s.ShareLock("kept") },
		"no free connection":         func() func() { return s.UseUpConnections(0) },
	} {
		mend := inject()
		if canWrite(t, s.URL) {
			t.Errorf("%s: a write succeeded", name)
		}
		mend()
		s.Await(t, func() error { return run(t, s.URL, "INSERT INTO kept VALUES (1)") })
	}
}

func TestAStandbyHasTheDataAndCannotBeWritten(t *testing.T) {
	t.Parallel()
	s := testenv.OwnPostgres(t)
	must(t, run(t, s.URL, "CREATE TABLE kept (n int)"))
	standby := s.Standby()
	must(t, run(t, standby.URL, "SELECT n FROM kept"))
	if canWrite(t, standby.URL) {
		t.Error("a write succeeded")
	}
}

func TestAProxyPointsOnlyNewConnectionsElsewhere(t *testing.T) {
	t.Parallel()
	first, second := testenv.Redis(t), testenv.Redis(t)
	proxy := testenv.NewProxy(t, first.URL)
	connect := func() *redis.Client {
		options, err := redis.ParseURL(proxy.URL)
		must(t, err)
		options.MaxRetries = -1
		client := redis.NewClient(options)
		t.Cleanup(func() { _ = client.Close() })
		return client
	}
	early := connect()
	must(t, early.Incr(t.Context(), "k").Err())

	first.Follow(second)
	proxy.PointAt(second.Addr)
	must(t, connect().Incr(t.Context(), "k").Err())
	err := early.Incr(t.Context(), "k").Err()
	if !redis.IsReadOnlyError(err) {
		t.Errorf("want the open connection to stay on the replica, got %v", err)
	}
	first.Promote()
	must(t, first.Client().Incr(t.Context(), "k").Err())
}

func TestAFileLimitStopsAWrite(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "file")
	write := exec.Command("dd", "if=/dev/zero", "of="+path, "bs=1024", "count=8")
	write.Dir = t.TempDir() // for a core dump, if the system makes one
	if testenv.WithFileLimit(write, 4096).Run() == nil {
		t.Error("the write succeeded")
	}
	file, err := os.Stat(path)
	must(t, err)
	if file.Size() != 4096 {
		t.Errorf("the file has %d bytes, want 4096", file.Size())
	}
}
