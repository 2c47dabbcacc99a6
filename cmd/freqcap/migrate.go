package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/store"
)

type migrateCmd struct {
	Postgres string `placeholder:"URL" help:"The Postgres database. Without it, the one in --data."`
	Data     string `default:"freqcap-data" placeholder:"DIR" help:"The data folder of an embedded server (default: ${default})."`
	output

	Status migrateStatus `cmd:"" default:"1" help:"Say where the schema stands. Exit 1 if it is not up to date."`
	Up     migrateUp     `cmd:"" help:"Bring the schema up to date, as serve does when it starts."`
	Force  migrateForce  `cmd:"" help:"Record that the schema is clean at a version, without changing any table."`
}

func (*migrateCmd) Help() string {
	return `Examples:

  freqcap migrate status --postgres postgres://freqcap@db/freqcap
  freqcap migrate up --data /var/lib/freqcap
  freqcap migrate force 1`
}

type (
	migrateStatus struct{}
	migrateUp     struct{}
	migrateForce  struct {
		Version int `arg:"" help:"The last migration that is wholly in place, or 0 for none."`
	}
)

func (migrateStatus) Run(ctx context.Context, t *terminal, c *migrateCmd) error {
	schema, err := c.after(ctx, t, func(*store.Store) error { return nil })
	if err == nil && (schema.Check() != nil || schema.Version != schema.Latest) {
		return exitStatus(1)
	}
	return err
}

func (migrateUp) Run(ctx context.Context, t *terminal, c *migrateCmd) error {
	_, err := c.after(ctx, t, func(s *store.Store) error { return s.Migrate(ctx) })
	return err
}

func (f migrateForce) Run(ctx context.Context, t *terminal, c *migrateCmd) error {
	_, err := c.after(ctx, t, func(s *store.Store) error { return s.ForceSchema(ctx, f.Version) })
	return err
}

// after does the work, and then reports where the schema stands.
func (c *migrateCmd) after(ctx context.Context, t *terminal, work func(*store.Store) error) (schema store.Schema, err error) {
	s, err := c.open()
	if err != nil {
		return schema, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := work(s); err != nil {
		return schema, err
	}
	if schema, err = s.Schema(ctx); err != nil {
		return schema, err
	}
	return schema, c.show(t, schema, func() {
		switch trouble := schema.Check(); {
		case trouble != nil:
			t.line("It cannot be migrated: %v.", trouble)
		case schema.Version < schema.Latest:
			t.line("The schema is at version %d of %d; `freqcap migrate up` or `freqcap serve` will update it.", schema.Version, schema.Latest)
		default:
			t.line("The schema is up to date, at version %d.", schema.Version)
		}
	})
}

func (c *migrateCmd) open() (*store.Store, error) {
	if c.Postgres != "" {
		return store.OpenPostgres(c.Postgres)
	}
	path := filepath.Join(c.Data, server.DatabaseFile)
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("name a database with --postgres, or a data folder with --data (%w)", err)
	}
	return store.OpenSQLite(path)
}
