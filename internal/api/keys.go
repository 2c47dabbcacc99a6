package api

import (
	"net/http"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
)

func (a *API) listKeys(r *http.Request, caller *catalog.Caller) (any, error) {
	if err := readQuery(r).done(); err != nil {
		return nil, err
	}
	return a.admin.Keys(r.Context(), caller)
}

func (a *API) createKey(r *http.Request, caller *catalog.Caller) (any, error) {
	var key admin.NewKey
	if err := readBodyOnly(r, &key); err != nil {
		return nil, err
	}
	return a.admin.CreateKey(r.Context(), caller, key)
}

func (a *API) revokeKey(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	reason := q.text("reason")
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.RevokeKey(r.Context(), caller, pathName(r), reason)
}
