// Package openapi holds /openapi.json against the router, real answers and a generated client.
package openapi

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/freqcaptest"
	"github.com/freqcap/freqcap/internal/api"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/metrics"
	"github.com/freqcap/freqcap/internal/request"
)

const policies = `policies:
- {name: rename, action: rename, limit: 1, per: day, algorithm: calendar, message: Once a day.}
- {name: trial, action: rename, limit: 1, per: 1m, algorithm: sliding, mode: shadow, tiers: [{when: "cost > 5", limit: unlimited}]}`

const (
	spec     = `{"name": "like", "action": "like", "limit": 5, "per": "1h", "algorithm": "fixed"}`
	override = `{"policy": "rename", "key": ["u9"], "limit": "unlimited", "reason": "staff", "until": "2028-01-01T00:00:00Z"}`
	ban      = `{"policy": "rename", "key": ["u8"], "reason": "spam"}`
)

// calls are made in order: a status, a method, a path and perhaps a body. Every operation needs one that succeeds.
// SELF stands for the service's URL, and ID for the last id that was answered.
var calls = []string{
	`200 POST /v1/consume {"action": "rename", "subject": 42, "id": "a", "attrs": {"ip": "203.0.113.9"}}`,
	`200 POST /v1/consume {"action": "rename", "subject": 42}`,
	`400 POST /v1/consume {"action": "rename"}`,
	`200 POST /v1/peek {"action": "rename", "subject": "u1", "cost": 9, "partial": true}`,
	`200 POST /v1/record {"action": "other"}`,
	`200 POST /v1/settle {"action": "rename", "subject": 42, "id": "a", "cost": 2}`,
	`200 POST /v1/refund {"action": "rename", "subject": 42, "id": "a"}`,
	`200 POST /v1/reset {"action": "rename", "subject": 42, "policy": "rename"}`,
	`200 POST /v1/batch {"requests": [{"action": "rename", "subject": "u2"}, {"op": "refund", "action": "rename"}]}`,
	`204 GET /v1/gate?action=rename&subject=u3`,
	`429 GET /v1/gate?action=rename&subject=u3`,
	`200 POST /v1/policies?reason=new ` + spec,
	`200 PUT /v1/policies/like?replaces=1 ` + strings.Replace(spec, "5", "6", 1),
	`200 POST /v1/policies/apply?dry_run=true&prune=true {"policies": [` + spec + `]}`,
	`200 GET /v1/policies`, `200 GET /v1/policies/trial`, `404 GET /v1/policies/none`,
	`200 GET /v1/policies/like/versions?limit=1`, `200 GET /v1/policies/like/diff?from=1&to=2`,
	`200 POST /v1/policies/like/restore?version=1&replaces=2`, `200 DELETE /v1/policies/like?replaces=3`,
	`200 GET /v1/policies.yaml`, `200 GET /v1/policies.schema.json`,
	`200 POST /v1/overrides ` + override, `200 POST /v1/overrides/bulk {"items": [` + override + `]}`,
	`200 GET /v1/overrides`, `200 DELETE /v1/overrides?policy=rename&key=u9&reason=left`,
	`200 POST /v1/bans ` + ban, `200 POST /v1/bans/bulk {"items": [` + ban + `]}`,
	`200 GET /v1/bans`, `200 DELETE /v1/bans?policy=rename&key=u8&reason=appeal`,
	`200 GET /v1/counters?policy=rename&key=u2`, `200 DELETE /v1/counters?policy=rename&key=u2&reason=asked`,
	"200 POST /v1/import time,action,subject\n2027-01-04T09:00:00Z,rename,u7",
	`200 POST /v1/keys {"name": "app", "role": "caller"}`, `200 GET /v1/keys`, `200 DELETE /v1/keys/app`,
	`200 GET /v1/history`,
	`200 GET /v1/subjects/42`, `200 GET /v1/reports`, `200 GET /v1/reports/shadow`, `200 GET /v1/reports/shadow?format=csv`,
	`200 GET /v1/traffic`, `200 GET /v1/actions`, `200 DELETE /v1/subjects/42?reason=asked`,
	`200 POST /v1/audits/hygiene/runs`, `200 GET /v1/audits/hygiene/runs/ID`, `200 GET /v1/audits/hygiene/runs`, `200 GET /v1/audits`,
	`200 POST /v1/backtests {"policies": [` + spec + `]}`, `200 GET /v1/backtests/ID`, `200 DELETE /v1/backtests/ID`, `200 GET /v1/backtests`,
	`200 POST /v1/webhooks {"name": "ops", "url": "SELF/healthz"}`, `200 POST /v1/webhooks/ops/test`,
	`200 GET /v1/webhooks/ops/deliveries`, `200 GET /v1/webhooks`, `200 DELETE /v1/webhooks/ops`,
	`200 GET /healthz`, `200 GET /readyz`, `200 GET /metrics`, `200 GET /openapi.json`,
	`200 GET /debug/pprof/profile?seconds=1`, `200 GET /debug/pprof/trace?seconds=0.01`, `200 GET /debug/pprof/heap`,
}

type operation struct {
	Parameters []struct {
		Name string `json:"name"`
	} `json:"parameters"`
	Responses map[string]struct {
		Content map[string]any `json:"content"`
	} `json:"responses"`
}

