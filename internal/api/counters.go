package api

import (
	"net/http"

	"github.com/freqcap/freqcap/internal/catalog"
)

func (a *API) getCounter(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	target := q.target()
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Counter(r.Context(), caller, target)
}

func (a *API) clearCounter(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	target, reason := q.target(), q.text("reason")
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.ClearCounter(r.Context(), caller, target, reason)
}
