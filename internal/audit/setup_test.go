package audit_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/testenv"
	"github.com/freqcap/freqcap/wire"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const day = 24 * time.Hour

var root = &catalog.Caller{Name: "root", Role: catalog.RoleAdmin}

// site is a replica on a clock that the test drives. Nothing runs in its background.
type site struct {
	*server.Server
	t      *testing.T
	config server.Config
	clock  *atomic.Int64
	redis  *testenv.RedisServer // nil when embedded
	db     *sql.DB
}

// each runs a test embedded, and on Postgres and Redis.
func each(t *testing.T, test func(*testing.T, *site)) {
	t.Run("embedded", func(t *testing.T) { test(t, newSite(t, false)) })
	t.Run("shared", func(t *testing.T) { test(t, newSite(t, true)) })
}

func newSite(t *testing.T, shared bool) *site {
	s := &site{t: t, clock: new(atomic.Int64)}
	s.clock.Store(time.Date(2090, 1, 2, 12, 0, 0, 0, time.UTC).UnixMilli())
	s.config = server.Config{Data: t.TempDir(), Deadline: 5 * time.Second, Clock: func() time.Time { return time.UnixMilli(s.clock.Load()) }}
	driver, source := "sqlite", "file:"+filepath.Join(s.config.Data, server.DatabaseFile)+"?_pragma=busy_timeout(5000)"
	if shared {
		s.redis = testenv.Redis(t)
		s.config.Postgres, s.config.Redis = testenv.Postgres(t), s.redis.URL
		driver, source = "pgx", s.config.Postgres
	}
	s = s.replica()
	s.db = must(sql.Open(driver, source))
	t.Cleanup(func() { _ = s.db.Close() })
	return s
}

// replica returns another on the same stores and clock.
func (s *site) replica() *site {
	other := *s
	other.Server = must(server.New(s.config))
	s.t.Cleanup(func() { _ = other.Close(context.Background()) })
	succeeds(s.t, other.Prepare(s.t.Context()))
	return &other
}

func (s *site) pass(d time.Duration) { s.clock.Add(d.Milliseconds()) }

// file makes a policy file of lines that each start with a name, which is also the default action.
func file(policies ...string) []byte {
	text := "policies:\n"
	for _, p := range policies {
		name, fields, _ := strings.Cut(p, " ")
		if !strings.Contains(fields, "action:") {
			fields += ", action: " + name
		}
		text += "- {name: " + name + ", " + fields + "}\n"
	}
	return []byte(text)
}

func (s *site) apply(policies ...string) {
	must(s.Admin.Apply(s.t.Context(), root, file(policies...), false, admin.Options{Force: true}))
}

// times makes n calls now, and returns how many were allowed.
func (s *site) times(n int, r wire.Request) (allowed int) {
	events := make([]request.Event, n)
	for i := range events {
		events[i] = request.Event{At: s.clock.Load(), Request: r}
	}
	for _, answer := range s.Limiter.Batch(s.t.Context(), events) {
		if succeeds(s.t, answer.Err); answer.Decision.Allowed {
			allowed++
		}
	}
	return allowed
}

// call makes a request with attributes given as names and values in turn.
func call(action, subject string, attrs ...string) wire.Request {
	r := wire.Request{Action: action, Subject: subject, Attrs: map[string]any{}}
	for i := 0; i < len(attrs); i += 2 {
		r.Attrs[attrs[i]] = attrs[i+1]
	}
	return r
}

func (s *site) audit(name string) audit.Run {
	run := must(s.Admin.RunAudit(s.t.Context(), root, name))
	for ; run.State == audit.Running; time.Sleep(20 * time.Millisecond) {
		run = must(s.Admin.AuditRun(s.t.Context(), root, name, run.ID))
	}
	if run.State != audit.Done {
		s.t.Fatalf("%s: %+v", name, run)
	}
	return run
}

// found runs an audit, and returns each finding as its kind and what it is about.
func (s *site) found(name string) (all []string) {
	for _, f := range s.audit(name).Findings {
		all = append(all, strings.Join(strings.Fields(f.Kind+" "+f.Policy+" "+f.Subject+" "+f.Action), " "))
	}
	return all
}

func (s *site) count(from string) (n int) {
	succeeds(s.t, s.db.QueryRow("SELECT count(*) FROM "+from).Scan(&n))
	return n
}

func (s *site) override(name, key string, limit policy.Amount) {
	o := admin.Override{Exception: admin.Exception{Target: admin.Target{Policy: name, Key: []string{key}}, For: "2d", Reason: "asked"}}
	o.Limit = &limit
	must(s.Admin.SetOverride(s.t.Context(), root, o))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
