package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json/v2"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// The grains in which traffic is counted, in milliseconds.
const (
	Minute int64 = 60_000
	Hour         = 60 * Minute
	Day          = 24 * Hour
)

// Floor returns the start of the minute, hour or UTC day that holds an instant.
func Floor(at, grain int64) int64 { return at - at%grain }

// Counts is what became of some consumes and records.
type Counts struct {
	Decisions int64 `json:"decisions"`
	Allowed   int64 `json:"allowed"`
	// Refused and Shadow, for a policy, are what it refused itself, and what it would have in shadow.
	Refused  int64 `json:"refused"`
	Shadow   int64 `json:"would_refuse"`
	Degraded int64 `json:"degraded"`
	// Failed calls got an error and no decision. They, and NoPolicy, are counted for actions only.
	Failed   int64 `json:"failed"`
	NoPolicy int64 `json:"no_policy"`
	// Folded is how many left less than their full detail.
	Folded int64 `json:"folded"`
}

// Add adds other counts to c.
func (c *Counts) Add(o Counts) {
	*c = Counts{c.Decisions + o.Decisions, c.Allowed + o.Allowed, c.Refused + o.Refused, c.Shadow + o.Shadow,
		c.Degraded + o.Degraded, c.Failed + o.Failed, c.NoPolicy + o.NoPolicy, c.Folded + o.Folded}
}

// TotalID names the counts of a policy, or of an action, from an instant on.
type TotalID struct {
	Name   string
	At     int64
	Policy bool
}

// OtherActions is the name under which actions are counted once there are too many different ones.
const OtherActions = ""

func totalKind(isPolicy bool) string {
	if isPolicy {
		return "policy"
	}
	return "action"
}

// Decision is one call with its answer.
type Decision struct {
	// Event has no Attrs: they are in RawAttrs, as a JSON object or nothing.
	request.Event
	RawAttrs string
	// Serial orders a replica's decisions of one millisecond.
	Serial  int64
	Allowed bool
	Verdict
}

// Verdict holds those parts of a Decision that no query looks at.
type Verdict struct {
	Reason   wire.Reason `json:"reason,omitempty"`
	Retry    int64       `json:"retry,omitzero"`
	Degraded bool        `json:"degraded,omitzero"`
	Resets   []string    `json:"resets,omitempty"`
	Marks    []Mark      `json:"marks,omitempty"`
}

// Mark is one policy's part in a decision.
type Mark struct {
	Policy  string   `json:"p"`
	Version int      `json:"v"`
	Key     []string `json:"k"`
	// Limit is nil where there is none.
	Limit   *int64 `json:"l,omitzero"`
	Used    int64  `json:"u,omitzero"`
	Refuses bool   `json:"r,omitzero"`
	Banned  bool   `json:"b,omitzero"`
	Shadow  bool   `json:"s,omitzero"`
}

// TallyKind is what a tally counts.
type TallyKind int

// The kinds of tally.
const (
	Refusals TallyKind = iota
	ShadowRefusals
	Refunds
	// FullCaps counts allowed calls that left nothing remaining.
	FullCaps
	TallyKinds
)

// Grain returns the stretch of time that one tally of this kind covers.
func (k TallyKind) Grain() int64 {
	if k == FullCaps {
		return Day
	}
	return Hour
}

// Tally is how often something happened to one key, from At on.
type Tally struct {
	Kind        TallyKind
	At          int64
	Policy      string
	Key         policy.Key
	Count, Last int64
}

// Link says that a subject sent an attribute value with an action, on the day that starts at At.
type Link struct {
	Value, Attribute, Subject, Action string
	At                                int64
}

// Recording is a batch of what one recorder saw.
type Recording struct {
	// Batch is above that of the recorder's every earlier recording.
	Recorder, Batch int64
	At              int64
	// Totals are by the minute.
	Totals    map[TotalID]*Counts
	Decisions []Decision
	Tallies   []Tally
	Links     []Link
}

// SaveRecording stores all of a recording or none. Storing it again does nothing.
// Rows are written in key order, so that replicas cannot deadlock.
func (s *Store) SaveRecording(ctx context.Context, r *Recording) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if s.pool != nil {
			if _, err := tx.ExecContext(ctx, guardPostgres); err != nil {
				return err
			}
		}
		isNew, err := changes(tx.ExecContext(ctx, `INSERT INTO recorders (id, batch, at) VALUES ($1, $2, $3) ON CONFLICT (id)
			DO UPDATE SET batch = excluded.batch, at = excluded.at WHERE recorders.batch < excluded.batch`, r.Recorder, r.Batch, r.At))
		if isNew == 0 {
			return err
		}
		for _, save := range []func(context.Context, *sql.Tx, *Recording) error{s.saveDecisions, s.saveLinks, s.saveTallies, s.saveTotals} {
			if err := save(ctx, tx, r); err != nil {
				return err
			}
		}
		return nil
	})
}

