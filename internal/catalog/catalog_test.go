package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	minute int64 = 60_000
	start  int64 = 1_800_000_000_000
)

var u1 = policy.KeyOf("u1")

func spec(name string) policy.Spec {
	return policy.Spec{Name: name, Action: []string{name}, Limit: 1, Per: "1h", Algorithm: policy.Fixed,
		Ban: &policy.BanSpec{After: 3, For: []string{"10m", "1h"}}}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, s *store.Store, version int, deleted bool, spec policy.Spec) {
	t.Helper()
	check(t, s.Edit(t.Context(), func(e *store.Edit) error {
		stamp := policy.NextStamp(nil, policy.Afresh, version, e.Next())
		return e.AddVersions(t.Context(), []store.PolicyVersion{{Spec: spec, Stamp: stamp, Deleted: deleted}})
	}))
}

func override(key policy.Key, until int64) store.Exception {
	return store.Exception{ExceptionID: store.ExceptionID{Policy: "a", Key: key, Kind: store.Override}, Span: policy.Span{Until: until}, Limit: 5}
}

func put(t *testing.T, s *store.Store, x store.Exception) {
	t.Helper()
	check(t, s.Edit(t.Context(), func(e *store.Edit) error {
		_, err := e.PutExceptions(t.Context(), x)
		return err
	}))
}

func TestRefreshReadsOnlyWhatChanged(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		s, c := db.Migrated(), New(db.Open())
		save(t, s, 1, false, spec("a"))
		save(t, s, 1, false, spec("b"))
		put(t, s, override("", policy.Forever))
		put(t, s, override(u1, policy.Forever))
		check(t, c.Refresh(t.Context()))
		a, shared, generation := c.Policies().Named("a"), c.Exceptions("a", "").Override, c.Generation()
		if check(t, c.Refresh(t.Context())); a == nil || shared == nil || c.Generation() != generation {
			t.Fatalf("policy %v, override %v, generation %d after %d", a, shared, c.Generation(), generation)
		}

		save(t, s, 2, true, spec("b"))
		removed := override(u1, policy.Forever)
		removed.Removed = true
		put(t, s, removed)
		check(t, c.Refresh(t.Context()))
		if c.Policies().Named("b") != nil || c.Exceptions("a", u1).Override != nil || c.Generation() == generation {
			t.Error("the removals were not seen")
		}
		if c.Policies().Named("a") != a || c.Exceptions("a", "").Override != shared {
			t.Error("what had not changed was loaded again")
		}
	})
}

func TestADatabaseThatWentBackIsReadWhole(t *testing.T) {
	backup, live := storetest.SQLite(t).Migrated(), storetest.SQLite(t).Migrated()
	save(t, backup, 1, false, spec("a"))
	for version := range 3 {
		save(t, live, version+1, false, spec("b"))
	}
	put(t, live, override(u1, policy.Forever))
	c := New(live)
	check(t, c.Refresh(t.Context()))
	c.store = backup
	check(t, c.Refresh(t.Context()))
	if all := c.Policies().All(); len(all) != 1 || all[0].Name != "a" || c.Exceptions("a", u1).Override != nil {
		t.Fatalf("got %v and %v", all, c.Exceptions("a", u1))
	}
}

func TestAPolicyThatCannotBeCompiledHoldsNothingElseBack(t *testing.T) {
	s := storetest.SQLite(t).Migrated()
	c, unknown := New(s), spec("a")
	save(t, s, 1, false, spec("a"))
	check(t, c.Refresh(t.Context()))
	unknown.Algorithm = "from_a_newer_release"
	save(t, s, 2, false, unknown)
	save(t, s, 1, false, spec("b"))
	for range 2 {
		if err := c.Refresh(t.Context()); err == nil || c.Policies().Named("a").Version != 1 || c.Policies().Named("b") == nil {
			t.Fatalf("got %v and %v", err, c.Policies().All())
		}
	}
	save(t, s, 3, false, spec("a"))
	check(t, c.Refresh(t.Context()))
}

func TestRunFollowsTheStore(t *testing.T) {
	s := storetest.SQLite(t).Migrated()
	c := New(s)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var wg sync.WaitGroup
	wg.Go(func() { c.Run(ctx, slog.New(slog.DiscardHandler)) })
	defer wg.Wait()
	defer stop()
	save(t, s, 1, false, spec("a"))
	for c.Policies().Named("a") == nil {
		check(t, ctx.Err())
		time.Sleep(10 * time.Millisecond)
	}
}

