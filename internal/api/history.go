package api

import (
	"net/http"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
)

func (a *API) listHistory(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	filter := admin.HistoryFilter{Kind: q.text("kind"), Name: q.text("name"), Author: q.text("author"), Key: q.list("key"),
		From: q.instant("from"), Until: q.instant("until"), Paging: q.paging()}
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.History(r.Context(), caller, filter)
}
