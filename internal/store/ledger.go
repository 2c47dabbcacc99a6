package store

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/freqcap/freqcap/internal/policy"
)

// CounterID names a row of the ledger.
type CounterID struct {
	// Series is the policy's, or ReceiptSeries.
	Series int64
	Key    policy.Key
}

// inLockOrder is the order in which every transaction locks rows, so that none can deadlock with another.
func inLockOrder(a, b CounterID) int {
	return cmp.Or(cmp.Compare(a.Series, b.Series), cmp.Compare(a.Key, b.Key))
}

// ReceiptSeries holds the receipts of requests that had an id, under the key (subject, action, id).
const ReceiptSeries = 0

// Counter is the durable state of a counter, or a receipt.
type Counter struct {
	CounterID
	// Shape is that of the policy under which State was counted, and 0 if nothing has been. It is negative if State
	// lags behind the charges, and is then another number after each change to them.
	Shape int64
	State string
	Ends  int64
	Era   int64
}

// ChargeID names a charge.
type ChargeID struct {
	CounterID
	At, ID int64
}

const (
	// OpImport is the Op of a charge that was loaded from a file of past events.
	OpImport = "import"
	// OpVoid is the Op of a row that takes the place of a charge, so that the charge can never be stored.
	OpVoid = "void"
)

// notVoid is the condition that a row of charges is a charge.
const notVoid = `op <> '` + OpVoid + `'`

// Charge is one change to a durable counter.
type Charge struct {
	ChargeID
	Origin
	Policy  string
	Version int64
	// Amount is what the call did: negative for a refund. Net is what a recount takes from this row.
	Amount, Net int64
	Member      int64
	// Ends is when the charge stops counting under Shape, and Used the usage that it left.
	// An imported charge has none of the three.
	Shape, Ends, Used int64
	// Cap and Burst were in force for the request.
	Cap      policy.Amount
	Burst    int64
	Degraded bool
}

// Origin is the request that made a charge.
type Origin struct {
	Op, Action, Subject, RequestID string
	Cost                           int64
	// Attrs is a JSON object, or empty.
	Attrs string
}

// OldestCharge returns the time of the oldest charge that is retained in a series.
func (s *Store) OldestCharge(ctx context.Context, series int64) (at int64, found bool, err error) {
	var oldest sql.NullInt64
	err = s.reader.QueryRowContext(ctx, `SELECT min(at) FROM charges WHERE series = $1 AND `+notVoid, series).Scan(&oldest)
	return oldest.Int64, oldest.Valid, classify(err)
}

// The columns of the two tables, in the order in which both databases are given them.
const (
	counterColumns = "series, key, shape, state, ends_at, era"
	chargeColumns  = "series, key, at, id, shape, version, amount, net, member, ends_at, cap, burst, used, cost, " +
		"degraded, policy, op, action, subject, request_id, attrs"
)

func scanCounter(row interface{ Scan(...any) error }) (c Counter, err error) {
	var key, state []byte
	err = row.Scan(&c.Series, &key, &c.Shape, &state, &c.Ends, &c.Era)
	c.Key, c.State = policy.Key(key), string(state)
	return c, err
}

// numbers returns the twelve columns that follow a charge's key.
func (c *Charge) numbers() [12]int64 {
	return [...]int64{c.At, c.ID, c.Shape, c.Version, c.Amount, c.Net, c.Member, c.Ends, int64(c.Cap), c.Burst, c.Used, c.Cost}
}

// texts returns a charge's last six columns.
func (c *Charge) texts() [6]string {
	return [...]string{c.Policy, c.Op, c.Action, c.Subject, c.RequestID, c.Attrs}
}
