package admin_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
)

func verbs(o admin.Outcome) (all []string) {
	for _, c := range o.Changes {
		all = append(all, fmt.Sprint(c.Verb, " ", c.Name, " ", c.Version))
	}
	return all
}

func TestApply(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		ctx := t.Context()
		r.apply("a", "b by: []", "c")
		next, want := file("a limit: 2", "b by: []", "d"), []string{"update a 2", "unchanged b 1", "create d 1", "delete c 2"}
		equal(t, verbs(must(r.Apply(ctx, ann, next, true, admin.Options{DryRun: true}))), want)
		fails(t, errOf(r.Apply(ctx, ann, file("a limit: 9", "e per: often"), true, none)), fault.Invalid, "line 3")
		equal(t, len(r.history(root, admin.HistoryFilter{})), 3)

		equal(t, verbs(must(r.Apply(ctx, ann, next, true, admin.Options{Reason: "more"}))), want)
		equal(t, r.history(root, admin.HistoryFilter{Author: "ann"}), []string{"ann update policy a", "ann create policy d", "ann delete policy c"})
		entry := must(r.History(ctx, root, admin.HistoryFilter{Name: "a"})).Items[0]
		equal(t, []string{entry.Summary, entry.Reason}, []string{"limit: 1 → 2", "more"})
		if set := r.catalog.Policies(); set.Named("a").Spec.Limit != 2 || set.Named("c") != nil {
			t.Error("the change is not in force")
		}

		other := start(t, r.db)
		again := must(other.Apply(ctx, ann, must(r.Export(ctx, ann)), true, none))
		equal(t, verbs(again), []string{"unchanged a 2", "unchanged b 1", "unchanged d 1"})
	})
}

func TestStampsFollowWhatHappensToUsage(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		r.apply("a", "b")
		if set := r.catalog.Policies(); set.Named("a").Series == set.Named("b").Series {
			t.Fatal("two policies share a series")
		}
		for _, step := range []struct {
			policy string
			usage  policy.Usage
			flips  int
		}{
			{"a limit: 5", policy.Kept, 0},
			{"a per: 2d", policy.Recounted, 0},
			{"a per: 2d, by: [attrs.ip]", policy.Afresh, 0},
			{"a per: 1m, by: [attrs.ip]", policy.Afresh, 2},
		} {
			old := r.catalog.Policies().Named("a")
			change := r.apply(step.policy).Changes[0]
			next := r.catalog.Policies().Named("a")
			equal(t, []any{change.Usage, len(change.Flips), next.Series > old.Series, next.Shape > old.Shape},
				[]any{step.usage, step.flips, step.usage == policy.Afresh, step.usage != policy.Kept})
		}
	})
}

func TestOfEditorsWhoRaceOneWins(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		r.apply("a")
		var won atomic.Int64
		var wg sync.WaitGroup
		for i := range 4 {
			editor := start(t, r.db)
			wg.Go(func() {
				_, err := editor.PutPolicy(t.Context(), ann, spec(fmt.Sprint("a limit: ", i+2)), 1, admin.Options{Reason: "mine"})
				if err == nil {
					won.Add(1)
				} else {
					fails(t, err, fault.Conflict, "version 2, saved by ann at 2030-01-07T12:00:00Z (mine)")
				}
			})
		}
		wg.Wait()
		equal(t, won.Load(), 1)
		fails(t, errOf(r.PutPolicy(t.Context(), ann, spec("a"), 0, none)), fault.Conflict, "replaces=2")
		fails(t, errOf(r.DeletePolicy(t.Context(), ann, "a", 1, none)), fault.Conflict, "version 2")
		fails(t, errOf(r.PutPolicy(t.Context(), ann, spec("b"), 1, none)), fault.NotFound, `"b"`)
	})
}

func TestVersionsGoOnAcrossDeletion(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		ctx := t.Context()
		r.apply("a")
		r.apply("a limit: 2")
		must(r.SetOverride(ctx, root, override(exception("a", "u1"), 9)))
		must(r.DeletePolicy(ctx, ann, "a", 2, none))
		fails(t, errOf(r.Policy(ctx, ann, "a", 0)), fault.NotFound, "deleted by ann")
		fails(t, errOf(r.Restore(ctx, ann, "a", 7, 0, none)), fault.NotFound, "no version 7")
		equal(t, verbs(must(r.Restore(ctx, ann, "a", 1, 0, none))), []string{"create a 4"})
		equal(t, must(r.Policy(ctx, ann, "a", 0)).Spec, spec("a"))
		equal(t, r.catalog.Exceptions("a", policy.KeyOf("u1")).Override.Limit, 9)
		equal(t, must(r.Difference(ctx, ann, "a", 2, 0)).Fields, []policy.FieldChange{{Field: "limit", From: "2", To: "1"}})

		first := must(r.Versions(ctx, ann, "a", admin.Paging{Limit: 3}))
		last := must(r.Versions(ctx, ann, "a", admin.Paging{Limit: 3, Cursor: first.Next}))
		equal(t, []any{first.Items[0].Version, first.Items[1].Deleted, len(last.Items), last.Items[0].Version, last.Next}, []any{4, true, 1, 1, ""})
	})
}

func TestBootstrapAppliesOnceEver(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		var applied atomic.Int64
		var wg sync.WaitGroup
		for range 4 {
			other := start(t, r.db)
			wg.Go(func() {
				if must(other.Bootstrap(t.Context(), file("a"))) {
					applied.Add(1)
				}
			})
		}
		wg.Wait()
		equal(t, applied.Load(), 1)
		must(r.DeletePolicy(t.Context(), ann, "a", 1, none))
		equal(t, must(r.Bootstrap(t.Context(), file("a", "b"))), false)
		equal(t, len(must(r.Policies(t.Context(), ann, "")).Items), 0)
	})
}

func TestManagingBehindPgBouncer(t *testing.T) {
	r := start(t, storetest.Postgres(t, testenv.PgBouncer(t, testenv.Postgres(t))))
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			r.apply(fmt.Sprint("a limit: ", i))
			must(r.SetOverrides(t.Context(), ann, overrides(i*300, i*300+300)))
		})
	}
	wg.Wait()
	equal(t, r.catalog.Policies().Named("a").Version, 8)
	equal(t, r.catalog.Exceptions("a", policy.KeyOf("u002399")).Override.Limit, 2399)
}

func benchmarkEach(b *testing.B, run func(*testing.B, *replica)) {
	b.Run("sqlite", func(b *testing.B) { run(b, start(b, storetest.SQLite(b))) })
	b.Run("postgres", func(b *testing.B) { run(b, start(b, storetest.Postgres(b, testenv.Postgres(b)))) })
}

func BenchmarkApply5000Policies(b *testing.B) {
	benchmarkEach(b, func(b *testing.B, r *replica) {
		policies := make([]string, 5000)
		for limit := 1; b.Loop(); limit++ {
			for i := range policies {
				policies[i] = fmt.Sprintf(`p%d limit: %d, when: "attrs.plan == 'p%[1]d'"`, i, limit)
			}
			r.apply(policies...)
		}
	})
}
