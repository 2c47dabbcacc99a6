package server

import "context"

func (s *Server) addGauges() {
	const up = "Whether a store took a write at its last check."
	gauge := s.metrics.Gauge
	gauge("freqcap_store_up", up, func() float64 { return oneIf(s.health.counters.Load()) }, "store", "counters")
	gauge("freqcap_store_up", up, func() float64 { return oneIf(s.health.database.Load()) }, "store", "database")
	gauge("freqcap_replicas", "Replicas that are live.", func() float64 { return float64(s.health.liveReplicas()) })
	gauge("freqcap_policies", "Policies in force.", func() float64 { return float64(len(s.Catalog.Policies().All())) })
	gauge("freqcap_ledger_owed", "Allowed calls whose charges wait for the database.", s.readOwed)
	gauge("freqcap_stores_whole", "Whether either store could now fail without loss.", s.readWhole)
}

// readOwed leaves out the calls in a Redis that does not answer. The gauge of that store tells of it.
func (s *Server) readOwed() float64 {
	ctx, cancel := context.WithTimeout(s.life, checkTimeout)
	defer cancel()
	owed, _ := s.stores.Owed(ctx)
	return float64(owed)
}

func (s *Server) readWhole() float64 {
	ctx, cancel := context.WithTimeout(s.life, checkTimeout)
	defer cancel()
	return oneIf(s.health.counters.Load() && s.health.database.Load() && s.stores.Whole(ctx))
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