func TestReplicasThatRaceStartOneBan(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		save(t, db.Migrated(), 1, false, spec("a"))
		var bans [4]policy.Ban
		var wg sync.WaitGroup
		for i := range bans {
			c := New(db.Open())
			check(t, c.Refresh(t.Context()))
			wg.Go(func() {
				var err error
				bans[i], err = c.StartBan(t.Context(), c.Policies().Named("a"), u1, start+int64(i))
				if seen := c.Exceptions("a", u1).LadderBan; err != nil || seen == nil || *seen != bans[i] {
					t.Errorf("started %v, %v; in force is %v", bans[i], err, seen)
				}
			})
		}
		wg.Wait()
		if bans != [4]policy.Ban{bans[0], bans[0], bans[0], bans[0]} || bans[0].Step != 0 {
			t.Fatalf("got %v", bans)
		}
	})
}

func TestTheLadderClimbsAndStartsAgain(t *testing.T) {
	climb := func(t *testing.T, c *Catalog) {
		shadowSpec := spec("a")
		shadowSpec.Mode = policy.Shadow
		shadow, err := policy.Compile(shadowSpec, policy.Stamp{})
		check(t, err)
		enforced := c.Policies().Named("a")
		for _, step := range []struct {
			p         *policy.Policy
			at, until int64
		}{
			{shadow, 0, 10},
			{enforced, 1, 11}, // the shadow ban has lapsed
			{enforced, 10, 11},
			{enforced, 11, 71},
			{enforced, 5000, 5060},
			{enforced, 5060 + policy.LadderMemory/minute, 5070 + policy.LadderMemory/minute},
		} {
			ban, err := c.StartBan(t.Context(), step.p, u1, start+step.at*minute)
			if err != nil || ban.Until != start+step.until*minute || ban.Shadow != (step.p == shadow) {
				t.Fatalf("at minute %d: %+v, %v; want it to end at %d", step.at, ban, err, step.until)
			}
		}
	}
	c, err := Of([]policy.Spec{spec("a")})
	check(t, err)
	climb(t, c)
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		c := New(db.Migrated())
		save(t, c.store, 1, false, spec("a"))
		check(t, c.Refresh(t.Context()))
		climb(t, c)
	})
}

func TestEndedEntriesAreSwept(t *testing.T) {
	c, err := Of([]policy.Spec{spec("a")})
	check(t, err)
	c.exceptions.learn(store.Changes{Exceptions: []store.Exception{override(u1, start+minute)}})
	_, err = c.StartBan(t.Context(), c.Policies().Named("a"), u1, start)
	check(t, err)
	if c.exceptions.sweep(start + 60*minute); c.Exceptions("a", u1).Override != nil || c.Exceptions("a", u1).LadderBan == nil {
		t.Errorf("after an hour: %+v", c.Exceptions("a", u1))
	}
	if c.exceptions.sweep(start + 60*minute + policy.LadderMemory); len(c.exceptions.byKey) != 0 {
		t.Errorf("after a week: %+v", c.exceptions.byKey)
	}
}

func TestCoversIsForEveryActionOfAPattern(t *testing.T) {
	caller := Caller{Actions: []string{"push.*", "login", "a*z"}}
	for patterns, want := range map[string]bool{
		"push.daily": true, "push.*": true, "push.x*y login": true, "ab*yz": true,
		"push*": false, "login*": false, "*": false, "": false, "a*": false, "login sms": false,
	} {
		if got := caller.Covers(strings.Fields(patterns)); got != want {
			t.Errorf("Covers(%q) = %v", patterns, got)
		}
	}
}

var secret = strings.Repeat("s", 64)

func crowded(overrides int) *Catalog {
	c := New(nil)
	changes := store.Changes{Keys: []store.APIKey{{Hash: HashSecret(secret)}}}
	for i := range overrides {
		changes.Exceptions = append(changes.Exceptions, override(policy.KeyOf(fmt.Sprint("u", i)), policy.Forever))
	}
	c.exceptions.learn(changes)
	c.learnKeys(changes)
	return c
}

func TestTheHotPathDoesNotAllocate(t *testing.T) {
	c := crowded(100)
	if n := testing.AllocsPerRun(100, func() {
		if caller, ok := c.Authenticate(secret); !ok || !caller.May("a") || c.Exceptions("a", u1).Override == nil {
			t.Fatal("not found")
		}
	}); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}

func BenchmarkExceptions(b *testing.B) {
	for _, overrides := range []int{0, 10, 100_000} {
		b.Run(fmt.Sprint(overrides), func(b *testing.B) {
			c := crowded(overrides)
			for b.Loop() {
				c.Exceptions("a", u1)
			}
		})
	}
}
