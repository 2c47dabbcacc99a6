package store_test

import (
	"testing"

	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
)

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// advance commits a new revision, and returns the position after it.
func advance(t *testing.T, s *store.Store) store.Position {
	t.Helper()
	succeeds(t, s.Edit(t.Context(), func(e *store.Edit) error {
		e.Next()
		return nil
	}))
	position, err := s.View().Position(t.Context())
	succeeds(t, err)
	return position
}

func TestOnlyTheLatestRevisionsAreRemembered(t *testing.T) {
	const kept = 1000
	test := func(t *testing.T, db storetest.Database) {
		s := db.Migrated()
		forgotten := advance(t, s)
		oldest := advance(t, s)
		db.Exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
			INSERT INTO recent_revisions SELECT revision + i, 1 FROM revision, n`, kept-2)
		db.Exec(`UPDATE revision SET revision = revision + $1`, kept-2)
		advance(t, s)
		if rows := db.Count("recent_revisions"); rows != kept {
			t.Errorf("%d revisions are remembered", rows)
		}
		for since, want := range map[store.Position]bool{forgotten: true, oldest: false} {
			changes, err := s.ChangesSince(t.Context(), since)
			if err != nil || changes.Whole != want {
				t.Errorf("since %+v: got %+v, %v", since, changes, err)
			}
		}
	}
	storetest.Each(t, test)
	t.Run("pgbouncer", func(t *testing.T) {
		test(t, storetest.Postgres(t, testenv.PgBouncer(t, testenv.Postgres(t))))
	})
}
