package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/freqcap/freqcap/internal/policy"
)

// analyse is collect for a query that groups very many rows.
func analyse[T any](ctx context.Context, s *Store, scan func(*sql.Rows) (T, error), query string, args ...any) (all []T, err error) {
	if s.pool == nil {
		return collect(ctx, s.reader, scan, query, args...)
	}
	err = s.transact(ctx, func(tx *sql.Tx) error {
		// One core and no compiling: the rest of the machine is deciding.
		if _, err := tx.ExecContext(ctx, `SET LOCAL work_mem = '128MB'; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0`); err != nil {
			return err
		}
		all, err = collect(ctx, tx, scan, query, args...)
		return err
	})
	return all, err
}

// TotalsQuery chooses counts. Its span must start and end on whole minutes.
type TotalsQuery struct {
	policy.Span
	// Policies chooses the counts of policies, and not those of actions.
	Policies bool
	// Names is nil to choose all.
	Names []string
	// Step, a number of minutes in milliseconds, cuts the span from its start. With 0 it stays whole.
	Step int64
	// Merged adds up all the names.
	Merged bool
}

// Total is the counts of a name from an instant on.
type Total struct {
	Name string
	At   int64
	Counts
}

// Totals returns the counts that are not zero, by name and then time.
func (s *Store) Totals(ctx context.Context, q TotalsQuery) ([]Total, error) {
	// Whole hours are read from their own rows, and only the rest from the minutes'.
	hours := policy.Span{From: Floor(q.From+Hour-1, Hour), Until: Floor(q.Until, Hour)}
	if hours.From >= hours.Until || q.Step%Hour != 0 || q.Step != 0 && hours.From != q.From {
		hours = policy.Span{From: q.Until, Until: q.Until}
	}
	var c conditions
	const part = `grain = ? AND kind = ? AND at >= ? AND at < ?`
	kind := totalKind(q.Policies)
	c.add(`(`+part+` OR `+part+` OR `+part+`)`, Minute, kind, q.From, hours.From, Hour, kind, hours.From, hours.Until, Minute, kind, hours.Until, q.Until)
	addIn(&c, "name", q.Names, asText)
	name, step := "name", q.Step
	if q.Merged {
		name = "substr(name, 1, 0)"
	}
	if step == 0 {
		step = max(1, q.Until-q.From)
	}
	return collect(ctx, s.reader, func(rows *sql.Rows) (t Total, err error) {
		err = rows.Scan(&t.Name, &t.At, &t.Decisions, &t.Allowed, &t.Refused, &t.Shadow, &t.Degraded, &t.Failed, &t.NoPolicy, &t.Folded)
		return t, err
	}, fmt.Sprintf(`SELECT %s, at - (at - %d) %% %d, %s FROM totals%s GROUP BY 1, 2 ORDER BY 1, 2`,
		name, q.From, step, forCounts("CAST(sum(#) AS BIGINT)"), c.where()), c.args...)
}

// Leader is a key's tallies over a span.
type Leader struct {
	Policy string
	Key    policy.Key
	// Periods is the number of hours or days that have a tally.
	Count, Periods, Last int64
}

// Leaders returns the keys of these policies (nil for all) with the highest tallies. Full caps are ranked by their days.
func (s *Store) Leaders(ctx context.Context, kind TallyKind, span policy.Span, policies []string, limit int) ([]Leader, error) {
	var c conditions
	c.add(`kind = ? AND at >= ? AND at < ?`, int64(kind), span.From, span.Until)
	addIn(&c, "policy", policies, asBytes)
	order := "3 DESC, 4 DESC"
	if kind == FullCaps {
		order = "4 DESC, 3 DESC"
	}
	return analyse(ctx, s, func(rows *sql.Rows) (l Leader, err error) {
		err = rows.Scan(&l.Policy, &l.Key, &l.Count, &l.Periods, &l.Last)
		return l, err
	}, fmt.Sprintf(`SELECT policy, key, CAST(sum(count) AS BIGINT), count(*), max(last_at) FROM tallies%s
		GROUP BY policy, key ORDER BY %s, 1, 2 LIMIT %d`, c.where(), order, limit), c.args...)
}

