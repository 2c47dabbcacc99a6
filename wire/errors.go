package wire

import (
	"errors"
	"net/http"
)

// The kinds of error, for errors.Is. Where the service named the cause, errors.As finds a *Problem.
var (
	// ErrInvalid means that the request is wrong or too large. Nothing was charged.
	ErrInvalid = errors.New("freqcap: invalid request")
	// ErrUnauthorized means that the API key is unknown, or may not make this call.
	ErrUnauthorized = errors.New("freqcap: not authorized")
	// ErrNotFound means that a settle or refund named an ID that is not remembered.
	ErrNotFound = errors.New("freqcap: not found")
	// ErrConflict means that an ID was used before, with another cost or other attributes.
	ErrConflict = errors.New("freqcap: conflict")
	// ErrUnavailable means that the service could not be reached, or did not answer in time.
	// The call may have been charged.
	ErrUnavailable = errors.New("freqcap is unavailable")
)

// Is reports whether the problem is of this kind.
func (p *Problem) Is(kind error) bool {
	switch p.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return kind == ErrInvalid
	case http.StatusUnauthorized, http.StatusForbidden:
		return kind == ErrUnauthorized
	case http.StatusNotFound:
		return kind == ErrNotFound
	case http.StatusConflict:
		return kind == ErrConflict
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return kind == ErrUnavailable
	}
	return false
}
