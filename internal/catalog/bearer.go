package catalog

import (
	"strings"

	"github.com/freqcap/freqcap/internal/fault"
)

// ErrStarting is a transport's answer until the keys and the policies are loaded.
var ErrStarting = fault.Unavailable.Errorf("freqcap is starting, and waits for its stores")

var (
	errNoKey    = fault.Unauthenticated.Errorf("send an API key in the header Authorization: Bearer KEY")
	errWrongKey = fault.Unauthenticated.Errorf("the API key is unknown or has been revoked")
)

// Bearer returns the holder of the key in a call's Authorization headers, or an Unauthenticated fault.
func (c *Catalog) Bearer(headers []string) (*Caller, error) {
	if len(headers) != 1 {
		return nil, errNoKey
	}
	scheme, secret, _ := strings.Cut(headers[0], " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, errNoKey
	}
	if caller, ok := c.Authenticate(strings.TrimSpace(secret)); ok {
		return caller, nil
	}
	return nil, errWrongKey
}
