package api

import (
	"cmp"
	"io"
	"net/http"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
)

func (q *query) options() admin.Options {
	return admin.Options{Reason: q.text("reason"), DryRun: q.flag("dry_run"), Force: q.flag("force")}
}

func (a *API) listPolicies(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	action := q.text("action")
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Policies(r.Context(), caller, action)
}

func (a *API) getPolicy(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	version := q.number("version")
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Policy(r.Context(), caller, pathName(r), version)
}

func (a *API) putPolicy(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	replaces, options := q.number("replaces"), q.options()
	document, err := io.ReadAll(r.Body)
	if err := cmp.Or(q.done(), err); err != nil {
		return nil, err
	}
	spec, err := policy.ParseOne(document)
	if err != nil {
		return nil, err
	}
	if name := pathName(r); name != "" && name != spec.Name {
		return nil, fault.Invalid.Errorf("the path names the policy %.200q, and the body names %s", name, spec.Name)
	}
	return a.admin.PutPolicy(r.Context(), caller, spec, replaces, options)
}

func (a *API) deletePolicy(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	replaces, options := q.number("replaces"), q.options()
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.DeletePolicy(r.Context(), caller, pathName(r), replaces, options)
}

func (a *API) applyPolicies(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	prune, options := q.flag("prune"), q.options()
	file, err := io.ReadAll(r.Body)
	if err := cmp.Or(q.done(), err); err != nil {
		return nil, err
	}
	return a.admin.Apply(r.Context(), caller, file, prune, options)
}

func (a *API) exportPolicies(r *http.Request, caller *catalog.Caller) (any, error) {
	if err := readQuery(r).done(); err != nil {
		return nil, err
	}
	file, err := a.admin.Export(r.Context(), caller)
	return Raw{ContentType: "application/yaml", Body: file}, err
}

func (a *API) listVersions(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	paging := q.paging()
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Versions(r.Context(), caller, pathName(r), paging)
}

func (a *API) diffVersions(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	from, to := q.number("from"), q.number("to")
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Difference(r.Context(), caller, pathName(r), from, to)
}

func (a *API) restorePolicy(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	version, replaces, options := q.number("version"), q.number("replaces"), q.options()
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Restore(r.Context(), caller, pathName(r), version, replaces, options)
}

// policySchema needs no key, so that an editor can fetch it.
func policySchema(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/schema+json")
	_, _ = w.Write(policy.Schema())
}
