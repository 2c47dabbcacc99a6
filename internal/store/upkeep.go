package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/freqcap/freqcap/internal/policy"
)

// Account is a counter's row, without its state, and the time of its oldest charge.
type Account struct {
	CounterID
	Shape, Ends int64
	// Oldest is policy.Forever if it has no charges.
	Oldest int64
	// Receipt is the state of a row that holds a receipt, and empty for a counter.
	Receipt string
}

// MayBeLive reports whether the row may hold usage that lasts past an instant, under its policy, which may be nil.
func (a Account) MayBeLive(p *policy.Policy, at int64) bool {
	return p != nil && p.Durable && a.Shape != 0 && (a.Ends > at || a.Shape != p.Shape)
}

// Accounts returns up to limit rows of the ledger that follow one, in key order. It takes no lock.
func (s *Store) Accounts(ctx context.Context, after CounterID, limit int) ([]Account, error) {
	return collect(ctx, s.reader, func(rows *sql.Rows) (a Account, err error) {
		err = rows.Scan(&a.Series, &a.Key, &a.Shape, &a.Ends, &a.Oldest, &a.Receipt)
		return a, err
	}, fmt.Sprintf(`SELECT series, key, shape, ends_at,
		coalesce((SELECT at FROM charges WHERE series = c.series AND key = c.key ORDER BY series, key, at LIMIT 1), %d),
		CASE WHEN series = %d THEN state ELSE '' END
		FROM counters c WHERE (series, key) > ($1, $2)
		ORDER BY series, key LIMIT %d`, policy.Forever, ReceiptSeries, limit), after.Series, []byte(after.Key))
}

// Pruning asks that some counters of one series lose their old charges.
type Pruning struct {
	Series int64
	Keys   []policy.Key
	// Before is the instant before which charges go, unless they are stamped to count past Ended under Shape.
	Before, Shape int64
	// A counter that is left with no charges goes too, if its state has ended by Ended.
	Ended int64
}

// Prune does one bounded step of a pruning, and returns what it dropped and whether there is more.
func (s *Store) Prune(ctx context.Context, p Pruning) (charges, counters int64, more bool, err error) {
	ids := make([]CounterID, len(p.Keys))
	for i, key := range p.Keys {
		ids[i] = CounterID{p.Series, key}
	}
	var old, empty conditions
	old.add(`series = ? AND at < ? AND NOT (shape = ? AND ends_at > ?)`, p.Series, p.Before, p.Shape, p.Ended)
	empty.add(`series = ? AND ends_at <= ? AND NOT EXISTS (SELECT 1 FROM charges WHERE series = counters.series AND key = counters.key LIMIT 1 OFFSET 0)`, p.Series, p.Ended)
	addIn(&old, "key", p.Keys, asBytes)
	addIn(&empty, "key", p.Keys, asBytes)
	err = s.locked(ctx, ids, func(tx *sql.Tx) (err error) {
		if charges, err = changes(tx.ExecContext(ctx, `DELETE FROM charges`+s.someRows("charges", old.where()), old.args...)); err != nil {
			return err
		}
		counters, err = changes(tx.ExecContext(ctx, `DELETE FROM counters`+empty.where(), empty.args...))
		return err
	})
	return charges, counters, charges == rowsPerStep, err
}

// Expiry says what DropOld drops: rows from before these instants.
type Expiry struct {
	Detail, Hours int64
	// Erased is for the tombstones of an erasure, which every replica must have read first.
	Erased int64
}

// DropOld drops old rows from outside the ledger, a step at a time, and calls between after each.
func (s *Store) DropOld(ctx context.Context, e Expiry, between func() error) (dropped int64, err error) {
	for _, old := range []struct {
		table, where string
		before       int64
	}{
		{"exceptions", `removed AND reason = '` + ErasedReason + `' AND saved_at < $1`, e.Erased},
		{"exceptions", fmt.Sprintf(`saved_at < $1 AND (removed OR ends_at + %d < $1)`, policy.LadderMemory), e.Detail},
		{"decisions", `at < $1`, e.Detail},
		{"mentions", `at < $1`, e.Detail},
		{"tallies", fmt.Sprintf(`kind IN (%d, %d, %d, %d) AND at < $1`, Refusals, ShadowRefusals, Refunds, FullCaps), Floor(e.Detail, Day)},
		{"links", `at < $1`, Floor(e.Detail, Day)},
		{"totals", fmt.Sprintf(`grain = %d AND kind IN ('action', 'policy') AND at < $1`, Minute), e.Detail},
		{"totals", fmt.Sprintf(`grain = %d AND kind IN ('action', 'policy') AND at < $1`, Hour), e.Hours},
		{"samples", `at < $1`, e.Detail},
		{"recorders", `at < $1`, e.Detail},
		{"deliveries", `at < $1`, e.Detail},
		// An audit's last period, and its last findings, stay however old they are.
		{"jobs", `at < $1 AND state <> 'running' AND (kind = 'backtest'
			OR id < (SELECT max(id) FROM jobs later WHERE later.kind = jobs.kind AND later.state = 'done' AND (later.period IS NOT NULL OR jobs.period IS NULL)))`, e.Detail},
	} {
		n, err := s.dropAll(ctx, old.table, old.where, between, old.before)
		if dropped += n; err != nil {
			return dropped, err
		}
	}
	return dropped, nil
}

// Posting is what a check of the ledger needs of a charge.
type Posting struct {
	ChargeID
	Shape, Version, Amount, Net, Member, Ends, Burst, Used int64
	Cap                                                    policy.Amount
	Consume, Degraded                                      bool
}

// Postings returns up to limit charges that follow one, by counter and then time.
func (s *Store) Postings(ctx context.Context, after ChargeID, limit int) ([]Posting, error) {
	return collect(ctx, s.reader, func(rows *sql.Rows) (p Posting, err error) {
		var key []byte
		err = rows.Scan(&p.Series, &key, &p.At, &p.ID, &p.Shape, &p.Version, &p.Amount, &p.Net, &p.Member, &p.Ends, &p.Burst, &p.Used,
			(*int64)(&p.Cap), &p.Consume, &p.Degraded)
		if string(key) != string(after.Key) {
			after.Key = policy.Key(key)
		}
		p.Key = after.Key
		return p, err
	}, fmt.Sprintf(`SELECT series, key, at, id, shape, version, amount, net, member, ends_at, burst, used, cap, op = 'consume', degraded
		FROM charges WHERE (series, key, at, id) > ($1, $2, $3, $4) AND %s ORDER BY series, key, at, id LIMIT %d`, notVoid, limit),
		after.Series, []byte(after.Key), after.At, after.ID)
}
