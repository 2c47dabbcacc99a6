package store

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"slices"

	"github.com/freqcap/freqcap/internal/policy"
)

// ErasedReason is that of a tombstone left by an erasure, which retention drops early.
const ErasedReason = "(erased)"

func scanCounterID(rows *sql.Rows) (id CounterID, err error) {
	err = rows.Scan(&id.Series, &id.Key)
	return id, err
}

// CountersWith returns the counters and receipts that have this value in their key.
func (s *Store) CountersWith(ctx context.Context, value string) ([]CounterID, error) {
	var c conditions
	s.addPart(&c, value)
	return collect(ctx, s.reader, scanCounterID, `SELECT series, key FROM counters`+c.where(), c.args...)
}

// CountersChargedBy returns the counters that have a charge made by this subject.
func (s *Store) CountersChargedBy(ctx context.Context, subject string) ([]CounterID, error) {
	return collect(ctx, s.reader, scanCounterID, `SELECT DISTINCT series, key FROM charges WHERE subject = $1`, subject)
}

// EraseCounter drops a counter with all its charges, and returns how many those were.
func (s *Store) EraseCounter(ctx context.Context, id CounterID) (charges int64, err error) {
	const where = ` WHERE series = $1 AND key = $2`
	for n := int64(rowsPerStep); n == rowsPerStep && err == nil; charges += n {
		err = s.locked(ctx, []CounterID{id}, func(tx *sql.Tx) (err error) {
			if n, err = changes(tx.ExecContext(ctx, `DELETE FROM charges`+s.someRows("charges", where), id.Series, []byte(id.Key))); err == nil && n < rowsPerStep {
				_, err = tx.ExecContext(ctx, `DELETE FROM counters`+where, id.Series, []byte(id.Key))
			}
			return err
		})
	}
	return charges, err
}

// Anonymise takes a subject, with its ids and attributes, out of a counter's charges. They still count.
func (s *Store) Anonymise(ctx context.Context, id CounterID, subject string) (charges int64, err error) {
	// They are found before the lock is taken, as a counter that many share may have very many.
	const where = ` WHERE series = $1 AND key = $2 AND subject = $3`
	times, err := collect(ctx, s.reader, scanOne[int64], `SELECT DISTINCT at FROM charges`+where, id.Series, []byte(id.Key), subject)
	for chunk := range slices.Chunk(times, rowsPerStep) {
		c := conditions{args: []any{id.Series, []byte(id.Key), subject}}
		addIn(&c, "at", chunk, func(at int64) any { return at })
		err := s.locked(ctx, []CounterID{id}, func(tx *sql.Tx) error {
			n, err := changes(tx.ExecContext(ctx, `UPDATE charges SET subject = '', request_id = '', attrs = ''`+where+` AND `+c.terms[0], c.args...))
			charges += n
			return err
		})
		if err != nil {
			return charges, err
		}
	}
	return charges, err
}

// PolicyKey is one key of the policy of some name.
type PolicyKey struct {
	Policy string
	Key    policy.Key
}

// NamedKeysWith returns the keys that have this value, among the tallies, the exceptions and the history.
func (s *Store) NamedKeysWith(ctx context.Context, value string) (all []PolicyKey, err error) {
	var c conditions
	s.addPart(&c, value)
	for _, from := range []string{`policy, key FROM tallies`, `policy, key FROM exceptions`, `name, key FROM history`} {
		found, err := collect(ctx, s.reader, func(rows *sql.Rows) (k PolicyKey, err error) {
			err = rows.Scan(&k.Policy, &k.Key)
			return k, err
		}, `SELECT DISTINCT `+from+c.where(), c.args...)
		if all = append(all, found...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// EraseKey removes a key's overrides and bans, and returns how many there were. Its history stays, without the key or the reasons.
func (e *Edit) EraseKey(ctx context.Context, k PolicyKey, now int64) (int64, error) {
	_, err := e.tx.ExecContext(ctx, `UPDATE history SET key = NULL, reason = $3 WHERE name = $1 AND key = $2`, k.Policy, []byte(k.Key), ErasedReason)
	if err != nil {
		return 0, err
	}
	return changes(e.tx.ExecContext(ctx, `UPDATE exceptions SET removed = true, reason = $3, saved_at = $4, revision = $5
		WHERE policy = $1 AND key = $2 AND reason <> $3`, k.Policy, []byte(k.Key), ErasedReason, now, e.Next()))
}

// EraseDetail drops what was recorded of a subject and of its keys, and returns the number of rows.
// With asValue, so goes what other subjects sent with that value in a key or an attribute.
func (s *Store) EraseDetail(ctx context.Context, subject string, keys []PolicyKey, asValue bool) (erased int64, err error) {
	type rows struct {
		table, where string
		args         []any
	}
	raw := []any{[]byte(subject)}
	var all []rows
	if asValue {
		all = []rows{{"decisions", `(at, id) IN (SELECT at, id FROM mentions WHERE value = $1)`, raw}, {"mentions", `value = $1`, raw}, {"links", `value = $1`, raw}}
	}
	all = append(all, rows{"mentions", `(at, id) IN (SELECT at, id FROM decisions WHERE subject = $1)`, raw},
		rows{"decisions", `subject = $1`, raw}, rows{"links", `subject = $1`, raw}, rows{"samples", `subject = $1`, []any{subject}},
		rows{"jobs", `kind = 'backtest' AND ` + s.holds("detail"), []any{`"subject":` + quoted(subject)}})
	for _, k := range keys {
		all = append(all, rows{"tallies", `policy = $1 AND key = $2`, []any{[]byte(k.Policy), []byte(k.Key)}})
	}
	for _, r := range all {
		n, err := s.dropAll(ctx, r.table, r.where, ctx.Err, r.args...)
		if erased += n; err != nil {
			return erased, err
		}
	}
	return erased, nil
}

// holds returns the condition that a text column contains $1.
func (s *Store) holds(column string) string {
	if s.pool == nil {
		return `instr(` + column + `, $1) > 0`
	}
	return `strpos(` + column + `, $1) > 0`
}

func quoted(text string) string {
	quoted, _ := json.Marshal(text) // it is valid UTF-8
	return string(quoted)
}

// JobsNaming returns the jobs in whose findings this value stands.
func (s *Store) JobsNaming(ctx context.Context, value string) ([]Job, error) {
	return s.jobs(ctx, `findings`, ` WHERE `+s.holds("findings"), quoted(value))
}

// ReplaceFindings overwrites those of a job.
func (s *Store) ReplaceFindings(ctx context.Context, id int64, findings string) error {
	_, err := s.writer.ExecContext(ctx, `UPDATE jobs SET findings = $2 WHERE id = $1`, id, findings)
	return classify(err)
}

// DeliveriesNaming returns the alerts in whose body this value stands.
func (s *Store) DeliveriesNaming(ctx context.Context, value string) ([]Delivery, error) {
	return collect(ctx, s.reader, scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries WHERE `+s.holds("body"), quoted(value))
}

// DeleteDelivery drops an alert, sent or not.
func (s *Store) DeleteDelivery(ctx context.Context, d *Delivery) error {
	_, err := s.writer.ExecContext(ctx, `DELETE FROM deliveries WHERE webhook = $1 AND id = $2`, d.Webhook, d.ID)
	return classify(err)
}
