package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
)

// replicas saves the policy a, and returns two catalogs that know it.
func replicas(t *testing.T, db storetest.Database) (first, second *Catalog) {
	t.Helper()
	first, second = New(db.Migrated()), New(db.Open())
	save(t, first.store, 1, false, spec("a"))
	check(t, first.Refresh(t.Context()))
	check(t, second.Refresh(t.Context()))
	return first, second
}

// startBan fails the test, and does not hang, if the ban waits for a lock.
func startBan(t *testing.T, c *Catalog, key policy.Key, now int64) policy.Ban {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	ban, err := c.StartBan(ctx, c.Policies().Named("a"), key, now)
	check(t, err)
	return ban
}

func expectBan(t *testing.T, c *Catalog, key policy.Key, want policy.Ban) {
	t.Helper()
	if got := c.Exceptions("a", key).LadderBan; got == nil || *got != want {
		t.Fatalf("the ban of %q is %+v, want %+v", key, got, want)
	}
}

// banHistory makes a management write, and then returns the entries about bans, oldest first.
func banHistory(t *testing.T, s *store.Store) []store.Entry {
	t.Helper()
	check(t, s.Edit(t.Context(), func(*store.Edit) error { return nil }))
	entries, err := s.View().History(t.Context(), store.HistoryFilter{Kind: store.BanEntry, Limit: 1000})
	check(t, err)
	slices.Reverse(entries)
	return entries
}

// seenByFirstRelease counts the exceptions that a replica of freqcap 0.1.0 loads.
func seenByFirstRelease(db storetest.Database) int { return db.Count("exceptions WHERE revision > 0") }

func TestStartingABanLeavesTheRevisionRowAlone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		first, second := replicas(t, db)
		before := first.progress.Load().position
		ban := startBan(t, first, u1, start)
		expectBan(t, first, u1, ban)
		check(t, second.poll(t.Context()))
		expectBan(t, second, u1, ban)
		if after := second.progress.Load().position; after != before {
			t.Errorf("the management tables went from %+v to %+v", before, after)
		}
	})
}

// This test has no twin on SQLite, which lets only one transaction write at a time.
func TestBansStartAndSpreadWhileTheManagementLockIsHeld(t *testing.T) {
	test := func(t *testing.T, url string) {
		first, second := replicas(t, storetest.Postgres(t, url))
		startBan(t, first, u1, start)
		check(t, first.store.Edit(t.Context(), func(e *store.Edit) error {
			_, err := e.PutExceptions(t.Context(), override(u1, policy.Forever))
			for i, at := range []int64{start + 10*minute, start + 70*minute} {
				ban := startBan(t, first, u1, at)
				check(t, second.store.TryPublishBans(t.Context()))
				check(t, second.poll(t.Context()))
				expectBan(t, second, u1, ban)
				if ban.Step != 1 || startBan(t, second, u1, at+1) != ban {
					t.Errorf("ban %d is %+v, or was started twice", i+2, ban)
				}
			}
			return err
		}))
		if entries := banHistory(t, second.store); len(entries) != 3 || entries[2].At != start+70*minute {
			t.Errorf("the history is %+v", entries)
		}
	}
	t.Run("postgres", func(t *testing.T) { test(t, testenv.Postgres(t)) })
	t.Run("pgbouncer", func(t *testing.T) { test(t, testenv.PgBouncer(t, testenv.Postgres(t))) })
}

func TestEachRungStartsOnceWhileReplicasRacePollAndPublish(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		const keys = 10
		first, second := replicas(t, db)
		climb := func(c *Catalog, at int64, step int) {
			for i := range keys {
				key := policy.KeyOf(fmt.Sprint(i))
				ban, err := c.StartBan(t.Context(), c.Policies().Named("a"), key, at)
				held := c.Exceptions("a", key).LadderBan
				if err != nil || ban.Step != step || held == nil || *held != ban {
					t.Errorf("started %+v, %v; in force is %+v", ban, err, held)
				}
			}
		}
		repeat := func(work func(context.Context) error) {
			for range keys {
				if err := work(t.Context()); err != nil {
					t.Error(err)
				}
			}
		}
		for step, at := range []int64{start, start + 11*minute} {
			var wg sync.WaitGroup
			for i, c := range []*Catalog{first, second, first, second} {
				wg.Go(func() { climb(c, at+int64(i), step) })
				wg.Go(func() { repeat(c.poll) })
				wg.Go(func() { repeat(c.store.TryPublishBans) })
			}
			wg.Wait()
		}
		if entries := banHistory(t, first.store); len(entries) != 2*keys || db.Count("started_bans") != 0 {
			t.Errorf("the history has %d entries, and %d wait", len(entries), db.Count("started_bans"))
		}
	})
}

