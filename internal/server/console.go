package server

import (
	"github.com/go-chi/chi/v5"

	"github.com/freqcap/freqcap/internal/console"
)

// withConsole gives the console the paths that the API has no route for, so that it costs a decision nothing.
func (s *Server) withConsole(router *chi.Mux) *chi.Mux {
	c := &s.config
	health := func() console.Health {
		status := s.Status()
		return console.Health{Started: status.Started, Embedded: c.embedded(), Counters: status.Counters, Database: status.Database,
			Replicas: s.health.liveReplicas()}
	}
	pages := console.New(console.Config{Admin: s.Admin, Clock: c.Clock, Log: c.Log, Health: health, Demo: c.Demo, NotFound: router.NotFoundHandler()})
	router.NotFound(pages.ServeHTTP)
	return router
}
