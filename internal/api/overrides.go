package api

import (
	"net/http"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
)

func (a *API) listOverrides(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	filter := q.exceptionFilter()
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Overrides(r.Context(), caller, filter)
}

func (a *API) setOverride(r *http.Request, caller *catalog.Caller) (any, error) {
	var override admin.Override
	if err := readBodyOnly(r, &override); err != nil {
		return nil, err
	}
	return a.admin.SetOverride(r.Context(), caller, override)
}

func (a *API) setOverrides(r *http.Request, caller *catalog.Caller) (any, error) {
	bulk, err := readBulk[admin.Override](r)
	if err != nil {
		return nil, err
	}
	return a.admin.SetOverrides(r.Context(), caller, bulk)
}

func (a *API) removeOverride(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	target, reason := q.target(), q.text("reason")
	if err := q.done(); err != nil {
		return nil, err
	}
	return struct{}{}, a.admin.RemoveOverride(r.Context(), caller, target, reason)
}
