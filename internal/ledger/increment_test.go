package ledger_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
)

// The same entries go to two databases. One runs them all through the Lua, and the other tries Increment first.
func TestTheQuickWayDecidesAndStoresAsTheLuaDoes(t *testing.T) {
	quick := newRig(t, storetest.Postgres(t, testenv.Postgres(t)))
	plain := newRig(t, storetest.SQLite(t))
	var d dealer
	incremented := 0
	rapid.Check(t, func(t *rapid.T) {
		d.begin(t)
		for range rapid.IntRange(1, 6).Draw(t, "transactions") {
			entries := d.deal(t)
			twins := copiesOf(entries)
			plain.run(t, twins...)
			incremented += quick.incrementOrRun(t, entries)
			for i, e := range entries {
				same(t, twins[i].Call.Items[0].Outcome, e.Call.Items[0].Outcome)
			}
		}
		for _, key := range d.keys {
			id := store.CounterID{Series: d.policy.Series, Key: key}
			same(t, plain.row(t, id), quick.row(t, id))
			same(t, plain.charges(t, id), quick.charges(t, id))
		}
	})
	if incremented < 100 {
		t.Errorf("only %d entries took the quick way", incremented)
	}
}

func same[T any](t *rapid.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("the quick way differs (-Lua +SQL):\n%s", diff)
	}
}

// dealer draws entries on two counters that no earlier case has used.
type dealer struct {
	policy      *policy.Policy
	keys        []policy.Key
	lastID, now int64
}

func (d *dealer) begin(t *rapid.T) {
	algorithm := rapid.SampledFrom([]policy.Algorithm{policy.Fixed, policy.Calendar}).Draw(t, "algorithm")
	d.policy, d.now = compile(t, algorithm, 6, "hour", 1), noon
	d.keys = []policy.Key{policy.KeyOf(fmt.Sprint("u", d.lastID)), policy.KeyOf(fmt.Sprint("v", d.lastID))}
}

// deal draws the entries of one transaction. Their times may go back a little, as those of racing calls do.
func (d *dealer) deal(t *rapid.T) (entries []*ledger.Entry) {
	steps := []int64{0, 0, 1, -1, minute, hour - 1, hour, 1, 0}
	for range rapid.IntRange(1, 4).Draw(t, "entries") {
		d.lastID += 2
		d.now += rapid.SampledFrom(steps).Draw(t, "step")
		e := consume(d.policy, d.lastID, d.now, rapid.Int64Range(1, 3).Draw(t, "amount"))
		it := &e.Call.Items[0]
		it.Key = rapid.SampledFrom(d.keys).Draw(t, "key")
		it.Limit = rapid.SampledFrom([]policy.Amount{6, 6, 6, 2, 0, policy.Unlimited}).Draw(t, "limit")
		it.Verb = rapid.SampledFrom([]counter.Verb{counter.Take, counter.Take, counter.Force}).Draw(t, "verb")
		it.Partial = it.Verb == counter.Take && rapid.IntRange(0, 5).Draw(t, "partial") == 5
		entries = append(entries, e)
	}
	return entries
}

func copiesOf(entries []*ledger.Entry) (copies []*ledger.Entry) {
	for _, e := range entries {
		twin := *e
		twin.Call.Items = slices.Clone(e.Call.Items)
		copies = append(copies, &twin)
	}
	return copies
}

// incrementOrRun returns how many of the entries Increment took.
func (r rig) incrementOrRun(t failer, entries []*ledger.Entry) int {
	committed, err := r.Increment(background, entries)
	must(t, err)
	var rest []*ledger.Entry
	for i, e := range entries {
		if !committed[i] {
			rest = append(rest, e)
		}
	}
	if len(rest) > 0 {
		r.run(t, rest...)
	}
	return len(entries) - len(rest)
}

func (r rig) charges(t failer, id store.CounterID) []store.Charge {
	books, _, err := r.store.OpenBooks(background, store.Opening{})
	must(t, err)
	defer books.Close(background)
	charges, err := books.History(background, id, 0, 1000)
	must(t, err)
	return charges
}
