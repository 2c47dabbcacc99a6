package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// The faults in this file leave a server running, but keep its clients from writing. Each returns
// once it is in force, with a function that mends it.

// MakeReadOnly has every session refuse to write, those that are open too.
func (s *PostgresServer) MakeReadOnly() (mend func()) {
	s.t.Helper()
	s.set("default_transaction_read_only", "on")
	return func() { s.set("default_transaction_read_only", "off") }
}

// RestartAsStandby restarts the server as a standby that has no primary. To mend that is to promote
// it, which keeps its connections open.
func (s *PostgresServer) RestartAsStandby() (mend func()) {
	s.t.Helper()
	s.Stop()
	check(s.t, os.WriteFile(filepath.Join(s.dir, "data", "standby.signal"), nil, 0o644))
	s.Start()
	return func() { check(s.t, execSQL(s.URL, "SELECT pg_promote()")) }
}

// LoseSynchronousStandby has every commit wait for a standby that never comes. Such a commit is
// already on the server's disk, and takes effect when its wait ends or is cancelled.
func (s *PostgresServer) LoseSynchronousStandby() (mend func()) {
	s.t.Helper()
	s.set("synchronous_standby_names", "lost")
	return func() { s.set("synchronous_standby_names", "") }
}

// ShareLock locks a table as CREATE INDEX does: it can be read, and every write to it waits.
func (s *PostgresServer) ShareLock(table string) (mend func()) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.URL)
	check(s.t, err)
	mend = func() { _ = conn.Close(context.Background()) }
	s.t.Cleanup(mend)
	_, err = conn.Exec(ctx, "BEGIN; LOCK TABLE "+table+" IN SHARE MODE")
	check(s.t, err)
	return mend
}

// UseUpConnections ends the sessions of all clients, and takes every connection but so many spare
// ones. It is quick only on a server with a low max_connections.
func (s *PostgresServer) UseUpConnections(spare int) (mend func()) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	hog := &connectionHog{url: s.URL + "&application_name=hog"}
	mend = func() { hog.release(len(hog.held)) }
	s.t.Cleanup(mend)
	// The other clients reconnect, and may win a connection back, so this can take several tries.
	s.Await(s.t, func() error { return hog.takeAll(ctx) })
	hog.release(spare)
	return mend
}

// connectionHog is a client that holds connections and does nothing with them.
type connectionHog struct {
	url  string
	held []*pgx.Conn
}

// takeAll takes the free connections. If others are left, it ends them and returns an error.
func (h *connectionHog) takeAll(ctx context.Context) error {
	const tooManyConnections = "53300"
	conn, err := pgx.Connect(ctx, h.url)
	for err == nil {
		h.held = append(h.held, conn)
		conn, err = pgx.Connect(ctx, h.url)
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.Code != tooManyConnections || len(h.held) == 0 {
		return err
	}
	const endOthers = `SELECT current_setting('max_connections')::int, count(pg_terminate_backend(pid))
		FROM pg_stat_activity WHERE backend_type = 'client backend' AND application_name <> 'hog'`
	var all int
	err = h.held[0].QueryRow(ctx, endOthers).Scan(&all, nil)
	if err == nil && len(h.held) < all {
		return fmt.Errorf("only %d of %d connections are taken", len(h.held), all)
	}
	return err
}

func (h *connectionHog) release(connections int) {
	for _, conn := range h.held[:connections] {
		_ = conn.Close(context.Background())
	}
	h.held = h.held[connections:]
}

// set changes a setting of the running server, and returns once a new session has it.
func (s *PostgresServer) set(name, value string) {
	s.t.Helper()
	check(s.t, execSQL(s.URL, fmt.Sprintf("ALTER SYSTEM SET %s = '%s'", name, value)))
	check(s.t, execSQL(s.URL, "SELECT pg_reload_conf()"))
	assertion := fmt.Sprintf("DO $$ BEGIN ASSERT current_setting('%s') = '%s'; END $$", name, value)
	s.Await(s.t, func() error { return execSQL(s.URL, assertion) })
}
