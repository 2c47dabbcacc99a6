// Package fault holds the few kinds of error that transports tell apart.
// An error of no kind is a defect, and its text is not shown to callers.
package fault

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/freqcap/freqcap/wire"
)

// Kind classifies an error. Its value is the HTTP status that stands for it.
type Kind int

// The kinds of error.
const (
	Invalid         Kind = http.StatusBadRequest
	Unauthenticated Kind = http.StatusUnauthorized
	Forbidden       Kind = http.StatusForbidden
	NotFound        Kind = http.StatusNotFound
	Conflict        Kind = http.StatusConflict
	TooLarge        Kind = http.StatusRequestEntityTooLarge
	Internal        Kind = http.StatusInternalServerError
	Unavailable     Kind = http.StatusServiceUnavailable
)

// Error is an error whose text is meant for the caller.
type Error struct {
	Kind Kind
	Text string
	// Mistakes lists what is wrong in a document, where there is one.
	Mistakes []wire.Mistake
}

func (e *Error) Error() string { return e.Text }

// Errorf returns an error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Text: fmt.Sprintf(format, args...)}
}

// KindOf returns the kind of err, which is Internal if it has none.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Internal
}

// Problem returns what a caller may be told of err.
func Problem(err error) *wire.Problem {
	status := int(KindOf(err))
	p := &wire.Problem{Type: "about:blank", Title: http.StatusText(status), Status: status,
		Detail: "freqcap failed unexpectedly; its log has the cause"}
	if e, ok := errors.AsType[*Error](err); ok {
		if p.Detail, p.Errors = err.Error(), e.Mistakes; e.Kind == Unavailable {
			p.Detail = e.Text // the cause of an outage names hosts and users, and is for the log
		}
	}
	return p
}
