package admin

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// Policy is one version of a policy.
type Policy struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
	// Deleted marks the version that deleted the policy. Its Spec is the one that it ended.
	Deleted  bool        `json:"deleted,omitzero"`
	Sentence string      `json:"sentence"`
	Spec     policy.Spec `json:"spec"`
	Author   string      `json:"author"`
	Reason   string      `json:"reason,omitempty"`
	At       wire.Time   `json:"at"`
}

// compiled returns the policy of a stored version. It is nil for none, for a deletion,
// and for a version that only a newer freqcap can compile.
func (a *Admin) compiled(v *store.PolicyVersion) *policy.Policy {
	if v == nil || v.Deleted {
		return nil
	}
	p, _ := v.Compile(a.catalog.Policies().Named(v.Spec.Name))
	return p
}

func (a *Admin) describe(v *store.PolicyVersion) Policy {
	return Policy{Name: v.Spec.Name, Version: v.Version, Deleted: v.Deleted, Sentence: sentence(a.compiled(v)), Spec: v.Spec,
		Author: v.Author, Reason: v.Reason, At: wire.UnixMilli(v.At)}
}

func sentence(p *policy.Policy) string {
	if p == nil {
		return ""
	}
	return p.Sentence()
}

// Policies returns the current policies by name: all of them, or those that match an action. It needs a viewer.
func (a *Admin) Policies(ctx context.Context, caller *catalog.Caller, action string) (page Page[Policy], err error) {
	if err := require(caller, catalog.RoleViewer); err != nil {
		return page, err
	}
	versions, err := a.store.View().Policies(ctx)
	for _, v := range versions {
		if !v.Deleted && caller.Covers(v.Spec.Action) && (action == "" || policy.MatchAny(v.Spec.Action, action)) {
			page.Items = append(page.Items, a.describe(&v))
		}
	}
	slices.SortFunc(page.Items, func(x, y Policy) int { return strings.Compare(x.Name, y.Name) })
	return page, err
}

// Export returns the current policies as a file that Apply reads. It needs a viewer.
func (a *Admin) Export(ctx context.Context, caller *catalog.Caller) ([]byte, error) {
	page, err := a.Policies(ctx, caller, "")
	if err != nil {
		return nil, err
	}
	specs := make([]policy.Spec, len(page.Items))
	for i, p := range page.Items {
		specs[i] = p.Spec
	}
	return policy.Format(specs)
}

// Policy returns one version of a policy, or the current one if version is 0. It needs a viewer.
func (a *Admin) Policy(ctx context.Context, caller *catalog.Caller, name string, version int) (Policy, error) {
	v, err := a.version(ctx, caller, name, version)
	if err != nil {
		return Policy{}, err
	}
	if v.Deleted && version == 0 {
		return Policy{}, fault.NotFound.Errorf("policy %s was deleted by %s; an earlier version than %d can be restored", name, v.Author, v.Version)
	}
	return a.describe(v), nil
}

// readVersion returns one version, or the latest if number is 0, or nil if there is none.
func readVersion(ctx context.Context, view store.View, name string, number int) (*store.PolicyVersion, error) {
	if err := checkText("the policy's name", name); err != nil {
		return nil, err
	}
	found, err := view.Versions(ctx, name, number, 1)
	if len(found) == 0 || number != 0 && found[0].Version != number {
		return nil, err
	}
	return &found[0], nil
}

// version is readVersion for a viewer, who must cover both that version and the latest.
func (a *Admin) version(ctx context.Context, caller *catalog.Caller, name string, number int) (*store.PolicyVersion, error) {
	if err := require(caller, catalog.RoleViewer); err != nil {
		return nil, err
	}
	v, err := readVersion(ctx, a.store.View(), name, 0)
	switch {
	case err != nil:
		return nil, err
	case v == nil || !caller.Covers(v.Spec.Action):
		return nil, noPolicy(name)
	case number == 0:
		return v, nil
	}
	if v, err = readVersion(ctx, a.store.View(), name, number); err == nil && (v == nil || !caller.Covers(v.Spec.Action)) {
		return nil, fault.NotFound.Errorf("policy %s has no version %d", name, number)
	}
	return v, err
}

// Versions returns the versions of a policy, deleted or not, newest first. It needs a viewer.
func (a *Admin) Versions(ctx context.Context, caller *catalog.Caller, name string, p Paging) (Page[Policy], error) {
	if _, err := a.version(ctx, caller, name, 0); err != nil {
		return Page[Policy]{}, err
	}
	return listing[store.PolicyVersion, Policy]{
		read: func(after Paging, n int) ([]store.PolicyVersion, error) {
			before, err := after.number()
			if err != nil || before == 1 {
				return nil, err
			}
			return a.store.View().Versions(ctx, name, int(before-1), n)
		},
		cursor:  func(v *store.PolicyVersion) string { return strconv.Itoa(v.Version) },
		visible: func(v *store.PolicyVersion) bool { return caller.Covers(v.Spec.Action) },
		item:    a.describe,
	}.page(p)
}

// Difference returns what a change from one version to another amounts to. It needs a viewer.
// If to is 0 it is the latest version, and if from is 0 it is the one before to.
func (a *Admin) Difference(ctx context.Context, caller *catalog.Caller, name string, from, to int) (Change, error) {
	next, err := a.version(ctx, caller, name, to)
	if err != nil {
		return Change{}, err
	}
	if from == 0 {
		from = next.Version - 1
	}
	var old *store.PolicyVersion
	if from != 0 {
		if old, err = a.version(ctx, caller, name, from); err != nil {
			return Change{}, err
		}
	}
	s := a.newStep(name, old, a.compiled(next))
	s.Version = next.Version
	return s.Change, nil
}
