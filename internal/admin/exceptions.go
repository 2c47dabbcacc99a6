package admin

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
	"github.com/freqcap/freqcap/wire"
)

// MaxBulk bounds the overrides or bans of one call, and so how long other management writes wait for it.
const MaxBulk = 10_000

// Exception is what an override and a ban have in common.
type Exception struct {
	Target
	// From defaults to now.
	From wire.Time `json:"from,omitzero"`
	// Until is zero if there is no end. For, such as "7d", may be sent in its place.
	Until  wire.Time `json:"until,omitzero"`
	For    string    `json:"for,omitempty"`
	Reason string    `json:"reason"`
	// Author and At are set by freqcap.
	Author string    `json:"author,omitempty"`
	At     wire.Time `json:"at,omitzero"`
}

// Bulk is many overrides or bans, to be set in one call.
type Bulk[T any] struct {
	Items []T `json:"items"`
	// DryRun checks the items, and stores none.
	DryRun bool `json:"-"`
}

// Stored is the answer to a Bulk.
type Stored struct {
	Count int `json:"count"`
}

// ExceptionFilter chooses overrides or bans. Its zero value chooses all that hold now or will.
type ExceptionFilter struct {
	Policy string
	// Key is nil to choose every key.
	Key Parts
	// Ended includes those that have ended.
	Ended bool
	Paging
}

func exceptionOf(x *store.Exception) Exception {
	return Exception{Target: Target{Policy: x.Policy, Key: x.Key.Parts()}, From: instant(x.From), Until: instant(x.Until),
		Reason: x.Reason, Author: x.Author, At: instant(x.At)}
}

func (x Exception) span(now int64) (policy.Span, error) {
	s := policy.Span{From: millis(x.From, now), Until: millis(x.Until, policy.Forever)}
	if x.For != "" {
		if !x.Until.IsZero() {
			return s, fault.Invalid.Errorf("give until or for, not both")
		}
		if x.For != "forever" {
			length, err := policy.ParseDuration(x.For)
			if err != nil {
				return s, fault.Invalid.Errorf("for: %v", err)
			}
			s.Until = min(s.From+length, policy.Forever)
		}
	}
	switch {
	case s.Until <= now:
		return s, fault.Invalid.Errorf("its end, %s, has already passed", words.Instant(s.Until))
	case s.Until <= s.From:
		return s, fault.Invalid.Errorf("until must be later than from")
	}
	return s, nil
}

// setting is an override or a manual ban as a caller sends it.
type setting interface {
	common() Exception
	// complete sets the row's kind, and what only that kind has.
	complete(p *policy.Policy, row *store.Exception) error
}

func (x Exception) common() Exception { return x }

func rowOf(s setting, set *policy.Set, caller *catalog.Caller, now int64) (store.Exception, error) {
	x := s.common()
	row := store.Exception{Author: caller.Name, Reason: x.Reason, At: now}
	p, key, err := x.resolve(set, caller)
	if err != nil {
		return row, err
	}
	row.Policy, row.Key = p.Name, key
	row.Span, err = x.span(now)
	err = cmp.Or(err, s.complete(p, &row), requireReason(x.Reason))
	return row, err
}

// setAll stores all the settings or none. In an error about one of several, Line is its place, from 1.
func setAll[T setting](ctx context.Context, a *Admin, caller *catalog.Caller, b Bulk[T]) ([]store.Exception, error) {
	all := b.Items
	if err := require(caller, catalog.RoleSupport); err != nil {
		return nil, err
	}
	if len(all) > MaxBulk {
		return nil, fault.TooLarge.Errorf("one call takes up to %d items, not %d", MaxBulk, len(all))
	}
	set, err := a.inForce(ctx)
	if err != nil {
		return nil, err
	}
	now := a.now()
	rows, entries := make([]store.Exception, len(all)), make([]store.Entry, len(all))
	seen := make(map[store.ExceptionID]bool, len(all))
	for i, s := range all {
		if rows[i], err = rowOf(s, set, caller, now); err == nil && seen[rows[i].ExceptionID] {
			err = fault.Invalid.Errorf("an earlier item has the same policy and key")
		}
		if err != nil && len(all) > 1 {
			err = &fault.Error{Kind: fault.KindOf(err), Text: fmt.Sprintf("item %d: %v", i+1, err),
				Mistakes: []wire.Mistake{{Line: i + 1, Message: err.Error()}}}
		}
		if err != nil {
			return nil, err
		}
		seen[rows[i].ExceptionID] = true
		entries[i] = rows[i].Entry("set", set.Named(rows[i].Policy).Spec.Action)
	}
	if b.DryRun {
		return rows, nil
	}
	return rows, a.edit(ctx, func(e *store.Edit) error {
		if _, err := e.PutExceptions(ctx, rows...); err != nil {
			return err
		}
		return e.Log(ctx, entries...)
	})
}

