package api

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"

	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
)

// jobRoutes adds the calls on audits and back-tests.
func (a *API) jobRoutes(r chi.Router) {
	r.Get("/v1/audits", a.manage(a.listAudits))
	r.Get("/v1/audits/{name}/runs", a.manage(a.listRuns))
	r.Post("/v1/audits/{name}/runs", a.manage(a.runAudit))
	r.Get("/v1/audits/{name}/runs/{id}", a.manage(a.getRun))

	r.Get("/v1/backtests", a.manage(a.listBacktests))
	r.Post("/v1/backtests", a.manageUpTo(maxBacktestBytes, a.startBacktest))
	r.Get("/v1/backtests/{id}", a.manage(a.getBacktest))
	r.Delete("/v1/backtests/{id}", a.manage(a.cancelBacktest))
}

// pathID returns the {id} of a call that takes no parameters.
func pathID(r *http.Request) (int64, error) {
	id, err := strconv.ParseInt(chi.URLParam(r, "id"), 10, 64)
	if err != nil {
		return 0, fault.Invalid.Errorf("the id in the path must be a whole number")
	}
	return id, readQuery(r).done()
}

func (a *API) listAudits(r *http.Request, caller *catalog.Caller) (any, error) {
	if err := readQuery(r).done(); err != nil {
		return nil, err
	}
	return a.admin.Audits(r.Context(), caller)
}

func (a *API) listRuns(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	paging := q.paging()
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.AuditRuns(r.Context(), caller, pathName(r), paging)
}

func (a *API) runAudit(r *http.Request, caller *catalog.Caller) (any, error) {
	if err := readQuery(r).done(); err != nil {
		return nil, err
	}
	return a.admin.RunAudit(r.Context(), caller, pathName(r))
}

func (a *API) getRun(r *http.Request, caller *catalog.Caller) (any, error) {
	id, err := pathID(r)
	if err != nil {
		return nil, err
	}
	return a.admin.AuditRun(r.Context(), caller, pathName(r), id)
}

func (a *API) listBacktests(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	paging := q.paging()
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Backtests(r.Context(), caller, paging)
}

func (a *API) startBacktest(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	draft := audit.Draft{Span: q.span(), Prune: q.flag("prune"), Timezone: q.text("timezone")}
	files, err := readDraft(r)
	if err := cmp.Or(q.done(), err); err != nil {
		return nil, err
	}
	if draft.Policies, err = policy.ParseFile(files["policies"]); err != nil {
		return nil, err
	}
	draft.Events = files["events"]
	return a.admin.StartBacktest(r.Context(), caller, draft)
}

// readDraft takes a policy file as the body, or a form with the parts policies and events.
func readDraft(r *http.Request) (map[string][]byte, error) {
	form, err := r.MultipartReader()
	if err != nil {
		file, err := io.ReadAll(r.Body)
		return map[string][]byte{"policies": file}, err
	}
	for files := map[string][]byte{}; ; {
		part, err := form.NextPart()
		switch {
		case errors.Is(err, io.EOF) && files["policies"] != nil:
			return files, nil
		case err != nil && !errors.Is(err, io.EOF):
			return nil, bodyError(err)
		case err != nil || part.FormName() != "policies" && part.FormName() != "events" || files[part.FormName()] != nil:
			return nil, fault.Invalid.Errorf("the form must have one part named policies, and may have one named events")
		}
		if files[part.FormName()], err = io.ReadAll(part); err != nil {
			return nil, bodyError(err)
		}
	}
}

func (a *API) getBacktest(r *http.Request, caller *catalog.Caller) (any, error) {
	id, err := pathID(r)
	if err != nil {
		return nil, err
	}
	return a.admin.Backtest(r.Context(), caller, id)
}

func (a *API) cancelBacktest(r *http.Request, caller *catalog.Caller) (any, error) {
	id, err := pathID(r)
	if err != nil {
		return nil, err
	}
	return a.admin.CancelBacktest(r.Context(), caller, id)
}
