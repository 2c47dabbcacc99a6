package api

import (
	"github.com/go-chi/chi/v5"
)

// managementRoutes adds the calls that the admin package carries out.
func (a *API) managementRoutes(r chi.Router) {
	r.Get("/v1/policies", a.manage(a.listPolicies))
	r.Post("/v1/policies", a.manage(a.putPolicy))
	r.Post("/v1/policies/apply", a.manage(a.applyPolicies))
	r.Get("/v1/policies/{name}", a.manage(a.getPolicy))
	r.Put("/v1/policies/{name}", a.manage(a.putPolicy))
	r.Delete("/v1/policies/{name}", a.manage(a.deletePolicy))
	r.Get("/v1/policies/{name}/versions", a.manage(a.listVersions))
	r.Get("/v1/policies/{name}/diff", a.manage(a.diffVersions))
	r.Post("/v1/policies/{name}/restore", a.manage(a.restorePolicy))
	// Below /policies/, these two would hide policies of the same names.
	r.Get("/v1/policies.yaml", a.manage(a.exportPolicies))
	r.Get("/v1/policies.schema.json", policySchema)

	r.Get("/v1/overrides", a.manage(a.listOverrides))
	r.Post("/v1/overrides", a.manage(a.setOverride))
	r.Post("/v1/overrides/bulk", a.manage(a.setOverrides))
	r.Delete("/v1/overrides", a.manage(a.removeOverride))

	r.Get("/v1/bans", a.manage(a.listBans))
	r.Post("/v1/bans", a.manage(a.setBan))
	r.Post("/v1/bans/bulk", a.manage(a.setBans))
	r.Delete("/v1/bans", a.manage(a.liftBan))

	r.Get("/v1/counters", a.manage(a.getCounter))
	r.Delete("/v1/counters", a.manage(a.clearCounter))

	r.Post("/v1/import", a.manage(a.importEvents))

	r.Get("/v1/history", a.manage(a.listHistory))

	r.Get("/v1/keys", a.manage(a.listKeys))
	r.Post("/v1/keys", a.manage(a.createKey))
	r.Delete("/v1/keys/{name}", a.manage(a.revokeKey))
}
