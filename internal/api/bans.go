package api

import (
	"net/http"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
)

func (a *API) listBans(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	filter := q.exceptionFilter()
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Bans(r.Context(), caller, filter)
}

func (a *API) setBan(r *http.Request, caller *catalog.Caller) (any, error) {
	var ban admin.Ban
	if err := readBodyOnly(r, &ban); err != nil {
		return nil, err
	}
	return a.admin.SetBan(r.Context(), caller, ban)
}

func (a *API) setBans(r *http.Request, caller *catalog.Caller) (any, error) {
	bulk, err := readBulk[admin.Ban](r)
	if err != nil {
		return nil, err
	}
	return a.admin.SetBans(r.Context(), caller, bulk)
}

func (a *API) liftBan(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	target, reason := q.target(), q.text("reason")
	if err := q.done(); err != nil {
		return nil, err
	}
	return struct{}{}, a.admin.LiftBan(r.Context(), caller, target, reason)
}