func TestARefreshThatBeganEarlierDoesNotUndoABan(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		c, _ := replicas(t, db)
		startBan(t, c, u1, start)
		unpublished := c.exceptions.beginLoad()
		stale, err := c.store.ChangesSince(t.Context(), store.Position{}, unpublished...)
		check(t, err)
		ban := startBan(t, c, u1, start+10*minute)
		for _, whole := range []bool{false, true} {
			stale.Whole = whole
			c.exceptions.learn(stale)
			expectBan(t, c, u1, ban)
		}
	})
}

func TestABanThatAFailoverLostIsForgotten(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		first, second := replicas(t, db)
		u2 := policy.KeyOf("u2")
		kept := startBan(t, first, u1, start)
		check(t, first.store.PublishBans(t.Context()))
		check(t, first.poll(t.Context()))
		standby := db.Standby().Open()
		startBan(t, first, u1, start+10*minute)
		startBan(t, first, u2, start)
		check(t, second.poll(t.Context()))

		for _, c := range []*Catalog{first, second} {
			c.store = standby
			check(t, c.poll(t.Context()))
			expectBan(t, c, u1, kept)
			if lost := c.Exceptions("a", u2).LadderBan; lost != nil {
				t.Errorf("the ban %+v is still in force", lost)
			}
		}
	})
}

func TestRunPublishesBansForTheFirstRelease(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		first, second := replicas(t, db)
		startBan(t, first, u1, start)
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		var wg sync.WaitGroup
		wg.Go(func() { second.Run(ctx, slog.New(slog.DiscardHandler)) })
		defer wg.Wait()
		defer stop()
		ticks := time.Tick(refreshEvery / 10)
		for second.progress.Load().position == first.progress.Load().position {
			select {
			case <-ctx.Done():
				t.Fatal("the ban was not published")
			case <-ticks:
			}
		}
		if seenByFirstRelease(db) != 1 || db.Count("history") != 1 {
			t.Error("the ban lacks its revision or its history")
		}
	})
}

func TestABanThatTheFirstReleaseStartedTooIsLoggedOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		c, _ := replicas(t, db)
		ban := startBan(t, c, u1, start)
		// A replica of 0.1.0 found no ban just before that, and now stores and logs its own.
		db.Exec(`UPDATE revision SET revision = revision + 1, last_entry = 1`)
		db.Exec(`UPDATE exceptions SET starts_at = starts_at + 1, revision = (SELECT revision FROM revision)`)
		db.Exec(`INSERT INTO history VALUES (1, $1, 'freqcap', 'ban', 'start', 'a', $2, '', '{}')`, start+1, []byte(u1))
		if entries := banHistory(t, c.store); len(entries) != 1 {
			t.Errorf("the history is %+v", entries)
		}
		check(t, c.poll(t.Context()))
		ban.From++
		expectBan(t, c, u1, ban)
	})
}

func TestABanThatIsErasedBeforeItIsPublishedNamesNobody(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		c, _ := replicas(t, db)
		startBan(t, c, u1, start)
		// This is how 0.1.0 erases a key. It does not publish first.
		db.Exec(`UPDATE revision SET revision = revision + 1`)
		db.Exec(`UPDATE exceptions SET removed = true, reason = '(erased)', revision = (SELECT revision FROM revision)`)
		entries := banHistory(t, c.store)
		if len(entries) != 1 || entries[0].Key != nil || entries[0].Reason != store.ErasedReason {
			t.Errorf("the history is %+v", entries)
		}
		if next := startBan(t, c, u1, start+1); next.From != start+1 || next.Step != 0 {
			t.Errorf("the next ban is %+v", next)
		}
	})
}
