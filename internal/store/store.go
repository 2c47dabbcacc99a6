// Package store holds all of freqcap's SQL, written once for Postgres and SQLite.
//
// A database that cannot be reached is reported as an Unavailable fault.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // registers the driver "sqlite"

	"github.com/freqcap/freqcap/internal/fault"
)

const (
	connections    = 8
	connectTimeout = 5 * time.Second
)

// strayAt matches a URL whose password holds a bare @ or /. pgx takes the rest of it for the host or
// the database, and names those in its errors.
var strayAt = regexp.MustCompile(`^postgres(ql)?://([^@/]*@|[^@/?]*/)[^?]*@`)

// Store is the database. It is safe for concurrent use.
type Store struct {
	// pool is nil on SQLite.
	pool *pgxpool.Pool
	// On Postgres reader and writer are the same. On SQLite writer has one connection.
	reader, writer *sql.DB
	// readerStatements and writerStatements are the ledger's, on SQLite.
	readerStatements, writerStatements statements
}

// OpenPostgres returns a store on the database at this URL, without connecting to it.
// Unless the URL says otherwise, it uses nothing that a transaction-mode pooler would break.
func OpenPostgres(address string) (*Store, error) {
	config, err := pgxpool.ParseConfig(address)
	if err != nil || strayAt.MatchString(address) {
		// The cause quotes the URL, and hides its password only where it could parse it.
		return nil, fault.Invalid.Errorf("the Postgres URL or one of its settings is not valid: " +
			"write postgres://USER:PASSWORD@HOST:5432/DATABASE, with special characters percent-encoded")
	}
	if !strings.Contains(address, "default_query_exec_mode") {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	if !strings.Contains(address, "pool_max_conns") {
		config.MaxConns = max(config.MaxConns, connections)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	distrustAfterALoss(config)
	dropReadOnly(config)
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, fmt.Errorf("open Postgres: %w", err)
	}
	db := stdlib.OpenDBFromPool(pool)
	return &Store{pool: pool, reader: db, writer: db}, nil
}

// distrustAfterALoss has the pool try a connection before use if another has died since it was last
// used. Otherwise each one that an outage broke would fail a call after the outage is over.
func distrustAfterALoss(config *pgxpool.Config) {
	var lost atomic.Pointer[time.Time]
	lost.Store(&time.Time{})
	config.BeforeClose = func(conn *pgx.Conn) {
		if conn.IsClosed() {
			lost.Store(new(time.Now()))
		}
	}
	config.ShouldPing = func(_ context.Context, idle pgxpool.ShouldPingParams) bool {
		return idle.IdleDuration > min(time.Second, time.Since(*lost.Load()))
	}
}

// dropReadOnly keeps connections that cannot write out of the pool. They would stay with a standby for an hour after
// the address has moved on to a primary.
func dropReadOnly(config *pgxpool.Config) {
	config.AfterRelease = func(conn *pgx.Conn) bool { return !isReadOnly(conn) }
	// Servers before Postgres 14, and poolers, tell of it only by refusing a write.
	staysOpen := config.ConnConfig.OnPgError
	config.ConnConfig.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		return err.Code != readOnlyTransaction && staysOpen(conn, err)
	}
}

func isReadOnly(conn *pgx.Conn) bool {
	status := conn.PgConn().ParameterStatus
	return status("in_hot_standby") == "on" || status("default_transaction_read_only") == "on"
}

// OpenSQLite returns a store on this file, which it creates if need be. A commit is on disk when it returns.
func OpenSQLite(path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("open SQLite: %w", err)
	}
	file := "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?_pragma=busy_timeout(10000)"
	writer, err := openFile(file+"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate", 1)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	reader, err := openFile(file+"&_pragma=query_only(1)", connections)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), writer.Close())
	}
	return &Store{reader: reader, writer: writer}, nil
}

func openFile(source string, size int) (*sql.DB, error) {
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	if err := db.PingContext(context.Background()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Writers returns how many transactions of the ledger should write at once. That leaves connections for all else.
func (s *Store) Writers() int {
	if s.pool == nil {
		return 1
	}
	return int(min(max(s.pool.Stat().MaxConns(), 2), connections)) / 2
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return classify(s.reader.PingContext(ctx)) }

// Close waits for the queries under way, and releases the connections.
func (s *Store) Close() error {
	err := errors.Join(s.reader.Close(), s.writer.Close())
	if s.pool != nil {
		s.pool.Close()
	}
	return err
}

// transact runs work in a write transaction, and commits if it returns nil. Its error is classified.
func (s *Store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	// The server's default may be stricter, and work would then not see what was committed while it waited for a lock.
	tx, err := s.writer.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return classify(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil {
		return classify(err)
	}
	return classify(tx.Commit())
}
