package storetest

import (
	"database/sql"
	"os/exec"
	"regexp"

	"github.com/freqcap/freqcap/internal/testenv"
)

// psqlCommand matches the lines of a dump that are not SQL.
var psqlCommand = regexp.MustCompile(`(?m)^\\.*$`)

// ByHand returns a plain connection, for SQL that an operator or another release would run.
// It is closed when the test ends.
func (d Database) ByHand() *sql.DB {
	d.t.Helper()
	driver := "sqlite"
	if d.Postgres {
		driver = "pgx"
	}
	conn, err := sql.Open(driver, d.Source)
	d.check(err)
	d.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// Exec runs one statement by hand.
func (d Database) Exec(statement string, args ...any) {
	d.t.Helper()
	_, err := d.ByHand().ExecContext(d.t.Context(), statement, args...)
	d.check(err)
}

// Count returns the number of rows in a table.
func (d Database) Count(table string) (rows int) {
	d.t.Helper()
	d.check(d.ByHand().QueryRowContext(d.t.Context(), `SELECT count(*) FROM `+table).Scan(&rows))
	return rows
}

// Standby returns a copy of the database as it stands, like a standby that receives no later write.
func (d Database) Standby() Database {
	d.t.Helper()
	if !d.Postgres {
		standby := SQLite(d.t)
		d.Exec(`VACUUM INTO $1`, standby.Source)
		return standby
	}
	program := testenv.Program(d.t, "pg_dump")
	dump, err := exec.CommandContext(d.t.Context(), program, "--inserts", d.Source).Output()
	d.check(err)
	standby := Postgres(d.t, testenv.Postgres(d.t))
	standby.Exec(psqlCommand.ReplaceAllString(string(dump), ""))
	return standby
}

func (d Database) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}
