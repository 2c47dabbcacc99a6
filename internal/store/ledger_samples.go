package store

import (
	"context"
	"database/sql"

	"github.com/freqcap/freqcap/internal/request"
)

// Sample is a request that stands for others of its action and form.
type Sample struct {
	request.Event
	// Form is a hash of which attributes the request had, and whether it had a subject.
	Form int64
}

const (
	maxSamples = 10_000
	sampleLife = 7 * 24 * 60 * 60 * 1000
)

// SaveSamples replaces the samples of the same action and form, which must be in order, and drops
// those that are a week older than now or past the newest ten thousand.
func (s *Store) SaveSamples(ctx context.Context, samples []Sample, now int64) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		err := insertAll(ctx, s, tx, `INSERT INTO samples (action, form, at, subject, cost, attrs)`, `ON CONFLICT (action, form)
			DO UPDATE SET at = excluded.at, subject = excluded.subject, cost = excluded.cost, attrs = excluded.attrs`,
			samples, func(s Sample) ([]any, error) {
				return []any{s.Action, s.Form, s.At, s.Subject, request.CostOf(&s.Request), request.FormatAttrs(s.Attrs)}, nil
			})
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `DELETE FROM samples WHERE at < $1
			OR at <= (SELECT at FROM samples ORDER BY at DESC LIMIT 1 OFFSET $2)`, now-sampleLife, maxSamples)
		return err
	})
}

// Samples returns a recent request of each action and form, newest first.
func (s *Store) Samples(ctx context.Context) ([]request.Event, error) {
	return collect(ctx, s.reader, func(rows *sql.Rows) (e request.Event, err error) {
		var attrs []byte
		if err = rows.Scan(&e.Action, &e.At, &e.Subject, &e.Cost, &attrs); err == nil {
			e.Attrs, err = request.ParseAttrs(attrs)
		}
		return e, err
	}, `SELECT action, at, subject, cost, attrs FROM samples ORDER BY at DESC, action`)
}
