package store

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"fmt"

	"github.com/freqcap/freqcap/internal/policy"
)

// The kinds of thing that history tells of.
const (
	PolicyEntry   = "policy"
	OverrideEntry = "override"
	BanEntry      = "ban"
	CounterEntry  = "counter"
	KeyEntry      = "key"
	ErasureEntry  = "erasure"
	WebhookEntry  = "webhook"
)

// SystemAuthor is the author of what freqcap does by itself.
const SystemAuthor = "freqcap"

// Entry is one line of history.
type Entry struct {
	// ID is set by the store. Entries commit in the order of their IDs.
	ID     int64
	At     int64
	Author string
	Kind   string
	Verb   string
	// Name is that of the policy, or of the API key.
	Name string
	// Key is nil unless the entry concerns one counter.
	Key    *policy.Key
	Reason string
	Detail
}

// Detail holds those parts of an Entry that only some kinds have.
type Detail struct {
	// Actions lists the action patterns that the change concerned. Empty stands for all.
	Actions []string       `json:"actions,omitempty"`
	Version int            `json:"version,omitzero"`
	Limit   *policy.Amount `json:"limit,omitzero"`
	Burst   int64          `json:"burst,omitzero"`
	From    int64          `json:"from,omitzero"`
	Until   int64          `json:"until,omitzero"`
	Shadow  bool           `json:"shadow,omitzero"`
	Summary string         `json:"summary,omitempty"`
}

// HistoryFilter chooses entries. Any field but Limit may be left out.
type HistoryFilter struct {
	Kind, Name, Author string
	Key                *policy.Key
	From, Until        int64
	// Before is the ID of the last entry of the page before.
	Before int64
	Limit  int
}

const historyColumns = `id, saved_at, author, kind, verb, name, key, reason, detail`

func scanEntry(rows *sql.Rows) (e Entry, err error) {
	var key sql.NullString
	var detail []byte
	if err = rows.Scan(&e.ID, &e.At, &e.Author, &e.Kind, &e.Verb, &e.Name, &key, &e.Reason, &detail); err != nil {
		return e, err
	}
	if key.Valid {
		e.Key = new(policy.Key(key.String))
	}
	err = json.Unmarshal(detail, &e.Detail)
	return e, err
}

// History returns the entries that match, newest first. A ladder ban is among them once it is published.
func (v View) History(ctx context.Context, f HistoryFilter) ([]Entry, error) {
	var c conditions
	c.addIf(f.Kind != "", `kind = ?`, f.Kind)
	c.addIf(f.Name != "", `name = ?`, f.Name)
	c.addIf(f.Author != "", `author = ?`, f.Author)
	c.addIf(f.From != 0, `saved_at >= ?`, f.From)
	c.addIf(f.Until != 0, `saved_at < ?`, f.Until)
	c.addIf(f.Before != 0, `id < ?`, f.Before)
	if f.Key != nil {
		c.add(`key = ?`, []byte(*f.Key))
	}
	return collect(ctx, v.db, scanEntry,
		fmt.Sprintf(`SELECT %s FROM history%s ORDER BY id DESC LIMIT %d`, historyColumns, c.where(), f.Limit), c.args...)
}

// Log adds entries to the history.
func (e *Edit) Log(ctx context.Context, entries ...Entry) error {
	return insertAll(ctx, e.store, e.tx, `INSERT INTO history (`+historyColumns+`)`, ``, entries, func(n Entry) ([]any, error) {
		var key []byte
		if n.Key != nil {
			key = []byte(*n.Key)
		}
		detail, err := json.Marshal(n.Detail)
		e.lastEntry++
		return []any{e.lastEntry, n.At, n.Author, n.Kind, n.Verb, n.Name, key, n.Reason, string(detail)}, err
	})
}
