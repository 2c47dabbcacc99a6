package access

import "github.com/freqcap/freqcap/internal/catalog"

// need is who may use a route.
type need []catalog.Role

var (
	anybody need
	peeker  = need(catalog.Roles)
	decider = need{catalog.RoleCaller, catalog.RoleSupport, catalog.RoleEditor, catalog.RoleAdmin}
	viewer  = need(catalog.Roles[1:])
	support = need(catalog.Roles[2:])
	editor  = need(catalog.Roles[3:])
	admin   = need(catalog.Roles[4:])
)

// reach is what a route does for an admin's key that is restricted to other actions.
type reach bool

const (
	refused  reach = false
	filtered reach = true // it answers, and shows nothing of the policy
)

// route is one row of the table. The rows run in order, so that each finds what it needs.
//
// In pattern, {name}, {id} and {subject} take the values of the words before the ? in use; the rest
// of use is the query. VERSION is the policy's latest version, and RUN, BACKTEST and RECEIVER are what the site has set up.
type route struct {
	pattern   string
	need      need
	reach     reach
	use, body string
}

const (
	decision  = `{"action": "guarded_action", "subject": "u1", "id": "a"}`
	spec      = `{"name": "guarded", "action": "guarded_action", "limit": 99, "per": "1d", "algorithm": "fixed", "description": "classified"}`
	file      = `{"policies": [` + spec + `]}`
	target    = "?policy=guarded&key=u2&reason=why"
	exception = `{"policy": "guarded", "key": "u2", "reason": "classified"`
	ban       = exception + `}`
	override  = exception + `, "limit": 5}`
)

var apiRoutes = []route{
	{"GET /healthz", anybody, filtered, "", ""},
	{"GET /readyz", anybody, filtered, "", ""},
	{"GET /openapi.json", anybody, filtered, "", ""},
	{"GET /v1/policies.schema.json", anybody, filtered, "", ""},
	{"GET /metrics", viewer, refused, "", ""},
	{"GET /debug/pprof/*", admin, refused, "heap", ""},
	{"GET /debug/pprof/profile", admin, refused, "?seconds=1", ""},
	{"GET /debug/pprof/trace", admin, refused, "?seconds=0.01", ""},

	{"POST /v1/peek", peeker, refused, "", decision},
	{"POST /v1/consume", decider, refused, "", decision},
	{"POST /v1/settle", decider, refused, "", decision},
	{"POST /v1/refund", decider, refused, "", decision},
	{"POST /v1/record", decider, refused, "", decision},
	{"POST /v1/reset", decider, refused, "", `{"action": "guarded_action", "subject": "u1", "policy": "guarded"}`},
	{"POST /v1/batch", decider, refused, "", `{"requests": [{"action": "guarded_action", "subject": "u1"}]}`},
	{"GET /v1/gate", decider, refused, "?action=guarded_action&subject=u1", ""},

	{"GET /v1/policies", viewer, filtered, "", ""},
	{"GET /v1/policies.yaml", viewer, filtered, "", ""},
	{"GET /v1/policies/{name}", viewer, refused, "guarded", ""},
	{"GET /v1/policies/{name}/versions", viewer, refused, "guarded", ""},
	{"GET /v1/policies/{name}/diff", viewer, refused, "guarded?from=1&to=1", ""},
	{"POST /v1/policies", editor, refused, "?replaces=VERSION", spec},
	{"PUT /v1/policies/{name}", editor, refused, "guarded?replaces=VERSION", spec},
	{"POST /v1/policies/apply", editor, refused, "", file},
	{"DELETE /v1/policies/{name}", editor, refused, "guarded?replaces=VERSION", ""},
	{"POST /v1/policies/{name}/restore", editor, refused, "guarded?version=1&replaces=VERSION", ""},
	{"POST /v1/import", editor, refused, "", "time,action,subject\n2020-01-01,guarded_action,u3"},

	{"GET /v1/overrides", viewer, filtered, "", ""},
	{"DELETE /v1/overrides", support, refused, target, ""},
	{"POST /v1/overrides", support, refused, "", override},
	{"POST /v1/overrides/bulk", support, refused, "", `{"items": [` + override + `]}`},
	{"GET /v1/bans", viewer, filtered, "", ""},
	{"DELETE /v1/bans", support, refused, target, ""},
	{"POST /v1/bans", support, refused, "", ban},
	{"POST /v1/bans/bulk", support, refused, "", `{"items": [` + ban + `]}`},
	{"GET /v1/counters", viewer, refused, "?policy=guarded&key=u2", ""},
	{"DELETE /v1/counters", support, refused, target, ""},

	{"GET /v1/history", viewer, filtered, "", ""},
	{"GET /v1/subjects/{subject}", viewer, filtered, "u2", ""},
	{"DELETE /v1/subjects/{subject}", admin, refused, "u3?reason=asked", ""},
	{"GET /v1/reports", viewer, filtered, "", ""},
	{"GET /v1/reports/{name}", viewer, filtered, "top-refused", ""},
	{"GET /v1/traffic", viewer, filtered, "", ""},
	{"GET /v1/actions", viewer, filtered, "", ""},
	{"GET /v1/audits", viewer, filtered, "", ""},
	{"GET /v1/audits/{name}/runs", viewer, filtered, "hygiene", ""},
	{"GET /v1/audits/{name}/runs/{id}", viewer, filtered, "hygiene RUN", ""},
	{"POST /v1/audits/{name}/runs", editor, refused, "hygiene", ""},
	{"GET /v1/backtests", viewer, filtered, "", ""},
	{"GET /v1/backtests/{id}", viewer, refused, "BACKTEST", ""},
	{"POST /v1/backtests", editor, refused, "", file},
	{"DELETE /v1/backtests/{id}", editor, refused, "BACKTEST", ""},

	{"GET /v1/keys", admin, filtered, "", ""},
	{"POST /v1/keys", admin, refused, "", `{"name": "new", "role": "caller"}`},
	{"DELETE /v1/keys/{name}", admin, refused, "classified-1", ""},
	{"GET /v1/webhooks", admin, refused, "", ""},
	{"POST /v1/webhooks", admin, refused, "", `{"name": "hook", "url": "RECEIVER"}`},
	{"POST /v1/webhooks/{name}/test", admin, refused, "hook", ""},
	{"GET /v1/webhooks/{name}/deliveries", admin, refused, "hook", ""},
	{"DELETE /v1/webhooks/{name}", admin, refused, "hook", ""},
}

