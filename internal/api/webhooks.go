package api

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
)

func (a *API) webhookRoutes(r chi.Router) {
	// None of these takes a parameter.
	plain := func(h func(*http.Request, *catalog.Caller) (any, error)) http.HandlerFunc {
		return a.manage(func(r *http.Request, caller *catalog.Caller) (any, error) {
			if err := readQuery(r).done(); err != nil {
				return nil, err
			}
			return h(r, caller)
		})
	}
	r.Get("/v1/webhooks", plain(func(r *http.Request, caller *catalog.Caller) (any, error) {
		return a.admin.Webhooks(r.Context(), caller)
	}))
	r.Post("/v1/webhooks", plain(func(r *http.Request, caller *catalog.Caller) (any, error) {
		var w admin.Webhook
		if err := readJSON(r, &w); err != nil {
			return nil, err
		}
		return a.admin.SetWebhook(r.Context(), caller, w)
	}))
	r.Delete("/v1/webhooks/{name}", plain(func(r *http.Request, caller *catalog.Caller) (any, error) {
		return struct{}{}, a.admin.DeleteWebhook(r.Context(), caller, pathName(r))
	}))
	r.Post("/v1/webhooks/{name}/test", plain(func(r *http.Request, caller *catalog.Caller) (any, error) {
		return a.admin.TestWebhook(r.Context(), caller, pathName(r))
	}))
	r.Get("/v1/webhooks/{name}/deliveries", plain(func(r *http.Request, caller *catalog.Caller) (any, error) {
		return a.admin.Deliveries(r.Context(), caller, pathName(r))
	}))
}