// actionsOf returns the actions of a policy. A deleted one has none, so only an unrestricted caller covers it.
func actionsOf(set *policy.Set, name string) []string {
	if p := set.Named(name); p != nil {
		return p.Spec.Action
	}
	return nil
}

// end ends the target's bans, or its override. The policy may have been deleted, or count by other things now.
func (a *Admin) end(ctx context.Context, caller *catalog.Caller, t Target, bans bool, reason string) error {
	key, err := t.Key.key()
	if err := cmp.Or(require(caller, catalog.RoleSupport), err, checkText("policy", t.Policy), checkReason(reason)); err != nil {
		return err
	}
	set, err := a.inForce(ctx)
	if err != nil {
		return err
	}
	actions := actionsOf(set, t.Policy)
	if t.Policy == "" || !caller.Covers(actions) {
		return noPolicy(t.Policy)
	}
	noun, verb := "override", "remove"
	if bans {
		noun, verb = "ban", "lift"
	}
	now := a.now()
	return a.edit(ctx, func(e *store.Edit) error {
		rows, err := e.Exceptions(ctx, store.ExceptionFilter{Bans: bans, Policy: t.Policy, Key: &key, EndsAfter: now, Limit: 2})
		if len(rows) == 0 {
			return cmp.Or(err, fault.NotFound.Errorf("that key has no %s under policy %.200q", noun, t.Policy))
		}
		for i := range rows {
			row := &rows[i]
			row.From, row.Until = min(row.From, now), now
			// A ladder ban stays, ended, so that the next one climbs from it.
			row.Removed = row.Kind != store.LadderBan
			row.Author, row.Reason, row.At = caller.Name, reason, now
		}
		if _, err := e.PutExceptions(ctx, rows...); err != nil {
			return err
		}
		return e.Log(ctx, rows[0].Entry(verb, actions))
	})
}

func listExceptions[T any](ctx context.Context, a *Admin, caller *catalog.Caller, f ExceptionFilter, bans bool, item func(*store.Exception) T) (Page[T], error) {
	key, err := f.Key.filter()
	if err := cmp.Or(require(caller, catalog.RoleViewer), err, checkText("policy", f.Policy)); err != nil {
		return Page[T]{}, err
	}
	set, err := a.inForce(ctx)
	if err != nil {
		return Page[T]{}, err
	}
	filter := store.ExceptionFilter{Bans: bans, Policy: f.Policy, Key: key}
	if !f.Ended {
		filter.EndsAfter = a.now()
	}
	return listing[store.Exception, T]{
		read: func(after Paging, n int) (_ []store.Exception, err error) {
			filter.Limit = n
			if filter.After, err = after.exception(); err != nil {
				return nil, err
			}
			return a.store.View().Exceptions(ctx, filter)
		},
		cursor: func(x *store.Exception) string {
			return base64.RawURLEncoding.EncodeToString([]byte(x.Policy + "\x00" + string(x.Kind) + "\x00" + string(x.Key)))
		},
		visible: func(x *store.Exception) bool {
			p := set.Named(x.Policy)
			lapsed := x.Shadow && (p == nil || p.Mode != policy.Shadow)
			return (f.Ended || !lapsed) && caller.Covers(actionsOf(set, x.Policy))
		},
		item: item,
	}.page(f.Paging)
}

// exception returns the exception that the cursor names, or nil for the first page.
func (p Paging) exception() (*store.ExceptionID, error) {
	if p.Cursor == "" {
		return nil, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	parts := strings.SplitN(string(text), "\x00", 3)
	if err != nil || len(parts) != 3 || checkText("cursor", parts[:2]...) != nil {
		return nil, errCursor
	}
	return &store.ExceptionID{Policy: parts[0], Kind: store.ExceptionKind(parts[1]), Key: policy.Key(parts[2])}, nil
}
