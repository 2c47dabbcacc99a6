package store

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/freqcap/freqcap/internal/fault"
)

var (
	errUnavailable = fault.Unavailable.Errorf("the database is unavailable")
	errReadOnly    = fmt.Errorf("%w: it is read-only", errUnavailable)

	// ErrUncertain is among the causes of an error after which a write may or may not have been committed.
	ErrUncertain = errors.New("the outcome of a commit is not known")
)

// classifyCommit is classify for the error of a commit on Postgres. Only a statement that the server refused, or that
// was never sent, is sure to have changed nothing.
func classifyCommit(err error) error {
	refusal, fromServer := errors.AsType[*pgconn.PgError](err)
	if err == nil || fromServer && refusal.SeverityUnlocalized == "ERROR" || pgconn.SafeToRetry(err) {
		return classify(err)
	}
	return fmt.Errorf("%w (%w)", classify(err), ErrUncertain)
}

// classify makes an Unavailable fault of an error that waiting may cure, and keeps its cause.
// It returns any other error, and nil, unchanged: a defect is not an outage.
func classify(err error) error {
	if err == nil || fault.KindOf(err) != fault.Internal || !isOutage(err) {
		return err
	}
	return fmt.Errorf("%w: %w", errUnavailable, err)
}

var (
	// A transaction whose context has ended reports sql.ErrTxDone.
	outageErrors = []error{context.Canceled, context.DeadlineExceeded, io.EOF, io.ErrUnexpectedEOF,
		driver.ErrBadConn, sql.ErrConnDone, sql.ErrTxDone, pgconn.ErrConnClosed}
	// Connection, rollback by the server, resources, shutdown or cancellation, and I/O.
	outageClasses = []string{"08", "40", "53", "57", "58"}
	// A primary that became a standby, an idle transaction that was ended, and a lock that timed out.
	outageStates = []string{readOnlyTransaction, "25P03", "55P03"}
	outageCodes  = []int{codes.SQLITE_BUSY, codes.SQLITE_LOCKED, codes.SQLITE_INTERRUPT, codes.SQLITE_IOERR,
		codes.SQLITE_FULL, codes.SQLITE_CANTOPEN}
)

const readOnlyTransaction = "25006"

// PgBouncer gives every error this code, so only its words tell a wrong login from a server that is down.
const protocolViolation = "08P01"

var refusedLogin = regexp.MustCompile(`authentication failed|no such (user|database)|(role|database) ".*" does not exist`)

func isOutage(err error) bool {
	var (
		connect  *pgconn.ConnectError
		network  net.Error
		postgres *pgconn.PgError
		embedded *sqlite.Error
	)
	switch {
	case errors.As(err, &postgres) && postgres.Code == protocolViolation:
		return !refusedLogin.MatchString(postgres.Message)
	case errors.As(err, &postgres):
		return slices.Contains(outageClasses, fmt.Sprintf("%.2s", postgres.Code)) || slices.Contains(outageStates, postgres.Code)
	case errors.As(err, &connect), errors.As(err, &network):
		return true
	case errors.As(err, &embedded):
		return slices.Contains(outageCodes, embedded.Code()&0xff)
	}
	return pgconn.SafeToRetry(err) || slices.ContainsFunc(outageErrors, func(e error) bool { return errors.Is(err, e) })
}

// Diagnose returns an error for the operator if an outage is a failure to agree on TLS with every
// server that was tried, and otherwise nil.
func Diagnose(outage error) error {
	connect, ok := errors.AsType[*pgconn.ConnectError](outage)
	if !ok {
		return nil
	}
	tries, ok := connect.Unwrap().(interface{ Unwrap() []error })
	if !ok || slices.ContainsFunc(tries.Unwrap(), func(err error) bool {
		_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !distrusted && !strings.Contains(err.Error(), "server refused TLS") // pgx gives that no type
	}) {
		return nil
	}
	return fmt.Errorf("check sslmode and sslrootcert in the Postgres URL: %w", connect)
}