var consoleRoutes = []route{
	{"GET /assets/{version}/{name}", anybody, filtered, "0 console.css", ""},
	{"GET /sign-in", anybody, filtered, "", ""},
	{"GET /{$}", viewer, filtered, "", ""},

	{"GET /policies", viewer, filtered, "", ""},
	{"GET /policies.yaml", viewer, filtered, "", ""},
	{"GET /policies/{name}", viewer, refused, "guarded", ""},
	{"GET /new-policy", editor, filtered, "", ""},
	{"GET /editor", editor, refused, "?policy=guarded", ""},
	{"POST /editor", editor, filtered, "?editing=guarded&replaces=VERSION", "base={}&do=save+enforce&yaml=" +
		"{name: guarded, action: guarded_action, limit: 98, per: 1d, algorithm: fixed}"},
	{"POST /policies/{name}/mode", editor, refused, "guarded?replaces=VERSION&mode=shadow", ""},
	{"GET /policies/{name}/delete", editor, filtered, "guarded", ""},
	{"POST /policies/{name}/delete", editor, refused, "guarded?replaces=VERSION", ""},
	{"POST /policies/{name}/restore", editor, refused, "guarded?version=1&replaces=VERSION", ""},
	{"GET /backtests/{id}", viewer, refused, "BACKTEST", ""},
	{"POST /backtests/{id}/cancel", editor, refused, "BACKTEST", ""},

	{"GET /overrides", viewer, filtered, "", ""},
	{"GET /overrides/remove", support, filtered, target, ""},
	{"POST /overrides/remove", support, refused, target, ""},
	{"GET /overrides/set", support, refused, target, ""},
	{"POST /overrides/set", support, refused, target, "limit=5&lasts=1h"},
	{"GET /bans", viewer, filtered, "", ""},
	{"GET /bans/lift", support, filtered, target, ""},
	{"POST /bans/lift", support, refused, target, ""},
	{"GET /bans/set", support, refused, target, ""},
	{"POST /bans/set", support, refused, target, "lasts=1h"},
	{"GET /counters/clear", support, filtered, target, ""},
	{"POST /counters/clear", support, refused, target, ""},

	{"GET /subjects", viewer, filtered, "?q=u2", ""},
	{"GET /subjects/erase", admin, filtered, "?subject=u3", ""},
	{"POST /subjects/erase", admin, refused, "?subject=u3", "reason=asked"},
	{"GET /reports", viewer, filtered, "", ""},
	{"GET /reports/{name}", viewer, filtered, "traffic", ""},
	{"GET /reports/{name}/csv", viewer, filtered, "top-refused", ""},
	{"GET /audits", viewer, filtered, "", ""},
	{"GET /audits/csv", viewer, filtered, "", ""},
	{"POST /audits/{name}/run", editor, refused, "hygiene", ""},
	{"GET /audits/{name}/runs", viewer, filtered, "hygiene", ""},
	{"GET /audits/{name}/runs/{id}", viewer, filtered, "hygiene RUN", ""},
	{"GET /history", viewer, filtered, "", ""},

	{"GET /set-webhook", admin, filtered, "", ""},
	{"POST /set-webhook", admin, refused, "", "name=second&url=RECEIVER"},
	{"GET /webhooks", admin, refused, "", ""},
	{"GET /webhooks/{name}", admin, refused, "second", ""},
	{"POST /webhooks/{name}/test", admin, refused, "second", ""},
	{"GET /webhooks/{name}/delete", admin, filtered, "second", ""},
	{"POST /webhooks/{name}/delete", admin, refused, "second", ""},

	{"GET /keys", admin, filtered, "", ""},
	{"GET /keys/create", admin, filtered, "", ""},
	{"POST /keys/create", admin, refused, "", "name=newer&role=caller"},
	{"GET /keys/revoke", admin, filtered, "?name=classified-2", ""},
	{"POST /keys/revoke", admin, refused, "?name=classified-2", ""},

	{"POST /sign-in", viewer, filtered, "", "key=SECRET"},
	{"POST /sign-out", anybody, filtered, "", ""},
}

var grpcRoutes = []route{
	{"/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit", decider, refused, "guarded_action", ""},
	{"/grpc.health.v1.Health/Check", anybody, filtered, "", ""},
	{"/grpc.health.v1.Health/List", anybody, filtered, "", ""},
	{"/grpc.health.v1.Health/Watch", anybody, filtered, "", ""},
}
