package limiter_test

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/durable"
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
	runner  durable.Redis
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

func newWorld(t *testing.T, s *store.Store, runner durable.Redis) *world {
	t.Helper()
	t.Cleanup(func() { must(t, s.Close()) })
	must(t, s.Migrate(t.Context()))
	return &world{t: t, store: s, runner: runner}
}

// watched is a keyspace that counts the calls that reach it, other than steps on pending lists.
type watched struct {
	durable.Redis
	calls *atomic.Int64
}

func (w watched) Run(ctx context.Context, calls []*counter.Call) {
	for _, call := range calls {
		if call.Step() == "" {
			w.calls.Add(1)
		}
	}
	w.Redis.Run(ctx, calls)
}

func (w *world) now() time.Time        { return start.Add(time.Duration(w.elapsed.Load())) }
func (w *world) at(when time.Duration) { w.elapsed.Store(int64(when)) }

// replica learns of another's changes only when its catalog is refreshed.
type replica struct {
	*world
	*limiter.Limiter
	catalog *catalog.Catalog
	admin   *admin.Admin
	stores  *durable.Stores
}

func (w *world) replica() *replica {
	r := &replica{world: w, catalog: catalog.New(w.store)}
	must(w.t, r.catalog.Refresh(w.t.Context()))
	const deadline = 30 * time.Second
	r.stores = durable.New(durable.Config{
		Catalog: r.catalog, Redis: watched{w.runner, &w.calls}, Database: w.store, Clock: w.now, Deadline: deadline,
	})
	w.t.Cleanup(func() { must(w.t, r.stores.Close(context.Background())) })
	r.Limiter = limiter.New(limiter.Config{Catalog: r.catalog, Counts: r.stores, Clock: w.now, Deadline: deadline, Floods: true})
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
