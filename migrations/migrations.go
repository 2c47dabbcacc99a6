// Package migrations embeds the schema, as files for golang-migrate.
//
// The same files serve Postgres and SQLite, so they keep to BIGINT, TEXT, BYTEA and BOOLEAN.
// A comment that opens with /*postgres holds words that Postgres alone is given.
// Instants are Unix milliseconds. All pending files run in one transaction.
package migrations

import "embed"

// Files holds NNNN_name.up.sql for each version of the schema.
//
//go:embed *.sql
var Files embed.FS
