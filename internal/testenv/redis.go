package testenv

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/redis/go-redis/v9"
)

// RedisServer is a Redis that belongs to one test.
type RedisServer struct {
	*Process
	URL  string // redis://Addr
	Addr string // host:port
	Dir  string // where snapshots go; it is kept across Kill and Start

	t      TB
	args   []string
	client *redis.Client
}

// Redis starts an empty server that saves nothing unless asked to. The args go
// to redis-server, as in "--maxmemory", "2mb". FREQCAP_TEST_REDIS_SERVER may
// name another binary, such as valkey-server.
func Redis(t TB, args ...string) *RedisServer {
	t.Helper()
	s := newRedis(t)
	s.launch(slices.Concat(s.listenArgs(), []string{"--save", "", "--repl-diskless-sync-delay", "0"}, args))
	return s
}

func newRedis(t TB) *RedisServer {
	t.Helper()
	addr := FreeAddr(t)
	return &RedisServer{URL: "redis://" + addr, Addr: addr, Dir: TempDir(t), t: t}
}

func (s *RedisServer) listenArgs() []string {
	return []string{"--bind", "127.0.0.1", "--port", portOf(s.Addr), "--dir", s.Dir}
}

func (s *RedisServer) launch(args []string) {
	s.t.Helper()
	s.args = args
	s.client = redis.NewClient(&redis.Options{Addr: s.Addr})
	s.t.Cleanup(func() {
		_ = s.client.Close()
		s.Kill()
	})
	s.Start()
}

// Kill ends the server as a crash would, and waits for it. It may be repeated.
func (s *RedisServer) Kill() {
	if s.Process != nil {
		s.Process.Kill()
	}
}

// Start starts the server again after Kill, on the same port, and returns once
// it has loaded whatever snapshot is in Dir.
func (s *RedisServer) Start() {
	s.t.Helper()
	program := Program(s.t, cmp.Or(os.Getenv("FREQCAP_TEST_REDIS_SERVER"), "redis-server"))
	s.Process = start(s.t, exec.Command(program, s.args...), s.Dir, syscall.SIGKILL)
	s.Await(s.t, Listening(s.Addr))
	s.Await(s.t, func() error {
		if err := s.client.Ping(context.Background()).Err(); !redis.IsAuthError(err) {
			return err
		}
		return nil
	})
}

// Client returns a client without credentials, which the cleanup closes.
func (s *RedisServer) Client() *redis.Client { return s.client }

// Pause hangs the server: connections stay open, and nothing is answered.
func (s *RedisServer) Pause() { s.Signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (s *RedisServer) Resume() { s.Signal(syscall.SIGCONT) }
