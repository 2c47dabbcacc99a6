package client

import (
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"
)

// Middleware consumes what describe makes of each HTTP request, and sets the decision's Headers.
// A refusal is a 429 with the policy's message. An allowed request is held for its WaitMS, and then
// passed on.
//
// Without a decision, nothing is passed on: the answer is a 400 if the request was invalid, a 503 if
// the service is unavailable, and otherwise a 500. The cause goes to slog's default logger, at most
// once a second.
//
// A request with an ID is free when repeated, so describe must never let the end user choose one.
func (c *Client) Middleware(describe func(*http.Request) Request) func(http.Handler) http.Handler {
	var lastLogged atomic.Int64
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			d, err := c.Consume(r.Context(), describe(r))
			if err == nil {
				err = sleep(r.Context(), milliseconds(d.WaitMS))
			}
			if err != nil {
				if now := time.Now().Unix(); r.Context().Err() == nil && lastLogged.Swap(now) != now {
					slog.ErrorContext(r.Context(), "freqcap gave no decision", "error", err)
				}
				writeFailure(w, r, err)
				return
			}
			for name, value := range d.Headers(time.Now().Add(time.Duration(c.skew.Load()))) {
				w.Header().Add(name, value)
			}
			if !d.Allowed {
				d.WriteRefusal(w, http.StatusTooManyRequests)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

func writeFailure(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, ErrInvalid):
		status = http.StatusBadRequest
	case errors.Is(err, ErrUnavailable) || r.Context().Err() != nil:
		status = http.StatusServiceUnavailable
		w.Header().Set(RetryAfterHeader, "1")
	}
	http.Error(w, http.StatusText(status), status)
}
