package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

func scanDecision(rows *sql.Rows) (d Decision, err error) {
	var verdict []byte
	err = rows.Scan(&d.At, &d.Serial, &d.Cost, &d.MaxWaitMS, &d.Partial, &d.Allowed, &d.Op, &d.Action, &d.Subject, &d.ID, &d.RawAttrs, &verdict)
	if err == nil && len(verdict) > 0 {
		err = json.Unmarshal(verdict, &d.Verdict)
	}
	return d, err
}

func byTime(a, b Decision) int {
	return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Serial, b.Serial))
}

// DecisionsOf returns the latest decisions before an instant that have this value as their subject
// or in a key, newest first.
func (s *Store) DecisionsOf(ctx context.Context, value string, before int64, limit int) ([]Decision, error) {
	found, err := collect(ctx, s.reader, scanDecision, fmt.Sprintf(`
		SELECT * FROM (SELECT %[1]s FROM decisions WHERE subject = $1 AND at < $2 ORDER BY at DESC LIMIT %[2]d) AS own
		UNION ALL SELECT %[1]s FROM (SELECT at, id FROM mentions WHERE value = $1 AND at < $2 ORDER BY at DESC LIMIT %[2]d) AS named
			JOIN decisions USING (at, id)`, decisionColumns, limit), []byte(value), before)
	slices.SortFunc(found, func(a, b Decision) int { return byTime(b, a) })
	return found[:min(len(found), limit)], err
}

func scanCharge(rows *sql.Rows) (c Charge, err error) {
	err = rows.Scan(&c.Series, &c.Key, &c.At, &c.ID, &c.Shape, &c.Version, &c.Amount, &c.Net, &c.Member, &c.Ends, &c.Cap, &c.Burst,
		&c.Used, &c.Cost, &c.Degraded, &c.Policy, &c.Op, &c.Action, &c.Subject, &c.RequestID, &c.Attrs)
	return c, err
}

// ChargesOf returns a counter's latest charges before an instant, newest first.
func (s *Store) ChargesOf(ctx context.Context, id CounterID, before int64, limit int) ([]Charge, error) {
	return collect(ctx, s.reader, scanCharge, fmt.Sprintf(`SELECT %s FROM charges WHERE series = $1 AND key = $2 AND at < $3
		AND %s ORDER BY at DESC, id DESC LIMIT %d`, chargeColumns, notVoid, limit), id.Series, []byte(id.Key), before)
}

// KeysFrom returns, for each series, up to limit keys that start with this value.
func (s *Store) KeysFrom(ctx context.Context, series []int64, value string, limit int) (all []CounterID, err error) {
	for series = slices.Sorted(slices.Values(series)); len(series) > 0; {
		var c conditions
		asked := series[:min(len(series), 1000)]
		addIn(&c, "series", asked, func(n int64) any { return n })
		c.add(`key >= ? AND key < ?`, []byte(value+"\x00"), []byte(value+"\x01"))
		found, err := collect(ctx, s.reader, func(rows *sql.Rows) (id CounterID, err error) {
			err = rows.Scan(&id.Series, &id.Key)
			return id, err
		}, fmt.Sprintf(`SELECT series, key FROM counters%s ORDER BY series, key LIMIT %d`, c.where(), limit), c.args...)
		if err != nil {
			return nil, err
		}
		next := slices.Max(asked) + 1
		if len(found) == limit { // the last series is read again, unless it had the whole limit to itself
			next = max(found[limit-1].Series, found[0].Series+1)
		}
		all = append(all, slices.DeleteFunc(found, func(id CounterID) bool { return id.Series >= next })...)
		series = slices.DeleteFunc(series, func(n int64) bool { return n < next })
	}
	return all, nil
}

// addPart requires that one of the values of the column `key` is this one.
func (s *Store) addPart(c *conditions, value string) {
	inside := `instr(key, ?) > 0`
	if s.pool != nil {
		inside = `position(? IN key) > 0`
	}
	c.add(`(key >= ? AND key < ? OR `+inside+`)`, []byte(value+"\x00"), []byte(value+"\x01"), []byte("\x00"+value+"\x00"))
}

// ExceptionsWith returns the overrides and bans that have this value in their key, removed or not.
func (s *Store) ExceptionsWith(ctx context.Context, value string, limit int) ([]Exception, error) {
	var c conditions
	s.addPart(&c, value)
	return collect(ctx, s.reader, scanException, fmt.Sprintf(`%s%s LIMIT %d`, selectExceptions, c.where(), limit), c.args...)
}

// Traffic returns the calls of a span in time order: the decisions that were kept, and the durable
// charges of those that were not. Actions is nil to choose all. If a span of more than a
// millisecond holds more than limit of either, it returns nothing and false.
func (s *Store) Traffic(ctx context.Context, span policy.Span, actions []string, limit int) (calls []Decision, fits bool, err error) {
	var c conditions
	c.add(`at >= ? AND at < ?`, span.From, span.Until)
	addIn(&c, "action", actions, asText)
	tail := c.where()
	bound := ""
	if span.Until-span.From > 1 {
		bound = fmt.Sprintf(" LIMIT %d", limit+1)
	}
	calls, err = collect(ctx, s.reader, scanDecision, `SELECT at, id, cost, max_wait, partial, allowed, op, action, subject, request_id, attrs,
		CASE WHEN op = 'reset' THEN verdict ELSE '' END FROM decisions`+tail+bound, c.args...)
	if err != nil || bound != "" && len(calls) > limit {
		return nil, false, err
	}
	// A call that charged several counters has the same id in each, or the odd one after it.
	charged, err := collect(ctx, s.reader, scanDecision, `SELECT at, id / 2, cost, 0, false, true, op, action, subject, request_id, attrs, ''
		FROM charges`+tail+` AND op IN ('consume', 'record', 'refund', 'import')`+bound, c.args...)
	if err != nil || bound != "" && len(charged) > limit {
		return nil, false, err
	}
	return merge(calls, charged), true, nil
}

// merge adds to the kept decisions each charged call that is not among them.
func merge(kept, charged []Decision) []Decision {
	type call struct {
		at              int64
		op              wire.Op
		action, subject string
	}
	known := make(map[call]int, len(kept))
	for i := range kept {
		if d := &kept[i]; d.Allowed {
			known[call{d.At, d.Op, d.Action, d.Subject}]++
		}
	}
	slices.SortFunc(kept, byTime)
	slices.SortFunc(charged, byTime)
	var missing []Decision
	for _, d := range slices.CompactFunc(charged, func(a, b Decision) bool { return byTime(a, b) == 0 }) {
		if c := (call{d.At, d.Op, d.Action, d.Subject}); known[c] > 0 {
			known[c]--
		} else {
			missing = append(missing, d)
		}
	}
	if len(missing) > 0 {
		kept = append(kept, missing...)
		slices.SortStableFunc(kept, func(a, b Decision) int { return cmp.Compare(a.At, b.At) })
	}
	return kept
}
