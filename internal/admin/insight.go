package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/store"
)

// Explanation is all that is known of a subject, or of another key such as an address.
type Explanation struct {
	audit.Story
	// Overrides and Bans hold now, or will.
	Overrides []Override `json:"overrides"`
	Bans      []Ban      `json:"bans"`
}

// Explain says how a subject stands and why, and charges nothing. It needs a viewer.
func (a *Admin) Explain(ctx context.Context, caller *catalog.Caller, q audit.ExplainQuery) (e Explanation, err error) {
	if err := require(caller, catalog.RoleViewer); err != nil {
		return e, err
	}
	e.Story, err = a.auditor.Explain(ctx, caller, q)
	for i := range e.Exceptions {
		if x := &e.Exceptions[i]; x.Kind == store.Override {
			e.Overrides = append(e.Overrides, overrideOf(x))
		} else {
			e.Bans = append(e.Bans, banOf(x))
		}
	}
	return e, err
}

// Erase forgets a subject. It needs an admin that is not restricted to some actions.
func (a *Admin) Erase(ctx context.Context, caller *catalog.Caller, e audit.Erasure) (audit.Erased, error) {
	if err := cmp.Or(requireUnrestricted(caller, catalog.RoleAdmin, "an erasure"), requireReason(e.Reason)); err != nil {
		return audit.Erased{}, err
	}
	return a.auditor.Erase(ctx, caller.Name, e)
}

func requireUnrestricted(caller *catalog.Caller, role catalog.Role, what string) error {
	if err := require(caller, role); err != nil || caller.Covers(nil) {
		return err
	}
	return outOfScope(caller, what)
}

// Reports lists the reports that there are. It needs a viewer.
func (a *Admin) Reports(_ context.Context, caller *catalog.Caller) (Page[audit.ReportKind], error) {
	return Page[audit.ReportKind]{Items: audit.Reports()}, require(caller, catalog.RoleViewer)
}

// Report draws up one of them. It needs a viewer.
func (a *Admin) Report(ctx context.Context, caller *catalog.Caller, q audit.ReportQuery) (audit.Report, error) {
	if err := require(caller, catalog.RoleViewer); err != nil {
		return audit.Report{}, err
	}
	return a.auditor.Report(ctx, caller, q)
}

// Traffic returns what was allowed and refused over time, overall and by policy. It needs a viewer.
func (a *Admin) Traffic(ctx context.Context, caller *catalog.Caller, q audit.TrafficQuery) (audit.Traffic, error) {
	if err := require(caller, catalog.RoleViewer); err != nil {
		return audit.Traffic{}, err
	}
	return a.auditor.Traffic(ctx, caller, q)
}

// ActionFilter chooses among the actions seen in traffic. Its zero value chooses all of the last week.
type ActionFilter struct {
	audit.Span
	// NoPolicy chooses those that no policy matches.
	NoPolicy bool
}

// Actions lists the actions seen in traffic, busiest first, with their attributes. It needs a viewer.
func (a *Admin) Actions(ctx context.Context, caller *catalog.Caller, f ActionFilter) (page Page[audit.Action], err error) {
	if err := require(caller, catalog.RoleViewer); err != nil {
		return page, err
	}
	page.Items, err = a.auditor.Actions(ctx, caller, f.Span)
	page.Items = slices.DeleteFunc(page.Items, func(x audit.Action) bool { return f.NoPolicy && len(a.catalog.Policies().ForAction(x.Name)) > 0 })
	return page, err
}
