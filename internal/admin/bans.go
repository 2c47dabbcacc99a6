package admin

import (
	"context"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// Ban refuses one key a policy's actions. The fields beside Exception are set by freqcap.
type Ban struct {
	Exception
	// Rung counts from 1 for a ban that the policy's ladder started, and is 0 for one set by a person.
	Rung int `json:"rung,omitzero"`
	// Shadow marks a ban that a shadow policy started, which refuses nobody.
	Shadow bool `json:"shadow,omitzero"`
}

func (Ban) complete(_ *policy.Policy, row *store.Exception) error {
	row.Kind = store.ManualBan
	return nil
}

func banOf(x *store.Exception) Ban {
	b := Ban{Exception: exceptionOf(x), Shadow: x.Shadow}
	if x.Kind == store.LadderBan {
		b.Rung = x.Step + 1
	}
	return b
}

// SetBan bans a key, in place of any manual ban that it had, and returns the ban as stored. It needs support.
func (a *Admin) SetBan(ctx context.Context, caller *catalog.Caller, b Ban) (Ban, error) {
	rows, err := setAll(ctx, a, caller, Bulk[Ban]{Items: []Ban{b}})
	if err != nil {
		return Ban{}, err
	}
	return banOf(&rows[0]), nil
}

// SetBans is SetBan for up to MaxBulk keys, all or none.
func (a *Admin) SetBans(ctx context.Context, caller *catalog.Caller, b Bulk[Ban]) (Stored, error) {
	rows, err := setAll(ctx, a, caller, b)
	return Stored{Count: len(rows)}, err
}

// LiftBan ends a key's manual ban and its ladder ban, or returns a NotFound fault if it has neither. It needs support.
func (a *Admin) LiftBan(ctx context.Context, caller *catalog.Caller, t Target, reason string) error {
	return a.end(ctx, caller, t, true, reason)
}

// Bans lists manual and ladder bans by policy and key. It needs a viewer.
func (a *Admin) Bans(ctx context.Context, caller *catalog.Caller, f ExceptionFilter) (Page[Ban], error) {
	return listExceptions(ctx, a, caller, f, true, banOf)
}
