// Package stored opens the data of each stored format so far, and checks that its caps still hold.
// A folder under testdata is never written again once its version has been released.
package stored

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// written is when the data was made: so far ahead that Redis expires none of it on loading.
var written = time.Date(2150, time.January, 5, 12, 0, 0, 0, time.UTC)

const (
	adminKey     = "the-admin-key-of-the-fixtures"
	postgresFile = "postgres.sql"
	redisFile    = "dump.rdb"
)

// kinds are the policies in the data. Each is there twice, as durable-NAME and as redis-NAME.
// The subject "full" made two calls, a minute apart, and has to wait so long from the first.
var kinds = []struct {
	name, fields string
	wait         time.Duration
}{
	{"fixed", "limit: 2, algorithm: fixed", 24 * time.Hour},
	{"calendar", "limit: 2, algorithm: calendar", 12 * time.Hour},
	{"sliding", "limit: 2, algorithm: sliding", 24 * time.Hour},
	{"slices", "limit: 2, algorithm: sliding, slices: 4", 30 * time.Hour},
	{"distinct", "limit: 2, algorithm: sliding, distinct: attrs.call", 24 * time.Hour},
	{"token", "limit: 2, algorithm: token_bucket", 12 * time.Hour},
	{"warmup", "limit: 24, algorithm: token_bucket, warmup: 4h", 4 * time.Hour},
	{"leaky", "limit: 2, algorithm: leaky_bucket, queue: 1", 24 * time.Hour},
	{"concurrency", "limit: 2, algorithm: concurrency", 24 * time.Hour},
}

func TestEarlierDataOpensAndItsCapsHold(t *testing.T) {
	folders, _ := filepath.Glob("testdata/*")
	if len(folders) == 0 {
		t.Fatal("there is no data")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder)+" on SQLite", func(t *testing.T) {
			data := t.TempDir()
			copyFile(t, server.DatabaseFile, folder, data)
			start(t, server.Config{Data: data}).check("durable")
		})
		t.Run(filepath.Base(folder)+" on Postgres and an empty Redis", func(t *testing.T) {
			start(t, server.Config{Postgres: restore(t, folder), Redis: testenv.Redis(t).URL}).check("durable")
		})
		t.Run(filepath.Base(folder)+" on Postgres and its Redis", func(t *testing.T) {
			redis := testenv.Redis(t)
			redis.Kill()
			copyFile(t, redisFile, folder, redis.Dir)
			redis.Start()
			start(t, server.Config{Postgres: restore(t, folder), Redis: redis.URL}).check("durable", "redis")
		})
	}
}

func (s *service) check(homes ...string) {
	s.set(time.Hour)
	s.expect("GET /v1/history?kind=override", "", `"reason":"a partner"`)
	s.expect("GET /v1/policies/durable-fixed/versions", "", `"version":1`)
	s.expect("GET /v1/reports/top-refused?policy=durable-fixed", "", `"full"`)
	s.expect("GET /v1/subjects/full?policy=durable-fixed", "", `"refused"`)
	s.decide("consume", "ladder", "striker", "", `"reason":"banned"`)
	for _, home := range homes {
		fixed := home + "-fixed"
		s.set(time.Hour)
		s.decide("consume", fixed, "spammer", "", `"reason":"banned"`)
		s.decide("peek", fixed, "partner", "", `"remaining":49`)
		s.decide("consume", fixed, "repeater", "first", `"remaining":1`)
		s.decide("refund", fixed, "repeater", "first", `"remaining":2`)
		for _, kind := range kinds {
			action := home + "-" + kind.name
			s.set(time.Hour)
			s.decide("consume", action, "full", "late", fmt.Sprintf(`"retry_after_ms":%d,`, (kind.wait-time.Hour).Milliseconds()))
			s.set(kind.wait)
			s.decide("consume", action, "full", "later", `"allowed":true`)
		}
	}
}

// service is freqcap on a driven clock.
type service struct {
	*server.Server
	t       *testing.T
	elapsed atomic.Int64
	closed  bool
}

func start(t *testing.T, config server.Config) *service {
	s := &service{t: t}
	if config.Data == "" {
		config.Data = t.TempDir()
	}
	config.RedisPrefix, config.Deadline = "fc:", server.MaxDeadline
	config.Clock = func() time.Time { return written.Add(time.Duration(s.elapsed.Load())) }
	var err error
	s.Server, err = server.New(config)
	succeeds(t, err)
	t.Cleanup(s.stop)
	succeeds(t, s.Start(t.Context()))
	return s
}

func (s *service) stop() {
	if !s.closed {
		s.closed = true
		succeeds(s.t, s.Close(context.Background()))
	}
}

func (s *service) set(elapsed time.Duration) { s.elapsed.Store(int64(elapsed)) }

// expect makes a call such as "GET /v1/keys", whose answer must hold a text.
func (s *service) expect(call, body, want string) {
	s.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	r, w := httptest.NewRequestWithContext(s.t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+adminKey)
	if s.Handler.ServeHTTP(w, r); w.Code != http.StatusOK || !strings.Contains(w.Body.String(), want) {
		s.t.Errorf("%s %s: want %s, got %d %s", call, body, want, w.Code, w.Body)
	}
}

func (s *service) decide(op, action, subject, id, want string) {
	s.t.Helper()
	s.expect("POST /v1/"+op, fmt.Sprintf(`{"action": %q, "subject": %q, "id": %q, "attrs": {"call": %[3]q}}`, action, subject, id), want)
}

// restore returns the URL of a new database that holds a folder's dump.
func restore(t *testing.T, folder string) string {
	dump, err := os.ReadFile(filepath.Join(folder, postgresFile))
	succeeds(t, err)
	url := testenv.Postgres(t)
	conn, err := pgx.Connect(t.Context(), url)
	succeeds(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), string(dump))
	succeeds(t, err)
	return url
}

func copyFile(t *testing.T, name, from, to string) {
	data, err := os.ReadFile(filepath.Join(from, name))
	succeeds(t, err)
	succeeds(t, os.WriteFile(filepath.Join(to, name), data, 0o600))
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
