package policy

import (
	"net/netip"
	"strings"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/words"
)

// Key names one counter of a policy: the values of its `by`, each ended by a NUL, which no value holds.
type Key string

// MaxKeyBytes bounds the length of a key.
const MaxKeyBytes = 1024

// KeyOf returns the key with these parts.
func KeyOf(parts ...string) Key {
	if len(parts) == 0 {
		return ""
	}
	return Key(strings.Join(parts, "\x00") + "\x00")
}

// Parts returns the values that make the key. It is never nil.
func (k Key) Parts() []string {
	parts := strings.Split(string(k), "\x00")
	return parts[:len(parts)-1]
}

// CheckKey returns an Invalid fault for a key of a form that no request can have under the policy.
func (p *Policy) CheckKey(parts []string) error {
	by := p.ByParts()
	if len(parts) != len(by) {
		return fault.Invalid.Errorf("policy %s counts by [%s], so key needs %s, not %d",
			p.Name, strings.Join(by, ", "), words.Count(len(by), "value"), len(parts))
	}
	for i, e := range p.by {
		switch {
		case e.is("subject") && parts[i] == "":
			return fault.Invalid.Errorf("policy %s counts by subject, which cannot be empty", p.Name)
		case e.subnet != nil && !e.subnet.holds(parts[i]):
			return fault.Invalid.Errorf("policy %s counts by %s, so key needs a network of that size as decisions show it, such as %s, not %.60q",
				p.Name, by[i], e.subnet.of(netip.AddrFrom4([4]byte{203, 0, 113, 9})), parts[i])
		}
	}
	return nil
}
