package admin

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
	"github.com/freqcap/freqcap/wire"
)

// Kinds lists the kinds of thing that history tells of.
var Kinds = []string{store.PolicyEntry, store.OverrideEntry, store.BanEntry, store.CounterEntry, store.KeyEntry, store.ErasureEntry, store.WebhookEntry}

// Entry says who changed what, when and why.
type Entry struct {
	ID     int64     `json:"id"`
	At     wire.Time `json:"at"`
	Author string    `json:"author"`
	Kind   string    `json:"kind"`
	Verb   string    `json:"verb"`
	// Name is that of the policy, or of the API key.
	Name    string `json:"name,omitempty"`
	Version int    `json:"version,omitzero"`
	Key     Parts  `json:"key,omitzero"`
	// Summary is the change in a line.
	Summary string `json:"summary,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// Deed returns the verb with what it was done to, such as "lift ban" or "erase subject".
func (e Entry) Deed() string {
	switch {
	case e.Kind == store.ErasureEntry:
		return "erase subject"
	case e.Verb == "import":
		return "import events"
	}
	return e.Verb + " " + e.Kind
}

// HistoryFilter chooses entries. Any field may be left out.
type HistoryFilter struct {
	Kind, Name, Author string
	Key                Parts
	From, Until        wire.Time
	Paging
}

// History lists entries, newest first. It needs a viewer, and shows those of API keys to an admin only.
func (a *Admin) History(ctx context.Context, caller *catalog.Caller, f HistoryFilter) (Page[Entry], error) {
	key, err := f.Key.filter()
	if err := cmp.Or(require(caller, catalog.RoleViewer), err, checkText("a filter", f.Name, f.Author)); err != nil {
		return Page[Entry]{}, err
	}
	if f.Kind != "" && !slices.Contains(Kinds, f.Kind) {
		return Page[Entry]{}, fault.Invalid.Errorf("kind %.40q is not one of %s", f.Kind, strings.Join(Kinds, ", "))
	}
	if f.Kind == "" || f.Kind == store.BanEntry {
		if err := a.store.PublishBans(ctx); err != nil {
			return Page[Entry]{}, err
		}
	}
	filter := store.HistoryFilter{Kind: f.Kind, Name: f.Name, Author: f.Author, Key: key, From: millis(f.From, 0), Until: millis(f.Until, 0)}
	return listing[store.Entry, Entry]{
		read: func(after Paging, n int) (_ []store.Entry, err error) {
			filter.Limit = n
			if filter.Before, err = after.number(); err != nil {
				return nil, err
			}
			return a.store.View().History(ctx, filter)
		},
		cursor: func(e *store.Entry) string { return strconv.FormatInt(e.ID, 10) },
		visible: func(e *store.Entry) bool {
			return caller.Covers(e.Actions) && (e.Kind != store.KeyEntry || caller.Is(catalog.RoleAdmin))
		},
		item: entryOf,
	}.page(f.Paging)
}

func entryOf(e *store.Entry) Entry {
	out := Entry{ID: e.ID, At: wire.UnixMilli(e.At), Author: e.Author, Kind: e.Kind, Verb: e.Verb, Name: e.Name,
		Version: e.Version, Summary: e.Summary, Reason: e.Reason}
	if e.Key != nil {
		out.Key = e.Key.Parts()
	}
	if e.Until > e.At {
		out.Summary = terms(e)
	}
	return out
}

// terms puts in words the override or ban that an entry set.
func terms(e *store.Entry) string {
	var parts []string
	if e.Limit != nil {
		parts = append(parts, "limit "+e.Limit.String())
	}
	if e.Burst != 0 {
		parts = append(parts, "burst "+strconv.FormatInt(e.Burst, 10))
	}
	if e.Shadow {
		parts = append(parts, "shadow")
	}
	if e.From != e.At {
		parts = append(parts, "from "+words.Instant(e.From))
	}
	if e.Until < policy.Forever {
		return strings.Join(append(parts, "until "+words.Instant(e.Until)), ", ")
	}
	return strings.Join(append(parts, "with no end"), ", ")
}
