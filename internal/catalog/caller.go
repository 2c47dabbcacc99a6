package catalog

import (
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// Role says what an API key may do.
type Role string

// The roles. From viewer on, each may do all that the one before may.
const (
	RoleCaller  Role = "caller"  // decision calls, and nothing else
	RoleViewer  Role = "viewer"  // reads
	RoleSupport Role = "support" // also decision calls, overrides, bans and clearing a counter
	RoleEditor  Role = "editor"  // also policies
	RoleAdmin   Role = "admin"   // also API keys
)

// Roles lists the roles, weakest first.
var Roles = []Role{RoleCaller, RoleViewer, RoleSupport, RoleEditor, RoleAdmin}

// Caller is the holder of an API key. It never changes.
type Caller struct {
	// ID tells this key from every other, past or future. It is not a secret.
	ID   int64
	Name string
	Role Role
	// Actions lists the patterns of the actions that it may touch. Empty stands for all.
	Actions []string
}

// Is reports whether the caller has this role or a stronger one.
func (c *Caller) Is(role Role) bool { return slices.Index(Roles, c.Role) >= slices.Index(Roles, role) }

// CanDecide reports whether the caller may make the decision calls that change counters.
func (c *Caller) CanDecide() bool { return c.Role == RoleCaller || c.Is(RoleSupport) }

// Permit returns a Forbidden fault unless the caller may make this decision call.
func (c *Caller) Permit(r *wire.Request) error {
	switch {
	case r.Op != wire.OpPeek && !c.CanDecide():
		return fault.Forbidden.Errorf("the key %s has the role %s, which may only peek", c.Name, c.Role)
	case r.Action != "" && !c.May(r.Action):
		return fault.Forbidden.Errorf("the key %s may not touch the action %.100q", c.Name, r.Action)
	}
	return nil
}

// May reports whether the caller may touch this action.
func (c *Caller) May(action string) bool {
	return len(c.Actions) == 0 || policy.MatchAny(c.Actions, action)
}

// Covers reports whether the caller may touch every action that these patterns match. No patterns stand for all actions.
func (c *Caller) Covers(patterns []string) bool {
	if len(patterns) == 0 {
		return c.May("*")
	}
	// Read as an action, a pattern's star is matched only by a star of the caller's, which would match anything in its place.
	return !slices.ContainsFunc(patterns, func(pattern string) bool { return !c.May(pattern) })
}

type callers map[[sha256.Size]byte]*Caller

// HashSecret returns what is stored of a key's secret. Secrets are too long to guess, so a fast hash is enough.
func HashSecret(secret string) [sha256.Size]byte {
	var onStack [128]byte
	return sha256.Sum256(append(onStack[:0], secret...))
}

// Authenticate returns the holder of the key with this secret, unless it is unknown or revoked.
func (c *Catalog) Authenticate(secret string) (*Caller, bool) {
	caller, ok := (*c.callers.Load())[HashSecret(secret)]
	return caller, ok
}

// CallerByID returns the holder of the key with this ID, unless it is unknown or revoked.
func (c *Catalog) CallerByID(id int64) (*Caller, bool) {
	for _, caller := range *c.callers.Load() {
		if caller.ID == id {
			return caller, true
		}
	}
	return nil, false
}

func (c *Catalog) learnKeys(changes store.Changes) {
	next := callers{}
	if !changes.Whole {
		if len(changes.Keys) == 0 {
			return
		}
		maps.Copy(next, *c.callers.Load())
	}
	for _, k := range changes.Keys {
		if k.RevokedAt != 0 {
			delete(next, k.Hash)
		} else {
			next[k.Hash] = &Caller{ID: k.ID, Name: k.Name, Role: Role(k.Role), Actions: k.Actions}
		}
	}
	c.callers.Store(&next)
}
