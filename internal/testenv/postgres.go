package testenv

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// Postgres returns the URL of a fresh, empty database, on a server that all
// the tests of this binary share.
func Postgres(t TB) string {
	t.Helper()
	return sharedPostgres(t).Database(t)
}

func sharedPostgres(t TB) *PostgresServer {
	t.Helper()
	lasting.Lock()
	defer lasting.Unlock()
	if lasting.postgres == nil {
		lasting.postgres = OwnPostgres(untilExit{t}, "full_page_writes=off")
	}
	return lasting.postgres
}

// PostgresServer is a Postgres that belongs to one test.
type PostgresServer struct {
	*Process
	URL  string // of an empty database, as the superuser
	Addr string // host:port

	t        TB
	dir      string
	bin      string
	settings []string
}

// OwnPostgres starts a server that the test may stop. It runs with fsync off;
// settings, as in "fsync=on", take precedence.
func OwnPostgres(t TB, settings ...string) *PostgresServer {
	t.Helper()
	s := newPostgres(t, append([]string{"fsync=off", "max_connections=300"}, settings...))
	s.runTool("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	s.Start()
	return s
}

// Standby starts a second server that follows this one, with the same settings. It can only be read.
func (s *PostgresServer) Standby() *PostgresServer {
	s.t.Helper()
	standby := newPostgres(s.t, s.settings)
	standby.runTool("pg_basebackup", "-D", "data", "-d", s.URL,
		"--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	standby.Start()
	return standby
}

// newPostgres returns a server that has an address and a folder, but no data yet.
func newPostgres(t TB, settings []string) *PostgresServer {
	t.Helper()
	initdb, err := filepath.EvalSymlinks(Program(t, "initdb"))
	check(t, err)
	s := &PostgresServer{Addr: FreeAddr(t), t: t, dir: TempDir(t), bin: filepath.Dir(initdb), settings: settings}
	s.URL = s.urlOf("postgres")
	t.Cleanup(s.Kill)
	return s
}

// runTool runs one of the programs that come with Postgres, in the server's folder.
func (s *PostgresServer) runTool(name string, args ...string) {
	s.t.Helper()
	out, err := unprivileged(s.t, s.dir, filepath.Join(s.bin, name), args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", name, err, out)
	}
}

// Kill is an immediate shutdown, after which Start runs crash recovery. It may be repeated.
func (s *PostgresServer) Kill() {
	if s.Process != nil {
		s.Process.Kill()
	}
}

// Start starts the server again after Kill or Stop, with the same port and data.
func (s *PostgresServer) Start() {
	s.t.Helper()
	args := []string{"-D", "data", "-h", "127.0.0.1", "-p", portOf(s.Addr), "-k", ""}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	cmd := unprivileged(s.t, s.dir, filepath.Join(s.bin, "postgres"), args...)
	s.Process = start(s.t, cmd, s.dir, syscall.SIGQUIT)
	s.Await(s.t, func() error { return execSQL(s.URL, "SELECT 1") })
}

// Stop shuts the server down cleanly, ending its connections.
func (s *PostgresServer) Stop() {
	s.Signal(syscall.SIGINT)
	s.Wait()
}

// Database returns the URL of a new, empty database, which t's cleanup drops.
func (s *PostgresServer) Database(t TB) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	check(t, execSQL(s.URL, "CREATE DATABASE "+name))
	t.Cleanup(func() { _ = execSQL(s.URL, "DROP DATABASE "+name+" WITH (FORCE)") })
	return s.urlOf(name)
}

func (s *PostgresServer) urlOf(database string) string {
	return "postgres://postgres@" + s.Addr + "/" + database + "?sslmode=disable"
}

func execSQL(url, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
