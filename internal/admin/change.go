package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
)

// Options go with every change to policies.
type Options struct {
	Reason string
	// DryRun returns the preview, and saves nothing.
	DryRun bool
	// Force enforces a policy even though it would have failed recent requests.
	Force bool
}

// PutPolicy creates a policy, if replaces is 0, or replaces that version of it. It needs an editor.
// If the current version is another, the error is a Conflict fault that says who saved it.
func (a *Admin) PutPolicy(ctx context.Context, caller *catalog.Caller, spec policy.Spec, replaces int, o Options) (Outcome, error) {
	return a.change(ctx, caller, proposal{Options: o, specs: []policy.Spec{spec}, read: only(ctx, caller, spec.Name, replaces)})
}

// DeletePolicy deletes a policy whose current version is replaces. Its versions, overrides and bans are kept.
// It needs an editor.
func (a *Admin) DeletePolicy(ctx context.Context, caller *catalog.Caller, name string, replaces int, o Options) (Outcome, error) {
	_, err := a.Policy(ctx, caller, name, 0)
	if err := cmp.Or(require(caller, catalog.RoleEditor), err); err != nil {
		return Outcome{}, err
	}
	return a.change(ctx, caller, proposal{Options: o, prune: true, read: only(ctx, caller, name, replaces)})
}

// Restore is PutPolicy with an earlier version of the policy, which may since have been deleted.
func (a *Admin) Restore(ctx context.Context, caller *catalog.Caller, name string, version, replaces int, o Options) (Outcome, error) {
	if version == 0 {
		return Outcome{}, fault.Invalid.Errorf("version is required: the number of the version to restore")
	}
	v, err := a.version(ctx, caller, name, version)
	if err != nil {
		return Outcome{}, err
	}
	return a.change(ctx, caller, proposal{Options: o, specs: []policy.Spec{v.Spec}, read: only(ctx, caller, name, replaces),
		note: fmt.Sprintf("restores version %d", v.Version)})
}

// Apply makes the policies of a file current, all or none, whatever versions they replace. With prune
// it deletes every other policy that the caller can see. It needs an editor.
func (a *Admin) Apply(ctx context.Context, caller *catalog.Caller, file []byte, prune bool, o Options) (Outcome, error) {
	if err := require(caller, catalog.RoleEditor); err != nil {
		return Outcome{}, err
	}
	specs, err := policy.ParseFile(file)
	if err != nil {
		return Outcome{}, err
	}
	read := func(view store.View) ([]store.PolicyVersion, error) { return view.Policies(ctx) }
	return a.change(ctx, caller, proposal{Options: o, specs: specs, prune: prune, read: read})
}

var errNotEmpty = fault.Conflict.Errorf("the database has held a policy")

// Bootstrap applies a file to a database that never held a policy. Of replicas that race, one applies it.
func (a *Admin) Bootstrap(ctx context.Context, file []byte) (applied bool, err error) {
	specs, err := policy.ParseFile(file)
	if err != nil {
		return false, err
	}
	read := func(view store.View) ([]store.PolicyVersion, error) {
		held, err := view.Policies(ctx)
		if len(held) > 0 {
			return nil, errNotEmpty
		}
		return nil, err
	}
	system := &catalog.Caller{Name: store.SystemAuthor, Role: catalog.RoleAdmin}
	_, err = a.change(ctx, system, proposal{Options: Options{Reason: "bootstrap", Force: true}, specs: specs, read: read})
	if errors.Is(err, errNotEmpty) {
		return false, nil
	}
	return err == nil, err
}

// proposal asks that the policies which read returns become specs.
type proposal struct {
	Options
	specs []policy.Spec
	// read returns the latest versions of the policies concerned, or why the change must not be made.
	read func(store.View) ([]store.PolicyVersion, error)
	// prune deletes those that specs leaves out.
	prune bool
	// note goes in the history.
	note string
}

// only reads one policy, provided that replaces is its current version, or 0 if it has none.
func only(ctx context.Context, caller *catalog.Caller, name string, replaces int) func(store.View) ([]store.PolicyVersion, error) {
	return func(view store.View) ([]store.PolicyVersion, error) {
		v, err := readVersion(ctx, view, name, 0)
		switch {
		case err != nil || v == nil && replaces == 0:
			return nil, err
		case v == nil:
			return nil, noPolicy(name)
		case !caller.Covers(v.Spec.Action):
			return nil, outOfScope(caller, "policy "+name)
		case replaces == v.Version || replaces == 0 && v.Deleted:
			return []store.PolicyVersion{*v}, nil
		}
		return nil, conflict(v, replaces)
	}
}

