package admin_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/durable"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/record"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	root = &catalog.Caller{Name: "root", Role: catalog.RoleAdmin}
	ann  = &catalog.Caller{Name: "ann", Role: catalog.RoleEditor}
	none = admin.Options{}
)

// replica is an Admin with all that it works on, and a clock that the test drives.
type replica struct {
	*admin.Admin
	t       testing.TB
	db      storetest.Database
	store   *store.Store
	catalog *catalog.Catalog
	limiter *limiter.Limiter
	now     time.Time
}

func start(t testing.TB, db storetest.Database) *replica {
	r := &replica{t: t, db: db, store: db.Migrated(), now: time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)}
	r.catalog = catalog.New(r.store)
	clock, runner := func() time.Time { return r.now }, counter.NewMemory()
	stores := durable.New(durable.Config{Catalog: r.catalog, Redis: runner, Database: r.store, Embedded: true, Clock: clock, Deadline: time.Minute})
	t.Cleanup(func() { succeeds(t, stores.Close(context.Background())) })
	r.limiter = limiter.New(limiter.Config{Catalog: r.catalog, Counts: stores, Clock: clock, Deadline: time.Minute})
	auditor := audit.New(audit.Config{Store: r.store, Catalog: r.catalog, Limiter: r.limiter, Stores: stores,
		Recorder: record.NewRecorder(r.store), Keyspace: runner})
	t.Cleanup(auditor.Close)
	r.Admin = admin.New(admin.Config{Auditor: auditor, Store: r.store, Catalog: r.catalog, Limiter: r.limiter, Clock: clock})
	return r
}

func each(t *testing.T, test func(*testing.T, *replica)) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) { test(t, start(t, db)) })
}

// file returns a policy file. Each of policies is a name, which is also the action, and then any more fields.
func file(policies ...string) []byte {
	var text strings.Builder
	for _, p := range policies {
		name, more, _ := strings.Cut(p, " ")
		for field, value := range map[string]string{"action": name, "limit": "1", "per": "1d", "algorithm": "fixed"} {
			if !strings.Contains(more, field+":") {
				more = field + ": " + value + ", " + more
			}
		}
		fmt.Fprintf(&text, "\n  {name: %s, %s},", name, more)
	}
	return []byte("policies: [" + text.String() + "]")
}

func spec(p string) policy.Spec { return must(policy.ParseFile(file(p)))[0] }

func (r *replica) apply(policies ...string) admin.Outcome {
	return must(r.Apply(r.t.Context(), root, file(policies...), false, none))
}

func target(name string, key ...string) admin.Target { return admin.Target{Policy: name, Key: key} }

func exception(name string, key ...string) admin.Exception {
	return admin.Exception{Target: target(name, key...), Reason: "asked"}
}

func override(x admin.Exception, limit policy.Amount) admin.Override {
	return admin.Override{Exception: x, Limit: &limit}
}

// history returns what the caller sees, oldest first.
func (r *replica) history(caller *catalog.Caller, f admin.HistoryFilter) (lines []string) {
	for _, e := range must(r.History(r.t.Context(), caller, f)).Items {
		lines = append([]string{strings.Join([]string{e.Author, e.Verb, e.Kind, e.Name}, " ")}, lines...)
	}
	return lines
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, kind fault.Kind, text string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (%d); want %d with %q", err, fault.KindOf(err), kind, text)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
