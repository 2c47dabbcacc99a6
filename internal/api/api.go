// Package api is the REST transport: it authenticates, decodes and encodes, and leaves the rest to
// the limiter and to admin.
package api

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"golang.org/x/time/rate"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/metrics"
	"github.com/freqcap/freqcap/internal/request"
)

// Config is what the API serves.
type Config struct {
	Limiter *limiter.Limiter
	Admin   *admin.Admin
	Catalog *catalog.Catalog
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// Status says how this replica stands.
	Status func() Status
}

// API holds the handlers.
type API struct {
	limiter *limiter.Limiter
	admin   *admin.Admin
	catalog *catalog.Catalog
	metrics *metrics.Metrics
	log     *slog.Logger
	status  func() Status

	room    room
	defects rate.Sometimes
}

// New returns the router of every REST call.
func New(c Config) *chi.Mux {
	a := &API{limiter: c.Limiter, admin: c.Admin, catalog: c.Catalog, metrics: c.Metrics, log: c.Log, status: c.Status}
	a.defects.Interval = time.Second
	r := chi.NewRouter()
	r.NotFound(func(w http.ResponseWriter, r *http.Request) {
		a.fail(w, r, fault.NotFound.Errorf("there is nothing at this path; GET /openapi.json lists the calls"))
	})
	r.MethodNotAllowed(a.wrongMethod(r))
	for _, op := range request.Ops {
		r.Post("/v1/"+string(op), a.decision(string(op), maxRequestBytes, single(op)))
	}
	r.Post("/v1/batch", a.decision("batch", maxBatchBytes, a.batch))
	r.Get("/v1/gate", a.gate())
	r.Get("/openapi.json", a.openAPI())
	a.managementRoutes(r)
	a.insightRoutes(r)
	a.jobRoutes(r)
	a.webhookRoutes(r)
	a.operationRoutes(r)
	return r
}

func (a *API) wrongMethod(router *chi.Mux) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			if router.Match(chi.NewRouteContext(), method, r.URL.Path) {
				allowed = append(allowed, method)
			}
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		a.fail(w, r, fault.Kind(http.StatusMethodNotAllowed).Errorf("this path takes %s", strings.Join(allowed, " or ")))
	}
}

func (a *API) authenticate(r *http.Request) (*catalog.Caller, error) {
	if !a.status().Started { // the keys may be loaded before the policies are
		return nil, catalog.ErrStarting
	}
	return a.catalog.Bearer(r.Header["Authorization"])
}

// logDefect logs an error that callers are not shown, at most once a second.
func (a *API) logDefect(r *http.Request, err error) {
	if fault.KindOf(err) == fault.Internal {
		a.defects.Do(func() {
			a.log.Error("a call failed", "route", chi.RouteContext(r.Context()).RoutePattern(), "error", err)
		})
	}
}
