package admin

import (
	"context"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// Override replaces the limit of one key, whatever its tier.
type Override struct {
	Exception
	// Limit is required.
	Limit *policy.Amount `json:"limit"`
	Burst int64          `json:"burst,omitzero"`
}

func (o Override) complete(p *policy.Policy, row *store.Exception) error {
	if o.Limit == nil {
		return fault.Invalid.Errorf("limit is required: a whole number, or unlimited")
	}
	row.Kind, row.Limit, row.Burst = store.Override, *o.Limit, o.Burst
	return p.CheckOverride(row.Limit, row.Burst)
}

func overrideOf(x *store.Exception) Override {
	return Override{Exception: exceptionOf(x), Limit: new(x.Limit), Burst: x.Burst}
}

// SetOverride gives a key an override, in place of any that it had, and returns it as stored. It needs support.
func (a *Admin) SetOverride(ctx context.Context, caller *catalog.Caller, o Override) (Override, error) {
	rows, err := setAll(ctx, a, caller, Bulk[Override]{Items: []Override{o}})
	if err != nil {
		return Override{}, err
	}
	return overrideOf(&rows[0]), nil
}

// SetOverrides is SetOverride for up to MaxBulk keys, all or none.
func (a *Admin) SetOverrides(ctx context.Context, caller *catalog.Caller, b Bulk[Override]) (Stored, error) {
	rows, err := setAll(ctx, a, caller, b)
	return Stored{Count: len(rows)}, err
}

// RemoveOverride removes a key's override, or returns a NotFound fault if none holds or is to come. It needs support.
func (a *Admin) RemoveOverride(ctx context.Context, caller *catalog.Caller, t Target, reason string) error {
	return a.end(ctx, caller, t, false, reason)
}

// Overrides lists overrides by policy and key. It needs a viewer.
func (a *Admin) Overrides(ctx context.Context, caller *catalog.Caller, f ExceptionFilter) (Page[Override], error) {
	return listExceptions(ctx, a, caller, f, false, overrideOf)
}