// countAtMost bounds the rows that one count reads.
const countAtMost = 20_000

// Consumes returns how many consumes were charged to a key in a span, up to 20,000. For a policy
// that is not durable it counts the decisions that were kept.
func (s *Store) Consumes(ctx context.Context, p *policy.Policy, key policy.Key, span policy.Span) (n int64, err error) {
	query, args := `SELECT 1 FROM charges WHERE key = $1 AND at >= $2 AND at < $3 AND series = $4 AND op = 'consume'`, []any{[]byte(key), span.From, span.Until, p.Series}
	if parts := key.Parts(); !p.Durable && p.Lead < len(parts) {
		const wanted = ` AND d.allowed AND d.op = 'consume' AND d.verdict LIKE $4`
		query = `SELECT 1 FROM decisions d WHERE subject = $1 AND at >= $2 AND at < $3` + wanted +
			` UNION ALL SELECT 1 FROM mentions m JOIN decisions d ON d.at = m.at AND d.id = m.id WHERE value = $1 AND m.at >= $2 AND m.at < $3` + wanted
		args[0], args[3] = []byte(parts[p.Lead]), `%{"p":"`+p.Name+`",%`
	}
	err = s.reader.QueryRowContext(ctx, fmt.Sprintf(`SELECT count(*) FROM (%s LIMIT %d) AS found`, query, countAtMost), args...).Scan(&n)
	return n, classify(err)
}

// Spread is an attribute value with its number of subjects or, in reverse, a subject with its number of values.
type Spread struct {
	Reverse        bool
	Attribute, One string
	Count          int64
	// Typical is the mean Count of the attribute, in this direction.
	Typical float64
}

// LinkFilter chooses links. Actions is nil to choose all, and Attribute may be left out.
type LinkFilter struct {
	policy.Span
	Actions   []string
	Attribute string
}

// Spreads returns the widest spreads in both directions. Each is weighed against what is typical
// of its attribute, so that a plan or a country, which everybody shares, does not hide an address.
func (s *Store) Spreads(ctx context.Context, f LinkFilter, limit int) ([]Spread, error) {
	var c conditions
	c.add(`at >= ? AND first_at < ?`, f.From, f.Until)
	c.addIf(f.Attribute != "", `attribute = ?`, []byte(f.Attribute))
	addIn(&c, "action", f.Actions, asBytes)
	return analyse(ctx, s, func(rows *sql.Rows) (x Spread, err error) {
		err = rows.Scan(&x.Reverse, &x.Attribute, &x.One, &x.Count, &x.Typical)
		return x, err
	}, fmt.Sprintf(`WITH pairs AS (SELECT DISTINCT value, attribute, subject FROM links%s),
		spreads AS (SELECT false AS reverse, attribute, value AS one, count(*) AS n FROM pairs GROUP BY value, attribute
			UNION ALL SELECT true, attribute, subject, count(*) FROM pairs GROUP BY subject, attribute),
		usual AS (SELECT reverse, attribute, CAST(avg(n) AS DOUBLE PRECISION) AS typical FROM spreads GROUP BY reverse, attribute)
		SELECT reverse, attribute, one, n, typical FROM spreads JOIN usual USING (reverse, attribute) WHERE n > 1
		ORDER BY n / (typical * typical) DESC, one LIMIT %d`, c.where(), limit), c.args...)
}

// LinksOf returns up to limit links of a subject, and as many of an attribute value, latest first.
func (s *Store) LinksOf(ctx context.Context, value string, limit int) ([]Link, error) {
	// The inner limit keeps a value that everybody shares from being sorted whole.
	half := func(column string) string {
		return fmt.Sprintf(`SELECT * FROM (SELECT * FROM (SELECT value, attribute, subject, action, at FROM links WHERE %s = $1 LIMIT %d) AS some_links
			ORDER BY at DESC LIMIT %d) AS latest`, column, 10*limit, limit)
	}
	return collect(ctx, s.reader, func(rows *sql.Rows) (l Link, err error) {
		err = rows.Scan(&l.Value, &l.Attribute, &l.Subject, &l.Action, &l.At)
		return l, err
	}, half("subject")+` UNION ALL `+half("value"), []byte(value))
}