func conflict(v *store.PolicyVersion, replaces int) error {
	what := "saved"
	if v.Deleted {
		what = "deleted"
	}
	what = fmt.Sprintf("policy %s is at version %d, %s by %s at %s", v.Spec.Name, v.Version, what, v.Author, words.Instant(v.At))
	if v.Reason != "" {
		what += " (" + v.Reason + ")"
	}
	if replaces == 0 {
		return fault.Conflict.Errorf("%s; to change it, send replaces=%d", what, v.Version)
	}
	return fault.Conflict.Errorf("%s, not at version %d; look at it, and make your change again", what, replaces)
}

// change is the one path of every change to policies. They are compiled before the transaction starts.
func (a *Admin) change(ctx context.Context, caller *catalog.Caller, p proposal) (Outcome, error) {
	if err := cmp.Or(require(caller, catalog.RoleEditor), checkReason(p.Reason)); err != nil {
		return Outcome{}, err
	}
	wanted, err := a.compileAll(ctx, caller, p.specs)
	if err != nil {
		return Outcome{}, err
	}
	samples, err := a.store.Samples(ctx)
	if err != nil {
		return Outcome{}, err
	}
	var steps []*step
	plan := func(view store.View) error {
		latest, err := p.read(view)
		if err != nil {
			return err
		}
		steps, err = a.plan(caller, latest, wanted, p.prune)
		if err != nil {
			return err
		}
		if err := a.settleDurable(ctx, view, steps); err != nil {
			return err
		}
		trySamples(steps, samples)
		return nil
	}
	if p.DryRun {
		err = plan(a.store.View())
	} else {
		err = a.edit(ctx, func(e *store.Edit) error {
			if err := plan(e.View); err != nil {
				return err
			}
			return a.save(ctx, e, caller, p, steps)
		})
	}
	if err != nil {
		return Outcome{}, err
	}
	return a.outcome(ctx, steps, p.DryRun), nil
}

func (a *Admin) compileAll(ctx context.Context, caller *catalog.Caller, specs []policy.Spec) ([]*policy.Policy, error) {
	current, err := a.inForce(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]*policy.Policy, len(specs))
	for i, spec := range specs {
		if all[i] = current.Named(spec.Name); all[i] == nil || !reflect.DeepEqual(all[i].Spec, spec) {
			if all[i], err = policy.Compile(spec, policy.Stamp{}); err != nil {
				return nil, err
			}
		}
		if !caller.Covers(spec.Action) {
			return nil, outOfScope(caller, "policy "+spec.Name)
		}
	}
	return all, nil
}

// plan returns a step for each wanted policy, and then for each to be pruned.
func (a *Admin) plan(caller *catalog.Caller, latest []store.PolicyVersion, wanted []*policy.Policy, prune bool) ([]*step, error) {
	rest := make(map[string]*store.PolicyVersion, len(latest))
	for i := range latest {
		rest[latest[i].Spec.Name] = &latest[i]
	}
	var steps []*step
	for _, next := range wanted {
		// A deleted policy counts too: a new one of its name would inherit its overrides and bans.
		last := rest[next.Name]
		if last != nil && !caller.Covers(last.Spec.Action) {
			return nil, outOfScope(caller, "policy "+next.Name)
		}
		delete(rest, next.Name)
		steps = append(steps, a.newStep(next.Name, last, next))
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		if last := rest[name]; prune && !last.Deleted && caller.Covers(last.Spec.Action) {
			steps = append(steps, a.newStep(name, last, nil))
		}
	}
	return steps, nil
}

func (a *Admin) save(ctx context.Context, e *store.Edit, caller *catalog.Caller, p proposal, steps []*step) error {
	if err := needsForce(steps); err != nil && !p.Force {
		return err
	}
	now := a.now()
	var versions []store.PolicyVersion
	var entries []store.Entry
	for _, s := range steps {
		if s.Verb == Unchanged {
			continue
		}
		v := store.PolicyVersion{Deleted: s.next == nil, Author: caller.Name, Reason: p.Reason, At: now}
		if v.Deleted {
			v.Spec, v.Stamp = s.last.Spec, s.last.Stamp
			v.Version = s.Version
		} else {
			v.Spec, v.Stamp = s.next.Spec, policy.NextStamp(s.old, s.Usage, s.Version, e.Next())
		}
		versions = append(versions, v)
		entries = append(entries, store.Entry{At: now, Author: caller.Name, Kind: store.PolicyEntry, Verb: s.Verb, Name: s.Name,
			Reason: p.Reason, Detail: store.Detail{Actions: s.actions(), Version: s.Version, Summary: s.summary(p.note)}})
	}
	if len(versions) == 0 {
		return nil
	}
	if err := e.AddVersions(ctx, versions); err != nil {
		return err
	}
	return e.Log(ctx, entries...)
}
