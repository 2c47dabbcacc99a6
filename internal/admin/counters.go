package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
	"github.com/freqcap/freqcap/wire"
)

const logTimeout = 10 * time.Second

func (a *Admin) counter(ctx context.Context, caller *catalog.Caller, role catalog.Role, t Target) (*policy.Policy, policy.Key, error) {
	if err := require(caller, role); err != nil {
		return nil, "", err
	}
	set, err := a.inForce(ctx)
	if err != nil {
		return nil, "", err
	}
	return t.resolve(set, caller)
}

// Counter returns how one key stands, and charges nothing. It needs a viewer.
func (a *Admin) Counter(ctx context.Context, caller *catalog.Caller, t Target) (wire.Limit, error) {
	p, key, err := a.counter(ctx, caller, catalog.RoleViewer, t)
	if err != nil {
		return wire.Limit{}, err
	}
	return a.limiter.Inspect(ctx, p, key)
}

// ClearCounter empties one key's counter, and returns how it then stands. Bans stay. It needs support.
func (a *Admin) ClearCounter(ctx context.Context, caller *catalog.Caller, t Target, reason string) (wire.Limit, error) {
	p, key, err := a.counter(ctx, caller, catalog.RoleSupport, t)
	if err := cmp.Or(err, requireReason(reason)); err != nil {
		return wire.Limit{}, err
	}
	if err := a.limiter.Clear(ctx, p, key); err != nil {
		return wire.Limit{}, err
	}
	err = a.logDone(ctx, caller, store.Entry{Verb: "clear", Name: p.Name, Key: &key, Reason: reason,
		Detail: store.Detail{Actions: p.Spec.Action, Version: p.Version}})
	if err != nil {
		return wire.Limit{}, err
	}
	return a.limiter.Inspect(ctx, p, key)
}

// Import loads past actions into the durable policies. It is safe to repeat, and needs an editor.
func (a *Admin) Import(ctx context.Context, caller *catalog.Caller, events []request.Event) (limiter.Imported, error) {
	if err := require(caller, catalog.RoleEditor); err != nil {
		return limiter.Imported{}, err
	}
	actions := map[string]bool{}
	for i := range events {
		if !caller.May(events[i].Action) {
			return limiter.Imported{}, outOfScope(caller, fmt.Sprintf("the action %.100q", events[i].Action))
		}
		actions[events[i].Action] = true
	}
	if _, err := a.inForce(ctx); err != nil {
		return limiter.Imported{}, err
	}
	imported, err := a.limiter.Import(ctx, events)
	if err != nil || len(events) == 0 {
		return imported, err
	}
	detail := store.Detail{Actions: caller.Actions, Summary: words.Count(len(events), "event")}
	if len(actions) <= maxKeyActions {
		detail.Actions = slices.Sorted(maps.Keys(actions))
	}
	return imported, a.logDone(ctx, caller, store.Entry{Verb: "import", Detail: detail})
}

// logDone writes the history of a change to counters, which the ledger has committed, even if the caller has gone.
func (a *Admin) logDone(ctx context.Context, caller *catalog.Caller, entry store.Entry) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logTimeout)
	defer cancel()
	entry.At, entry.Author, entry.Kind = a.now(), caller.Name, store.CounterEntry
	if err := a.store.Edit(ctx, func(e *store.Edit) error { return e.Log(ctx, entry) }); err != nil {
		return fmt.Errorf("the %s was done, but not written to the history: %w", entry.Verb, err)
	}
	return nil
}
