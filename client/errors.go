package client

import (
	"fmt"
	"net/http"

	"github.com/freqcap/freqcap/wire"
)

// The kinds of error, for errors.Is. Where the service named the cause, errors.As finds a *Problem.
var (
	// ErrInvalid means that the request is wrong or too large. Nothing was charged.
	ErrInvalid = wire.ErrInvalid
	// ErrUnauthorized means that the API key is unknown, or may not make this call.
	ErrUnauthorized = wire.ErrUnauthorized
	// ErrNotFound means that a settle or refund named an ID that is not remembered.
	ErrNotFound = wire.ErrNotFound
	// ErrConflict means that an ID was used before, with another cost or other attributes.
	ErrConflict = wire.ErrConflict
	// ErrUnavailable means that the service could not be reached, or did not answer in time.
	// The call may have been charged.
	ErrUnavailable = wire.ErrUnavailable
)

func problemf(status int, format string, args ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// RefusedError is what Wait returns for a refusal that no waiting would end.
type RefusedError struct{ Decision Decision }

func (e *RefusedError) Error() string {
	return fmt.Sprintf("freqcap: refused by the policy %s with the reason %s, and waiting would not help", e.Decision.Policy, e.Decision.Reason)
}
