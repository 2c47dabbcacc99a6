package store

import (
	"context"
	"database/sql"
)

const (
	standingCharges = ` FROM charges WHERE series = $1 AND key = $2 AND at >= $3 AND net > 0`
	readHistory     = `SELECT at, net, member, shape, ends_at, cap, burst, action, subject, cost, attrs` +
		standingCharges + ` ORDER BY at, id LIMIT $4`
	readMergedHistory = `SELECT max(at), CAST(sum(net) AS BIGINT), member, shape, max(ends_at), cap, burst,
		max(action), max(subject), max(cost), max(attrs)` +
		standingCharges + ` GROUP BY at / $4, member, shape, cap, burst ORDER BY 1, min(id)`
)

// historySteps is about how many charges LongHistory returns at most.
const historySteps = 20_000

func scanHistory(row interface{ Scan(...any) error }) (c Charge, err error) {
	err = row.Scan(&c.At, &c.Net, &c.Member, &c.Shape, &c.Ends, (*int64)(&c.Cap), &c.Burst,
		&c.Action, &c.Subject, &c.Cost, &c.Attrs)
	return c, err
}

// LongHistory returns what stands of a counter's charges from an instant on, oldest first, and takes no lock. Where
// there are very many, close ones come merged into the later. Only At, Net, Member, Shape, Ends, Cap, Burst and what
// expressions read of the Origin are set.
func (s *Store) LongHistory(ctx context.Context, id CounterID, since int64) ([]Charge, error) {
	var count, span int64
	args := append(id.values(), since)
	const measure = `SELECT count(*), coalesce(max(at) - min(at), 0)` + standingCharges
	if err := s.reader.QueryRowContext(ctx, measure, args...).Scan(&count, &span); err != nil {
		return nil, classify(err)
	}
	grain := int64(1)
	if count > historySteps {
		grain += span / historySteps
	}
	scan := func(rows *sql.Rows) (Charge, error) { return scanHistory(rows) }
	return collect(ctx, s.reader, scan, readMergedHistory, append(args, grain)...)
}
