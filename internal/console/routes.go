package console

import (
	"net/http"
	"slices"
)

// routes is a mux that remembers its patterns.
type routes struct {
	http.ServeMux
	patterns []string
}

func (r *routes) Handle(pattern string, h http.Handler) {
	r.patterns = append(r.patterns, pattern)
	r.ServeMux.Handle(pattern, h)
}

func (r *routes) HandleFunc(pattern string, h http.HandlerFunc) { r.Handle(pattern, h) }

// Routes lists every pattern that the console serves.
func (c *Console) Routes() []string { return slices.Clone(c.routes.patterns) }
