package catalog

import (
	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/fault"
)

// Permit returns a Forbidden fault unless the caller may make this decision call.
func (c *Caller) Permit(r *client.Request) error {
	switch {
	case r.Op != client.OpPeek && !c.CanDecide():
		return fault.Forbidden.Errorf("the key %s has the role %s, which may only peek", c.Name, c.Role)
	case r.Action != "" && !c.May(r.Action):
		return fault.Forbidden.Errorf("the key %s may not touch the action %.100q", c.Name, r.Action)
	}
	return nil
}
