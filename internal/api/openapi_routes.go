package api

import (
	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

// The parameters that several calls share.
const (
	pagingQuery    = " cursor limit:integer"
	optionsQuery   = " reason dry_run:boolean force:boolean"
	spanQuery      = " from:time until:time"
	targetQuery    = " policy! key:list"
	exceptionQuery = " policy key:list ended:boolean" + pagingQuery
)

type (
	batchRequest struct {
		Requests []wire.Request `json:"requests" jsonschema:"maxItems=1000"`
	}
	batchAnswer struct {
		Results []wire.Result `json:"results"`
	}
	backtestForm struct {
		Policies string `json:"policies"`
		Events   string `json:"events,omitempty"`
	}
	alive struct {
		Alive bool `json:"alive"`
	}
)

var (
	onePolicy = content{"application/json": policy.Spec{}, "application/yaml": nil}
	profile   = content{"application/octet-stream": nil}
)

// operations lists every route. A test fails on one that is missing.
var operations = []operation{
	decisionCall(wire.OpConsume, "Ask whether an action may happen, and charge it if so"),
	decisionCall(wire.OpPeek, "Get the answer that consume would give, and change nothing"),
	decisionCall(wire.OpRecord, "Charge an action that has happened, even past the limit"),
	decisionCall(wire.OpSettle, "Correct the cost or attributes of the consume with this id, once"),
	decisionCall(wire.OpRefund, "Give back the consume with this id"),
	decisionCall(wire.OpReset, "Clear this request's counters in the named policies"),
	{route: "POST /v1/batch", id: "batch", summary: "Make independent decision calls, in order", body: batchRequest{}, answer: batchAnswer{}},
	{route: "GET /v1/gate", id: "gate", summary: "Consume for a gateway; attributes come as attrs.NAME or attrs_header.NAME",
		query: "action subject cost:integer action_header subject_header cost_header refusal:integer", responses: object{
			"204": gateResponse("Allowed."), "429": gateResponse("Refused."), "403": gateResponse("Refused, with refusal=403; otherwise, forbidden to this key.")}},

	{route: "GET /v1/policies", id: "listPolicies", summary: "List the policies", query: "action", answer: admin.Page[admin.Policy]{}},
	{route: "POST /v1/policies", id: "createPolicy", summary: "Save a policy", query: "replaces:integer" + optionsQuery, body: onePolicy, answer: admin.Outcome{}},
	{route: "POST /v1/policies/apply", id: "applyPolicies", summary: "Apply a policy file, all or none", query: "prune:boolean" + optionsQuery,
		body: content{"application/json": policyFile{}, "application/yaml": nil}, answer: admin.Outcome{}},
	{route: "GET /v1/policies/{name}", id: "getPolicy", summary: "Get a policy, or one of its versions", query: "version:integer", answer: admin.Policy{}},
	{route: "PUT /v1/policies/{name}", id: "putPolicy", summary: "Save a version of a policy", query: "replaces:integer" + optionsQuery, body: onePolicy, answer: admin.Outcome{}},
	{route: "DELETE /v1/policies/{name}", id: "deletePolicy", summary: "Delete a policy", query: "replaces:integer" + optionsQuery, answer: admin.Outcome{}},
	{route: "GET /v1/policies/{name}/versions", id: "listVersions", summary: "List a policy's versions", query: pagingQuery, answer: admin.Page[admin.Policy]{}},
	{route: "GET /v1/policies/{name}/diff", id: "diffVersions", summary: "Compare two versions", query: "from:integer to:integer", answer: admin.Change{}},
	{route: "POST /v1/policies/{name}/restore", id: "restorePolicy", summary: "Make an earlier version current",
		query: "version:integer! replaces:integer" + optionsQuery, answer: admin.Outcome{}},
	{route: "GET /v1/policies.yaml", id: "exportPolicies", summary: "Get every policy as a file", answer: content{"application/yaml": nil}},
	{route: "GET /v1/policies.schema.json", id: "getPolicySchema", summary: "Get the JSON Schema of a policy file", answer: content{"application/schema+json": object{}}, open: true},

	{route: "GET /v1/overrides", id: "listOverrides", summary: "List overrides", query: exceptionQuery, answer: admin.Page[admin.Override]{}},
	{route: "POST /v1/overrides", id: "setOverride", summary: "Give one key its own limit", body: admin.Override{}, answer: admin.Override{}},
	{route: "POST /v1/overrides/bulk", id: "setOverrides", summary: "Set many overrides", query: "dry_run:boolean", body: admin.Bulk[admin.Override]{}, answer: admin.Stored{}},
	{route: "DELETE /v1/overrides", id: "removeOverride", summary: "Remove an override", query: "reason" + targetQuery, answer: struct{}{}},
	{route: "GET /v1/bans", id: "listBans", summary: "List bans", query: exceptionQuery, answer: admin.Page[admin.Ban]{}},
	{route: "POST /v1/bans", id: "setBan", summary: "Ban a key", body: admin.Ban{}, answer: admin.Ban{}},
	{route: "POST /v1/bans/bulk", id: "setBans", summary: "Ban many keys", query: "dry_run:boolean", body: admin.Bulk[admin.Ban]{}, answer: admin.Stored{}},
	{route: "DELETE /v1/bans", id: "liftBan", summary: "Lift a ban", query: "reason" + targetQuery, answer: struct{}{}},
	{route: "GET /v1/counters", id: "getCounter", summary: "Get one counter", query: targetQuery, answer: wire.Limit{}},
	{route: "DELETE /v1/counters", id: "clearCounter", summary: "Clear one counter", query: "reason" + targetQuery, answer: wire.Limit{}},
	{route: "POST /v1/import", id: "importEvents", summary: "Load past actions into the durable policies", query: "timezone",
		body: content{"text/csv": nil, "application/jsonl": nil}, answer: limiter.Imported{}},
	{route: "GET /v1/history", id: "listHistory", summary: "List who changed what", query: "kind name author key:list" + spanQuery + pagingQuery, answer: admin.Page[admin.Entry]{}},
	{route: "GET /v1/keys", id: "listKeys", summary: "List the API keys", answer: admin.Page[admin.Key]{}},
	{route: "POST /v1/keys", id: "createKey", summary: "Make an API key, and show its secret once", body: admin.NewKey{}, answer: admin.Key{}},
	{route: "DELETE /v1/keys/{name}", id: "revokeKey", summary: "Revoke an API key", query: "reason", answer: admin.Key{}},

	{route: "GET /v1/subjects/{subject}", id: "explainSubject", summary: "Say how a subject stands, and why it was refused", query: "policy before:time limit:integer", answer: admin.Explanation{}},
	{route: "DELETE /v1/subjects/{subject}", id: "eraseSubject", summary: "Erase what is kept of a subject", query: "reason any_key:boolean", answer: audit.Erased{}},
	{route: "GET /v1/reports", id: "listReports", summary: "List the kinds of report", answer: admin.Page[audit.ReportKind]{}},
	{route: "GET /v1/reports/{name}", id: "getReport", summary: "Get a report, as json or csv", query: "policy attribute limit:integer format" + spanQuery,
		answer: content{"application/json": audit.Report{}, "text/csv": nil}},
	{route: "GET /v1/traffic", id: "getTraffic", summary: "Count decisions over time", query: "policy step" + spanQuery, answer: audit.Traffic{}},
	{route: "GET /v1/actions", id: "listActions", summary: "List the actions that were seen", query: "no_policy:boolean" + spanQuery, answer: admin.Page[audit.Action]{}},
	{route: "GET /v1/audits", id: "listAudits", summary: "List the audits", answer: admin.Page[audit.Audit]{}},
	{route: "GET /v1/audits/{name}/runs", id: "listRuns", summary: "List an audit's runs", query: pagingQuery, answer: admin.Page[audit.Run]{}},
	{route: "POST /v1/audits/{name}/runs", id: "runAudit", summary: "Run an audit now", answer: audit.Run{}},
	{route: "GET /v1/audits/{name}/runs/{id}", id: "getRun", summary: "Get one run of an audit", answer: audit.Run{}},
	{route: "GET /v1/backtests", id: "listBacktests", summary: "List the back-tests", query: pagingQuery, answer: admin.Page[audit.Backtest]{}},
	{route: "POST /v1/backtests", id: "startBacktest", summary: "Try a policy file on past events", query: "prune:boolean timezone" + spanQuery,
		body: content{"application/json": policyFile{}, "application/yaml": nil, "multipart/form-data": backtestForm{}}, answer: audit.Backtest{}},
	{route: "GET /v1/backtests/{id}", id: "getBacktest", summary: "Get a back-test", answer: audit.Backtest{}},
	{route: "DELETE /v1/backtests/{id}", id: "cancelBacktest", summary: "Cancel a back-test", answer: audit.Backtest{}},
	{route: "GET /v1/webhooks", id: "listWebhooks", summary: "List the webhooks", answer: admin.Page[admin.Webhook]{}},
	{route: "POST /v1/webhooks", id: "setWebhook", summary: "Save a webhook", body: admin.Webhook{}, answer: admin.Webhook{}},
	{route: "DELETE /v1/webhooks/{name}", id: "deleteWebhook", summary: "Delete a webhook", answer: struct{}{}},
	{route: "POST /v1/webhooks/{name}/test", id: "testWebhook", summary: "Send a test event", answer: admin.Delivery{}},
	{route: "GET /v1/webhooks/{name}/deliveries", id: "listDeliveries", summary: "List a webhook's deliveries", answer: admin.Page[admin.Delivery]{}},

	{route: "GET /healthz", id: "health", summary: "Say that the process is alive", answer: alive{}, open: true},
	{route: "GET /readyz", id: "ready", summary: "Say whether this replica takes calls", answer: Status{}, open: true, responses: object{
		"503": object{"description": "Starting or stopping.", "content": object{"application/json": object{"schema": object{"$ref": "#/$defs/Status"}}}}}},
	{route: "GET /metrics", id: "metrics", summary: "Get the Prometheus metrics", answer: content{"text/plain": nil}},
	{route: "GET /openapi.json", id: "describe", summary: "Get this description", answer: object{}, open: true},
	{route: "GET /debug/pprof/profile", id: "profileCPU", summary: "Take a CPU profile", query: "seconds:integer", answer: profile},
	{route: "GET /debug/pprof/trace", id: "trace", summary: "Take an execution trace", query: "seconds:number", answer: profile},
	{route: "GET /debug/pprof/{name}", id: "profile", summary: "Get one of Go's other profiles, such as heap", answer: profile},
}

func decisionCall(op wire.Op, summary string) operation {
	return operation{route: "POST /v1/" + string(op), id: string(op), summary: summary, body: wire.Request{}, answer: wire.Decision{}}
}

func gateResponse(description string) object {
	headers := object{}
	for _, name := range []string{wire.RateLimitHeader, wire.RateLimitPolicyHeader, wire.RetryAfterHeader, reasonHeader} {
		headers[name] = object{"schema": object{"type": "string"}}
	}
	return object{"description": description, "headers": headers}
}
