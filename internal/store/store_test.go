package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// byHand runs SQL as an operator would.
func byHand(t *testing.T, db storetest.Database, query string) {
	t.Helper()
	driver := "sqlite"
	if db.Postgres {
		driver = "pgx"
	}
	conn, err := sql.Open(driver, db.Source)
	if err != nil {
		t.Fatal(err)
	}
	_, err = conn.ExecContext(t.Context(), query)
	if err := errors.Join(err, conn.Close()); err != nil {
		t.Fatal(err)
	}
}

func TestReplicasThatStartTogetherMigrateAndWrite(t *testing.T) {
	test := func(t *testing.T, db storetest.Database) {
		const replicas = 6
		var wg sync.WaitGroup
		for i := range replicas {
			s := db.Open()
			wg.Go(func() {
				err := s.Migrate(t.Context())
				if err == nil {
					err = s.Edit(t.Context(), func(e *store.Edit) error { return e.Log(t.Context(), store.Entry{Name: fmt.Sprint(i)}) })
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		entries, err := db.Migrated().View().History(t.Context(), store.HistoryFilter{Limit: 100})
		if err != nil || len(entries) != replicas || entries[0].ID != replicas {
			t.Fatalf("history is %v, %v; want an entry from each replica", entries, err)
		}
	}
	storetest.Each(t, test)
	t.Run("pgbouncer", func(t *testing.T) { test(t, storetest.Postgres(t, testenv.PgBouncer(t, testenv.Postgres(t)))) })
	t.Run("serializable", func(t *testing.T) {
		test(t, storetest.Postgres(t, testenv.Postgres(t)+"&default_transaction_isolation=serializable"))
	})
}

func TestADirtyOrNewerSchemaSaysWhatToDo(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		s := db.Migrated()
		schema, err := s.Schema(t.Context())
		if err != nil || schema.Version != schema.Latest || schema.Dirty {
			t.Fatalf("schema is %+v, %v", schema, err)
		}
		for damage, want := range map[string]string{"dirty = TRUE": "dirty", "version = 999": "run the newer freqcap"} {
			byHand(t, db, "UPDATE schema_migrations SET "+damage)
			err := s.Migrate(t.Context())
			advice := fmt.Sprintf("freqcap migrate force %d", schema.Latest)
			if fault.KindOf(err) != fault.Conflict || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), advice) {
				t.Errorf("after %s: %v", damage, err)
			}
			if err := errors.Join(s.ForceSchema(t.Context(), schema.Latest), s.Migrate(t.Context())); err != nil {
				t.Errorf("after following the advice: %v", err)
			}
		}
		if err := s.ForceSchema(t.Context(), 999); fault.KindOf(err) != fault.Invalid {
			t.Errorf("forcing an unknown version: %v", err)
		}
	})
}

func TestAnotherProgramsMigrationsAreLeftAlone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		s := db.Open()
		byHand(t, db, "CREATE TABLE schema_migrations (version BIGINT, dirty BOOLEAN); INSERT INTO schema_migrations VALUES (0, FALSE)")
		for _, version := range []int{1, 3, 4, 20270102} {
			byHand(t, db, fmt.Sprint("UPDATE schema_migrations SET version = ", version))
			if err := s.Migrate(t.Context()); fault.KindOf(err) != fault.Conflict || !strings.Contains(err.Error(), "a database of its own") {
				t.Errorf("at version %d: %v", version, err)
			}
			if schema, err := s.Schema(t.Context()); err != nil || schema.Version != version {
				t.Errorf("version %d became %d, %v", version, schema.Version, err)
			}
		}
	})
}

