package catalog

import (
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
)

func addKey(t *testing.T, s *store.Store, secret string) {
	t.Helper()
	check(t, s.Edit(t.Context(), func(e *store.Edit) error {
		return e.PutKey(t.Context(), store.APIKey{ID: e.Next(), Hash: HashSecret(secret)})
	}))
}

// addKeyAsFirstRelease writes what freqcap 0.1.0 does for a new key, at this instant.
func addKeyAsFirstRelease(db storetest.Database, secret string, at int64) {
	hash := HashSecret(secret)
	db.Exec(`UPDATE revision SET revision = revision + 1, last_entry = last_entry + 1`)
	db.Exec(`INSERT INTO api_keys SELECT revision, $1, 'k', 'caller', '[]', 'ann', $2, 0, false, revision
		FROM revision`, hash[:], at)
	db.Exec(`INSERT INTO history SELECT last_entry, $1, 'ann', 'key', 'create', 'k', NULL, '', '{}' FROM revision`, at)
}

func expectKeys(t *testing.T, c *Catalog, works map[string]bool) {
	t.Helper()
	for secret, want := range works {
		if _, got := c.Authenticate(secret); got != want {
			t.Errorf("whether the key %s works is %v, want %v", secret, got, want)
		}
	}
}

func TestANewWriteDoesNotHideARewind(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		c := New(db.Migrated())
		addKey(t, c.store, "kept")
		standby := db.Standby().Open()
		addKey(t, c.store, "lost")
		save(t, c.store, 1, false, spec("a"))
		put(t, c.store, override(u1, policy.Forever))
		check(t, c.poll(t.Context()))

		c.store = standby
		for version := range 10 { // These are enough to pass the lost revisions, whatever the clock says.
			save(t, standby, version+1, false, spec("b"))
		}
		addKey(t, standby, "new")
		check(t, c.poll(t.Context()))
		expectKeys(t, c, map[string]bool{"kept": true, "lost": false, "new": true})
		if c.Policies().Named("a") != nil || c.Exceptions("a", u1).Override != nil {
			t.Errorf("got %v and %+v", c.Policies().All(), c.Exceptions("a", u1))
		}
	})
}

func TestARevisionThatIsHandedOutTwiceDoesNotHideARewind(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		c := New(db.Migrated())
		// Revisions that are ahead of the clock, as after a large apply, go up by one.
		db.Exec(`UPDATE revision SET revision = $1`, time.Now().Add(time.Hour).UnixMilli())
		standby := db.Standby().Open()
		addKey(t, c.store, "lost")
		check(t, c.poll(t.Context()))

		c.store = standby
		addKey(t, standby, "new")
		check(t, c.poll(t.Context()))
		expectKeys(t, c, map[string]bool{"lost": false, "new": true})
	})
}

func TestAVersionThatIsSavedAgainAfterARewindIsCompiledAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		c := New(db.Migrated())
		setLimit := func(limit policy.Amount) {
			v := store.PolicyVersion{Spec: spec("a"), Stamp: policy.Stamp{Version: 2, Series: 1, Shape: 1}}
			v.Spec.Limit = limit
			check(t, c.store.Edit(t.Context(), func(e *store.Edit) error {
				return e.AddVersions(t.Context(), []store.PolicyVersion{v})
			}))
			check(t, c.poll(t.Context()))
		}
		standby := db.Standby().Open()
		setLimit(100)
		c.store = standby
		setLimit(2)
		if got := c.Policies().Named("a").Spec.Limit; got != 2 {
			t.Errorf("the limit is %d", got)
		}
	})
}

func TestAPolicyThatCannotBeCompiledDoesNotHideARewind(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		c := New(db.Migrated())
		addKey(t, c.store, "kept")
		check(t, c.poll(t.Context()))
		standby := db.Standby().Open()
		unknown := spec("a")
		unknown.Algorithm = "from_a_newer_release"
		save(t, c.store, 1, false, unknown)
		addKey(t, c.store, "lost")
		for range 2 {
			if c.poll(t.Context()) == nil {
				t.Fatal("the policy was not reported")
			}
		}

		c.store = standby
		check(t, c.poll(t.Context()))
		expectKeys(t, c, map[string]bool{"kept": true, "lost": false})
	})
}

func TestWritesOfTheFirstReleaseAreFollowedAndTheirLossIsNoticed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		c := New(db.Migrated())
		put(t, c.store, override(u1, policy.Forever))
		check(t, c.poll(t.Context()))
		loaded := c.Exceptions("a", u1).Override
		addKeyAsFirstRelease(db, "kept", start)
		check(t, c.poll(t.Context()))
		standby := db.Standby()
		addKeyAsFirstRelease(db, "lost", start+1)
		check(t, c.poll(t.Context()))
		if c.Exceptions("a", u1).Override != loaded {
			t.Error("what had not changed was loaded again")
		}

		c.store = standby.Open()
		addKeyAsFirstRelease(standby, "new", start+2)
		check(t, c.poll(t.Context()))
		expectKeys(t, c, map[string]bool{"kept": true, "lost": false, "new": true})
	})
}

func TestAReplicaThatMissedATombstoneForgetsTheException(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		ctx, now := t.Context(), start
		c := New(db.Migrated())
		c.Clock = func() time.Time { return time.UnixMilli(now) }
		put(t, c.store, override(u1, policy.Forever))
		check(t, c.poll(ctx))

		check(t, c.store.Edit(ctx, func(e *store.Edit) error {
			_, err := e.EraseKey(ctx, store.PolicyKey{Policy: "a", Key: u1}, now)
			return err
		}))
		now += 61 * minute
		_, err := c.store.DropOld(ctx, store.Expiry{Erased: now - 60*minute}, ctx.Err)
		check(t, err)
		check(t, c.poll(ctx))
		if got := c.Exceptions("a", u1).Override; got != nil {
			t.Errorf("the override %+v is still in force", got)
		}
	})
}