const decisionColumns = `at, id, cost, max_wait, partial, allowed, op, action, subject, request_id, attrs, verdict`

func (s *Store) saveDecisions(ctx context.Context, tx *sql.Tx, r *Recording) error {
	var mentions [][]any
	err := insertAll(ctx, s, tx, `INSERT INTO decisions (`+decisionColumns+`)`, ``, r.Decisions, func(d Decision) ([]any, error) {
		known := []string{d.Subject, d.Action}
		for _, m := range d.Marks {
			for _, part := range m.Key {
				if !slices.Contains(known, part) {
					known, mentions = append(known, part), append(mentions, []any{[]byte(part), d.At, d.Serial})
				}
			}
		}
		verdict, err := json.Marshal(d.Verdict)
		return []any{d.At, d.Serial, d.Cost, d.MaxWaitMS, d.Partial, d.Allowed, string(d.Op), d.Action, []byte(d.Subject),
			d.ID, d.RawAttrs, string(verdict)}, err
	})
	if err != nil {
		return err
	}
	return insertAll(ctx, s, tx, `INSERT INTO mentions (value, at, id)`, ``, mentions, func(row []any) ([]any, error) { return row, nil })
}

func (s *Store) saveLinks(ctx context.Context, tx *sql.Tx, r *Recording) error {
	slices.SortFunc(r.Links, func(a, b Link) int {
		return cmp.Or(strings.Compare(a.Value, b.Value), strings.Compare(a.Attribute, b.Attribute),
			strings.Compare(a.Subject, b.Subject), strings.Compare(a.Action, b.Action), cmp.Compare(a.At, b.At))
	})
	type span struct {
		Link
		last int64
	}
	var spans []span
	for _, link := range r.Links {
		if n := len(spans); n == 0 || (Link{link.Value, link.Attribute, link.Subject, link.Action, spans[n-1].At}) != spans[n-1].Link {
			spans = append(spans, span{Link: link})
		}
		spans[len(spans)-1].last = link.At
	}
	return insertAll(ctx, s, tx, `INSERT INTO links (value, attribute, subject, action, first_at, at)`,
		`ON CONFLICT (value, attribute, subject, action) DO UPDATE SET at = excluded.at WHERE links.at < excluded.at`,
		spans, func(l span) ([]any, error) {
			return []any{[]byte(l.Value), []byte(l.Attribute), []byte(l.Subject), []byte(l.Action), l.At, l.last}, nil
		})
}

func (s *Store) saveTallies(ctx context.Context, tx *sql.Tx, r *Recording) error {
	slices.SortFunc(r.Tallies, func(a, b Tally) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.At, b.At), strings.Compare(a.Policy, b.Policy), cmp.Compare(a.Key, b.Key))
	})
	return insertAll(ctx, s, tx, `INSERT INTO tallies (kind, at, policy, key, count, last_at)`,
		`ON CONFLICT (kind, at, policy, key) DO UPDATE SET count = tallies.count + excluded.count, last_at = excluded.last_at`,
		r.Tallies, func(t Tally) ([]any, error) {
			return []any{int64(t.Kind), t.At, []byte(t.Policy), []byte(t.Key), t.Count, t.Last}, nil
		})
}

var countColumns = []string{"decisions", "allowed", "refused", "shadow", "degraded", "failed", "no_policy", "folded"}

// forCounts writes a template, in which # stands for a column, once for each of the counts.
func forCounts(template string) string {
	terms := make([]string, len(countColumns))
	for i, column := range countColumns {
		terms[i] = strings.ReplaceAll(template, "#", column)
	}
	return strings.Join(terms, ", ")
}

func (s *Store) saveTotals(ctx context.Context, tx *sql.Tx, r *Recording) error {
	for _, grain := range []int64{Minute, Hour} {
		sums := map[TotalID]*Counts{}
		var ids []TotalID
		for id, counts := range r.Totals {
			if id.At = Floor(id.At, grain); sums[id] == nil {
				sums[id], ids = &Counts{}, append(ids, id)
			}
			sums[id].Add(*counts)
		}
		slices.SortFunc(ids, func(a, b TotalID) int {
			return cmp.Or(strings.Compare(totalKind(a.Policy), totalKind(b.Policy)), cmp.Compare(a.At, b.At), strings.Compare(a.Name, b.Name))
		})
		err := insertAll(ctx, s, tx, `INSERT INTO totals (grain, kind, at, name, `+forCounts("#")+`)`,
			`ON CONFLICT (grain, kind, at, name) DO UPDATE SET `+forCounts("# = totals.# + excluded.#"), ids, func(id TotalID) ([]any, error) {
				c := sums[id]
				return []any{grain, totalKind(id.Policy), id.At, id.Name,
					c.Decisions, c.Allowed, c.Refused, c.Shadow, c.Degraded, c.Failed, c.NoPolicy, c.Folded}, nil
			})
		if err != nil {
			return err
		}
	}
	return nil
}