func TestACurrentSchemaIsOnlyRead(t *testing.T) {
	db := storetest.Postgres(t, testenv.Postgres(t))
	db.Migrated()
	db.Source += "&default_transaction_read_only=on"
	if err := db.Open().Migrate(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAFailedMigrationLeavesNothingBehind(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		s := db.Open()
		byHand(t, db, "CREATE TABLE history (n BIGINT)")
		if err := s.Migrate(t.Context()); err == nil || fault.KindOf(err) == fault.Unavailable {
			t.Fatalf("migrating over a table of the same name: %v", err)
		}
		byHand(t, db, "DROP TABLE history")
		if err := s.Migrate(t.Context()); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAFailedEditChangesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		s, failure := db.Migrated(), errors.New("no")
		err := s.Edit(t.Context(), func(e *store.Edit) error {
			return errors.Join(e.PutKey(t.Context(), store.APIKey{ID: e.Next()}), failure)
		})
		keys, _ := s.View().Keys(t.Context())
		position, _ := s.View().Position(t.Context())
		if !errors.Is(err, failure) || len(keys) != 0 || position.Revision != 0 {
			t.Fatalf("got %v, with %d keys at revision %d", err, len(keys), position.Revision)
		}
	})
}

func TestAStoppedPostgresIsUnavailableUntilItReturns(t *testing.T) {
	server := testenv.OwnPostgres(t)
	s := storetest.Postgres(t, server.Database(t)).Migrated()
	err := s.Edit(t.Context(), func(e *store.Edit) error {
		server.Kill()
		return e.Log(t.Context(), store.Entry{})
	})
	_, readErr := s.ChangesSince(t.Context(), store.Position{})
	for i, err := range []error{err, readErr, s.Ping(t.Context()), s.Migrate(t.Context())} {
		if fault.KindOf(err) != fault.Unavailable {
			t.Errorf("call %d: %v", i, err)
		}
	}
	server.Start()
	if err := s.Ping(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestErrorsNeverShowThePassword(t *testing.T) {
	closed := testenv.FreeAddr(t)
	for _, form := range []string{"postgres://u:hunter2@%s/db", "postgres://u:hunter2%%zz@%s/db", "postgres://u:hunter2@%s/db?sslmode=bad"} {
		s, err := store.OpenPostgres(fmt.Sprintf(form, closed))
		if err == nil {
			err = errors.Join(s.Ping(t.Context()), s.Close())
		}
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", form, err)
		}
	}
}

func TestAPasswordThatWouldPassForAHostOrDatabaseIsRefused(t *testing.T) {
	for address, valid := range map[string]bool{
		"postgres://u:a@hunter2@127.0.0.1/db":              false,
		"postgres://u:a?b@hunter2@127.0.0.1/db":            false,
		"postgresql://u:12/hunter2@127.0.0.1/db":           false,
		"postgres://u:a%40b@127.0.0.1/d%40b":               true,
		"postgres://127.0.0.1/db?user=u@shop&password=a@b": true,
		"host=127.0.0.1 user=u@shop password=a/b@c":        true,
	} {
		s, err := store.OpenPostgres(address)
		if err == nil {
			err = s.Close()
		}
		if (err == nil) != valid {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestALoginThatPgBouncerRefusesIsNoOutage(t *testing.T) {
	direct := testenv.Postgres(t)
	withPassword := strings.Replace(direct, "postgres@", "postgres:wrong@", 1)
	for address, want := range map[string]string{
		strings.Replace(testenv.PgBouncer(t, direct), "/test_", "/no_", 1):                         "does not exist",
		testenv.PgBouncer(t, withPassword, "auth_type = scram-sha-256", "auth_file = "+os.DevNull): "authentication failed",
	} {
		err := storetest.Postgres(t, address).Open().Migrate(t.Context())
		if err == nil || fault.KindOf(err) == fault.Unavailable || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q, and no outage", err, want)
		}
	}
}

func TestSQLiteTakesAnyPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "50% #1? 数据.db")
	s, err := store.OpenSQLite(path)
	if err != nil {
		t.Fatal(err)
	}
	_, err = os.Stat(path)
	if err := errors.Join(err, s.Migrate(t.Context()), s.Close()); err != nil {
		t.Fatal(err)
	}
}
