// Package storetest runs a test on each kind of database.
package storetest

import (
	"path/filepath"
	"testing"

	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/testenv"
)

// Database is an empty database that belongs to one test.
type Database struct {
	t testing.TB
	// Source is a Postgres URL, or else the path of a SQLite file.
	Source   string
	Postgres bool
}

// Each runs test as a subtest on SQLite and on Postgres. The package's TestMain must call testenv.Main.
func Each(t *testing.T, test func(*testing.T, Database)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t, testenv.Postgres(t))) })
}

// SQLite returns a database in a temporary folder.
func SQLite(t testing.TB) Database {
	return Database{t: t, Source: filepath.Join(t.TempDir(), "freqcap.db")}
}

// Postgres returns the database at this URL.
func Postgres(t testing.TB, url string) Database { return Database{t: t, Source: url, Postgres: true} }

// Open returns another store on the database, as a replica would have. It is closed when the test ends.
func (d Database) Open() *store.Store {
	d.t.Helper()
	open := store.OpenSQLite
	if d.Postgres {
		open = store.OpenPostgres
	}
	s, err := open(d.Source)
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = s.Close() })
	return s
}

// Migrated is Open, with the schema in place.
func (d Database) Migrated() *store.Store {
	d.t.Helper()
	s := d.Open()
	if err := s.Migrate(d.t.Context()); err != nil {
		d.t.Fatal(err)
	}
	return s
}