// description is a service's /openapi.json.
type description struct {
	Paths    map[string]map[string]operation `json:"paths"`
	compiler *jsonschema.Compiler
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func send(t *testing.T, s *freqcaptest.Service, method, path, body string) (status int, mediaType string, answer []byte) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	check(t, err)
	r.Header.Set("Authorization", "Bearer "+s.Key)
	response, err := http.DefaultClient.Do(r)
	check(t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	check(t, err)
	mediaType, _, _ = mime.ParseMediaType(response.Header.Get("Content-Type"))
	return response.StatusCode, mediaType, answer
}

// describe reads the description. It forbids the fields that a schema leaves out, which clients may not.
func describe(t *testing.T, s *freqcaptest.Service) *description {
	_, _, text := send(t, s, http.MethodGet, "/openapi.json", "")
	d := &description{compiler: jsonschema.NewCompiler()}
	check(t, json.Unmarshal(text, d))
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	check(t, err)
	for _, schema := range document.(map[string]any)["components"].(map[string]any)["schemas"].(map[string]any) {
		if schema, _ := schema.(map[string]any); schema["properties"] != nil {
			schema["additionalProperties"] = false
		}
	}
	d.compiler.AssertFormat()
	check(t, d.compiler.AddResource("urn:openapi", document))
	return d
}

// hold checks JSON against the schema under these keys of the description.
func (d *description) hold(t *testing.T, call string, text []byte, keys ...string) {
	t.Helper()
	pointer := "urn:openapi#"
	for _, key := range append(keys, "schema") {
		pointer += "/" + url.PathEscape(strings.ReplaceAll(key, "/", "~1"))
	}
	schema, err := d.compiler.Compile(pointer)
	check(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	check(t, err)
	if err := schema.Validate(value); err != nil {
		t.Errorf("%s: %v\n%.1000s", call, err, text)
	}
}

func router() *chi.Mux {
	return api.New(api.Config{Metrics: metrics.New(), Limiter: limiter.New(limiter.Config{})})
}

func pathOf(pattern string) string { return strings.Replace(pattern, "*", "{name}", 1) }

func TestEveryRouteIsDescribed(t *testing.T) {
	d := describe(t, freqcaptest.New(t, ""))
	check(t, chi.Walk(router(), func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if _, ok := d.Paths[pathOf(pattern)][strings.ToLower(method)]; !ok {
			t.Errorf("%s %s needs a line in internal/api/openapi_routes.go", method, pattern)
		}
		return nil
	}))
}

func TestRealAnswersFitTheirSchemas(t *testing.T) {
	s := freqcaptest.New(t, policies)
	d, routes, succeeded := describe(t, s), router(), map[string]bool{}
	var last struct {
		ID int64 `json:"id"`
	}
	for _, call := range calls {
		call = strings.NewReplacer("SELF", s.URL, "/ID", fmt.Sprint("/", last.ID)).Replace(call)
		fields := append(strings.SplitN(call, " ", 4), "")
		want, method, target, body := fields[0], fields[1], fields[2], fields[3]
		concrete, _, _ := strings.Cut(target, "?")
		path, verb := pathOf(routes.Find(chi.NewRouteContext(), method, concrete)), strings.ToLower(method)
		status, mediaType, answer := send(t, s, method, target, body)
		if strconv.Itoa(status) != want {
			t.Errorf("%s: got %d %s", call, status, answer)
			continue
		}
		_ = json.Unmarshal(answer, &last) // most answers have no id
		if strings.HasPrefix(body, "{") {
			d.hold(t, call, []byte(body), "paths", path, verb, "requestBody", "content", "application/json")
		}
		response, listed := d.Paths[path][verb].Responses[want]
		switch {
		case !listed:
			d.hold(t, call, answer, "components", "responses", "Problem", "content", mediaType)
		case strings.HasSuffix(mediaType, "json"):
			d.hold(t, call, answer, "paths", path, verb, "responses", want, "content", mediaType)
		case response.Content != nil && response.Content[mediaType] == nil:
			t.Errorf("%s: the answer is %s, which is not described", call, mediaType)
		}
		if status < 300 {
			succeeded[verb+path] = true
			d.holdParameters(t, s, method, path, concrete, body)
		}
	}
	for path, operations := range d.Paths {
		for verb := range operations {
			if !succeeded[verb+path] {
				t.Errorf("%s %s is described, and needs a line in calls", verb, path)
			}
		}
	}
}

var takes = regexp.MustCompile(`which takes ([^"]*)`)

// holdParameters has a call that refuses unknown parameters name its own, and looks for each in the description.
func (d *description) holdParameters(t *testing.T, s *freqcaptest.Service, method, path, concrete, body string) {
	if slices.Contains(request.Ops, client.Op(strings.TrimPrefix(path, "/v1/"))) || path == "/v1/batch" || strings.HasPrefix(path, "/debug") {
		return // these ignore the query, and would be carried out again
	}
	_, _, answer := send(t, s, method, concrete+"?unknown", body)
	if match := takes.FindSubmatch(answer); match != nil {
		described := fmt.Sprint(d.Paths[path][strings.ToLower(method)].Parameters)
		for name := range strings.SplitSeq(string(match[1]), ", ") {
			if name != "none" && !strings.Contains(name, ".") && !strings.Contains(described, "{"+name+"}") {
				t.Errorf("%s %s takes %s, which is not described", method, path, name)
			}
		}
	}
}
