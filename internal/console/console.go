// Package console is the web console: pages drawn on the server from what admin returns.
// Every page works as plain links and forms, and a little script makes them smoother.
package console

import (
	"html/template"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/fault"
)

const securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Config is what a console shows.
type Config struct {
	Admin  *admin.Admin
	Clock  func() time.Time
	Log    *slog.Logger
	Health func() Health
	// Demo labels every page as showing generated traffic.
	Demo bool
	// NotFound answers a path that is no page's, unless a browser asks for it.
	NotFound http.Handler
}

// Health is how a replica and its stores stand.
type Health struct {
	Started, Embedded  bool
	Counters, Database bool
	Replicas           int
}

// Console serves the pages. It is safe for concurrent use.
type Console struct {
	config    Config
	admin     *admin.Admin
	routes    routes
	pages     func() map[string]*template.Template
	origins   http.CrossOriginProtection
	wrongKeys wrongKeys
}

// New returns a console.
func New(config Config) *Console {
	c := &Console{config: config, admin: config.Admin, pages: lazyPages()}
	c.routes.HandleFunc("GET /assets/{version}/{name}", serveAsset)
	c.routes.Handle("GET /sign-in", c.public(c.signInPage))
	c.routes.Handle("POST /sign-in", c.public(c.signIn))
	c.routes.Handle("POST /sign-out", c.public(c.signOut))
	for pattern, page := range map[string]func(*visit) error{
		"GET /{$}": c.overview,

		"GET /policies":                 c.policies,
		"GET /policies.yaml":            c.exportPolicies,
		"GET /policies/{name}":          c.policy,
		"POST /policies/{name}/mode":    c.setMode,
		"POST /policies/{name}/restore": c.restore,
		"GET /new-policy":               c.chooseStarter,
		"GET /editor":                   c.openEditor,
		"POST /editor":                  c.edit,
		"GET /backtests/{id}":           c.backtest,
		"POST /backtests/{id}/cancel":   c.backtest,

		"GET /subjects":  c.subjects,
		"GET /overrides": c.overrides,
		"GET /bans":      c.bans,

		"GET /reports":                 c.report,
		"GET /reports/{name}":          c.report,
		"GET /reports/{name}/csv":      c.exportReport,
		"GET /audits":                  c.audits,
		"GET /audits/csv":              c.exportFindings,
		"GET /audits/{name}/runs":      c.auditRuns,
		"GET /audits/{name}/runs/{id}": c.auditRun,
		"POST /audits/{name}/run":      c.runAudit,

		"GET /webhooks":              c.webhooks,
		"GET /webhooks/{name}":       c.deliveries,
		"POST /webhooks/{name}/test": c.testWebhook,

		"GET /history": c.history,
		"GET /keys":    c.keys,
	} {
		c.routes.Handle(pattern, c.private(page))
	}
	for path, open := range map[string]func(*visit) (*dialog, error){
		"/policies/{name}/delete": c.deletePolicy,
		"/subjects/erase":         c.erase,
		"/counters/clear":         c.clearCounter,
		"/overrides/set":          c.setOverride,
		"/overrides/remove":       c.removeOverride,
		"/bans/set":               c.setBan,
		"/bans/lift":              c.liftBan,
		"/keys/create":            c.createKey,
		"/keys/revoke":            c.revokeKey,
		"/set-webhook":            c.setWebhook,
		"/webhooks/{name}/delete": c.deleteWebhook,
	} {
		c.routes.Handle("GET "+path, c.private(converse(open)))
		c.routes.Handle("POST "+path, c.private(converse(open)))
	}
	c.routes.HandleFunc("/", c.notFound)
	return c
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/v1" || strings.HasPrefix(r.URL.Path, "/v1/") {
		c.config.NotFound.ServeHTTP(w, r)
		return
	}
	h := w.Header()
	h.Set("Content-Security-Policy", securityPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	c.routes.ServeHTTP(w, r)
}

func (c *Console) notFound(w http.ResponseWriter, r *http.Request) {
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		c.config.NotFound.ServeHTTP(w, r)
		return
	}
	c.private(func(*visit) error { return fault.NotFound.Errorf("there is no page at this address") }).ServeHTTP(w, r)
}

// public serves a page to anybody, unless another site sent the browser to change something.
func (c *Console) public(page func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := c.newVisit(w, r)
		var err error
		switch {
		case c.origins.Check(r) != nil:
			err = fault.Forbidden.Errorf("this request came from another site, and was refused")
		case !c.config.Health().Started:
			err = fault.Unavailable.Errorf("freqcap is starting, and waits for its stores")
		default:
			err = page(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

// private serves a page to somebody who is signed in. What they may do there is for admin to say.
func (c *Console) private(page func(*visit) error) http.Handler {
	return c.public(func(v *visit) error {
		if err := c.recognise(v); err != nil {
			return err
		}
		if err := v.readForm(); err != nil {
			return err
		}
		if form := v.r.MultipartForm; form != nil {
			defer func() { _ = form.RemoveAll() }() // net/http knows only of the request that it made
		}
		return page(v)
	})
}
