package ledger_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// Times are in milliseconds. Noon is that of 1 January 2030, in UTC.
const (
	minute = 60_000
	hour   = 60 * minute
	noon   = 1_893_499_200_000
)

var background = context.Background()

// failer is a test, or one case of a property.
type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a ledger on a real database.
type rig struct {
	*ledger.Ledger
	store *store.Store
}

func newRig(t *testing.T, db storetest.Database) rig {
	s := db.Migrated()
	l := ledger.New(s, slog.New(slog.DiscardHandler))
	t.Cleanup(l.Close)
	return rig{Ledger: l, store: s}
}

// onBoth runs a test on SQLite and on Postgres.
func onBoth(t *testing.T, test func(*testing.T, rig)) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) { test(t, newRig(t, db)) })
}

// compile returns a durable policy of series 1, in a shape.
func compile(t failer, algorithm policy.Algorithm, limit policy.Amount, per string, shape int64) *policy.Policy {
	t.Helper()
	spec := policy.Spec{Name: "p", Action: []string{"a"}, Algorithm: algorithm, Limit: limit, Per: per, Durable: new(true)}
	p, err := policy.Compile(spec, policy.Stamp{Version: 1, Series: 1, Shape: shape})
	must(t, err)
	return p
}

// consume returns the entry that takes an amount from the counter of the subject u.
func consume(p *policy.Policy, id, at, amount int64) *ledger.Entry {
	it := counter.Item{Policy: p, Key: policy.KeyOf("u"), Limit: p.Spec.Limit, Amount: amount, WindowEnd: p.WindowEnd(at)}
	return &ledger.Entry{ID: id, Call: counter.Call{Now: at, Items: []counter.Item{it}}}
}

// run commits entries in one transaction.
func (r rig) run(t failer, entries ...*ledger.Entry) {
	t.Helper()
	tx, err := r.Begin(background, entries, true)
	must(t, err)
	defer tx.Close(background)
	for _, e := range entries {
		tx.Run(e)
		must(t, e.Call.Err)
	}
	must(t, tx.Commit(background))
}

// used returns the usage of the subject u.
func (r rig) used(t failer, p *policy.Policy, at int64) int64 {
	t.Helper()
	look := consume(p, 0, at, 0)
	look.Call.Dry, look.Call.Items[0].Verb = true, counter.Look
	r.run(t, look)
	return look.Call.Items[0].Outcome.Used
}

func (r rig) row(t failer, id store.CounterID) store.Counter {
	t.Helper()
	books, opened, err := r.store.OpenBooks(background, store.Opening{Rows: []store.CounterID{id}})
	must(t, err)
	books.Close(background)
	if len(opened.Rows) == 0 {
		return store.Counter{}
	}
	return opened.Rows[0]
}
