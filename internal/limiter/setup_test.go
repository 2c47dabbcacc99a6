package limiter_test

import (
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/testenv"
	"github.com/freqcap/freqcap/wire"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var root = &catalog.Caller{Name: "root", Role: catalog.RoleAdmin}

// start is a Monday far enough ahead that Redis, on the real clock, expires nothing.
var start = time.Date(2120, 1, 1, 0, 0, 0, 0, time.UTC)

// world is a database, a keyspace and a clock that replicas share.
type world struct {
	t       *testing.T
	store   *store.Store
	runner  counter.Runner
	elapsed atomic.Int64
	// calls counts those that reached the keyspace.
	calls atomic.Int64
}

// onBoth runs a test embedded, and on Redis with Postgres.
func onBoth(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) { test(t, embedded(t)) })
	t.Run("shared", func(t *testing.T) { test(t, shared(t, testenv.Redis(t).URL)) })
}

func shared(t *testing.T, redisURL string) *world {
	t.Helper()
	runner, err := counter.NewRedis(counter.RedisConfig{URL: redisURL, Timeout: 10 * time.Second})
	must(t, err)
	t.Cleanup(func() { must(t, runner.Close()) })
	s, err := store.OpenPostgres(testenv.Postgres(t))
	must(t, err)
	return newWorld(t, s, runner)
}

func embedded(t *testing.T) *world {
	t.Helper()
	s, err := store.OpenSQLite(filepath.Join(t.TempDir(), "freqcap.db"))
	must(t, err)
	return newWorld(t, s, counter.NewMemory())
}

func newWorld(t *testing.T, s *store.Store, runner counter.Runner) *world {
	t.Helper()
	t.Cleanup(func() { must(t, s.Close()) })
	must(t, s.Migrate(t.Context()))
	return &world{t: t, store: s, runner: runner}
}

func (w *world) Run(calls []*counter.Call) {
	w.calls.Add(int64(len(calls)))
	w.runner.Run(calls)
}

func (w *world) now() time.Time        { return start.Add(time.Duration(w.elapsed.Load())) }
func (w *world) at(when time.Duration) { w.elapsed.Store(int64(when)) }

// replica learns of another's changes only when its catalog is refreshed.
type replica struct {
	*world
	*limiter.Limiter
	catalog *catalog.Catalog
	admin   *admin.Admin
}

func (w *world) replica() *replica {
	r := &replica{world: w, catalog: catalog.New(w.store)}
	must(w.t, r.catalog.Refresh(w.t.Context()))
	books := ledger.New(w.store, w.runner, slog.New(slog.DiscardHandler))
	w.t.Cleanup(func() { must(w.t, books.Close(w.t.Context())) })
	r.Limiter = limiter.New(limiter.Config{Catalog: r.catalog, Runner: w, Ledger: books, Clock: w.now, Deadline: 30 * time.Second, Floods: true})
	r.admin = admin.New(admin.Config{Store: w.store, Catalog: r.catalog, Limiter: r.Limiter, Clock: w.now})
	return r
}

// apply makes these the only policies. Each is the inside of a YAML flow mapping.
func (r *replica) apply(policies ...string) *replica {
	r.t.Helper()
	file := "policies:\n"
	for _, p := range policies {
		file += "  - {" + p + "}\n"
	}
	_, err := r.admin.Apply(r.t.Context(), root, []byte(file), true, admin.Options{})
	must(r.t, err)
	return r
}

// ask sends a request, by default a consume of the action a by the subject u.
func (r *replica) ask(request wire.Request) wire.Decision {
	r.t.Helper()
	if request.Action == "" {
		request.Action = "a"
	}
	if request.Subject == "" {
		request.Subject = "u"
	}
	d, err := r.Decide(r.t.Context(), &request)
	must(r.t, err)
	return d
}

// admits fails unless exactly this many of some consumes are allowed.
func (r *replica) admits(want, of int) {
	r.t.Helper()
	got := 0
	for range of {
		if r.ask(wire.Request{}).Allowed {
			got++
		}
	}
	if got != want {
		r.t.Fatalf("at %v, %d of %d consumes were allowed, want %d", time.Duration(r.elapsed.Load()), got, of, want)
	}
}

// retries fails unless a consume is refused with this wait.
func (r *replica) retries(want time.Duration) {
	r.t.Helper()
	if d := r.ask(wire.Request{}); d.Allowed || d.RetryAfterMS != want.Milliseconds() {
		r.t.Fatalf("got allowed %v with a retry after %d ms, want a refusal for %v", d.Allowed, d.RetryAfterMS, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
