package api

import (
	"encoding/json/v2"
	"net/http"
	"net/http/pprof"

	"github.com/go-chi/chi/v5"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
)

// Status is how a replica stands.
type Status struct {
	// Ready is true from the end of start-up until shutdown begins. An outage does not end it: a
	// replica without its stores still answers, as its policies' on_error says.
	Ready   bool `json:"ready"`
	Started bool `json:"-"`
	// Counters and Database say whether each store answered its last check.
	Counters bool `json:"counters"`
	Database bool `json:"database"`
}

func (a *API) operationRoutes(r chi.Router) {
	r.Get("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		send(w, http.StatusOK, Raw{"application/json", []byte(`{"alive":true}` + "\n")})
	})
	r.Get("/readyz", a.ready)
	r.With(a.only(catalog.RoleViewer)).Get("/metrics", a.metrics.Handler().ServeHTTP)
	// Not the whole of net/http/pprof: its cmdline page would show secrets that were given as flags.
	profiles := r.With(a.only(catalog.RoleAdmin))
	profiles.Get("/debug/pprof/profile", pprof.Profile)
	profiles.Get("/debug/pprof/trace", pprof.Trace)
	profiles.Get("/debug/pprof/*", pprof.Index)
}

func (a *API) ready(w http.ResponseWriter, _ *http.Request) {
	status, code := a.status(), http.StatusOK
	if !status.Ready {
		code = http.StatusServiceUnavailable
	}
	body, _ := json.Marshal(status) // it holds only booleans
	send(w, code, Raw{"application/json", append(body, '\n')})
}

// only admits keys that have a role and are not restricted to some actions.
func (a *API) only(role catalog.Role) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch caller, err := a.authenticate(r); {
			case err != nil:
				a.fail(w, r, err)
			case !caller.Is(role) || !caller.Covers(nil):
				a.fail(w, r, fault.Forbidden.Errorf("this needs a key with the role %s that is not restricted to some actions", role))
			default:
				next.ServeHTTP(w, r)
			}
		})
	}
}
