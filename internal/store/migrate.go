package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	"github.com/golang-migrate/migrate/v4/source"
	"github.com/golang-migrate/migrate/v4/source/iofs"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/migrations"
)

// Schema is where a database stands among the migrations.
type Schema struct {
	// Version is 0 for an empty database.
	Version int `json:"version"`
	// Latest is the version that this build needs.
	Latest int `json:"latest"`
	// Dirty is true if the migration to Version was begun and not finished.
	Dirty bool `json:"dirty"`
	// foreign is true if the version is recorded without freqcap's tables. Other programs keep theirs under the same name.
	foreign bool
}

// Check returns a Conflict fault that says what to do, if the schema cannot be migrated as it stands.
func (s Schema) Check() error {
	switch {
	case s.foreign:
		return fault.Conflict.Errorf("the table schema_migrations is at version %d, but freqcap's tables are not there, "+
			"so it seems to be another program's: give freqcap a database of its own", s.Version)
	case s.Version > s.Latest:
		return fault.Conflict.Errorf("the database has schema version %d, and this freqcap knows only up to %d: "+
			"run the newer freqcap, or undo its migrations by hand and run `freqcap migrate force %[2]d`", s.Version, s.Latest)
	case s.Dirty:
		return fault.Conflict.Errorf("the schema is dirty: migration %d was begun and not finished; "+
			"if all of its changes are in place run `freqcap migrate force %[1]d`, "+
			"and if none is run `freqcap migrate force %d`; then start again", s.Version, max(s.Version-1, 0))
	}
	return nil
}

// Migrate brings the schema up to date, wholly or not at all. Replicas may call it together:
// each waits up to a minute for its turn, and past that gets an Unavailable fault.
func (s *Store) Migrate(ctx context.Context) error {
	return s.migrating(ctx, func(m *migrate.Migrate, schema Schema) error {
		if err := schema.Check(); err != nil || schema.Version == schema.Latest {
			return err
		}
		return m.Up()
	})
}

// Schema reports where the database stands.
func (s *Store) Schema(ctx context.Context) (found Schema, err error) {
	err = s.migrating(ctx, func(_ *migrate.Migrate, schema Schema) error {
		found = schema
		return nil
	})
	return found, err
}

// ForceSchema records that the schema is clean at this version, and changes no table.
func (s *Store) ForceSchema(ctx context.Context, version int) error {
	return s.migrating(ctx, func(m *migrate.Migrate, schema Schema) error {
		if version < 0 || version > schema.Latest {
			return fault.Invalid.Errorf("the version must be from 0 to %d, not %d", schema.Latest, version)
		}
		return m.Force(version)
	})
}

// migrating runs work in one transaction, which no other migration overlaps.
func (s *Store) migrating(ctx context.Context, work func(*migrate.Migrate, Schema) error) error {
	files, err := iofs.New(migrations.Files, ".")
	if err != nil {
		return err
	}
	latest, err := latestVersion(files)
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		target := migrationTarget{ctx, tx, s.pool != nil}
		schema, err := target.prepare()
		if err != nil {
			return err
		}
		schema.Latest = latest
		m, err := migrate.NewWithInstance("iofs", files, "freqcap", target)
		if err != nil {
			return err
		}
		return work(m, schema)
	})
}

func latestVersion(files source.Driver) (int, error) {
	latest := uint(0)
	version, err := files.First()
	for ; err == nil; version, err = files.Next(version) {
		latest = version
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	return int(latest), nil
}

// migrationTarget lets golang-migrate work inside a transaction that is already locked. Its own
// drivers take a session lock, which a pooler breaks, and leave the schema dirty after a crash.
type migrationTarget struct {
	ctx      context.Context
	tx       *sql.Tx
	postgres bool
}

var postgresOnly = regexp.MustCompile(`/\*postgres (.*?)\*/`)

func (migrationTarget) Open(string) (database.Driver, error) { return nil, errors.ErrUnsupported }
func (migrationTarget) Drop() error                          { return errors.ErrUnsupported }
func (migrationTarget) Close() error                         { return nil }
func (migrationTarget) Lock() error                          { return nil }
func (migrationTarget) Unlock() error                        { return nil }

// prepare takes the lock, and reports where the database stands. It writes only to one that has no record of that.
func (t migrationTarget) prepare() (Schema, error) {
	tables := `SELECT name FROM sqlite_master`
	if t.postgres {
		tables = `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`
		if _, err := t.tx.ExecContext(t.ctx, `SET LOCAL lock_timeout = '60s'; SELECT pg_advisory_xact_lock(hashtext('freqcap migrations'))`); err != nil {
			return Schema{}, err
		}
	}
	var recorded, begun bool
	err := t.tx.QueryRowContext(t.ctx, `SELECT 'schema_migrations' IN (`+tables+`), 'policy_versions' IN (`+tables+`)`).Scan(&recorded, &begun)
	if err == nil && !recorded { // IF NOT EXISTS would need the right to create tables even where it does exist
		_, err = t.tx.ExecContext(t.ctx, `CREATE TABLE schema_migrations (version BIGINT NOT NULL PRIMARY KEY, dirty BOOLEAN NOT NULL)`)
	}
	if err != nil {
		return Schema{}, err
	}
	version, dirty, err := t.Version()
	return Schema{Version: max(version, 0), Dirty: dirty, foreign: !begun && (version > 1 || version == 1 && !dirty)}, err
}

func (t migrationTarget) Run(migration io.Reader) error {
	text, err := io.ReadAll(migration)
	if err != nil {
		return err
	}
	if t.postgres {
		text = postgresOnly.ReplaceAll(text, []byte("$1"))
	}
	if _, err := t.tx.ExecContext(t.ctx, string(text)); err != nil {
		return fmt.Errorf("migrate the schema: %w", err)
	}
	return nil
}

func (t migrationTarget) SetVersion(version int, dirty bool) error {
	if _, err := t.tx.ExecContext(t.ctx, `DELETE FROM schema_migrations`); err != nil || version < 1 {
		return err
	}
	_, err := t.tx.ExecContext(t.ctx, `INSERT INTO schema_migrations (version, dirty) VALUES ($1, $2)`, version, dirty)
	return err
}

func (t migrationTarget) Version() (version int, dirty bool, err error) {
	err = t.tx.QueryRowContext(t.ctx, `SELECT version, dirty FROM schema_migrations`).Scan(&version, &dirty)
	if errors.Is(err, sql.ErrNoRows) {
		return database.NilVersion, false, nil
	}
	return version, dirty, err
}
