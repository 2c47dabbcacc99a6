package catalog

import "github.com/freqcap/freqcap/internal/store"

// Grant gives a catalog that has no store these overrides and bans.
func (c *Catalog) Grant(rows []store.Exception) { c.exceptions.learn(store.Changes{Exceptions: rows}) }
