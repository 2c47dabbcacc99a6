package api

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/request"
)

const (
	// maxManagementBytes bounds the body of a management call.
	maxManagementBytes = 8 << 20
	// maxBacktestBytes takes its place where an editor sends events to try policies on.
	maxBacktestBytes = 64 << 20
)

// Raw is an answer that is not JSON.
type Raw struct {
	ContentType string
	Body        []byte
}

// manage makes a handler of a management call: it authenticates, limits the body, and writes what h
// returns as JSON, as it is if it is Raw, or as a problem.
func (a *API) manage(h func(r *http.Request, caller *catalog.Caller) (any, error)) http.HandlerFunc {
	return a.manageUpTo(maxManagementBytes, h)
}

// manageUpTo is manage with another limit on the body, for keys that may change policies.
func (a *API) manageUpTo(editorBytes int64, h func(r *http.Request, caller *catalog.Caller) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var answer any
		caller, err := a.authenticate(r)
		if err == nil {
			most := int64(maxManagementBytes)
			if caller.Is(catalog.RoleEditor) {
				most = editorBytes
			}
			r.Body = http.MaxBytesReader(w, r.Body, most)
			answer, err = h(r, caller)
		}
		raw, isRaw := answer.(Raw)
		if err == nil && !isRaw {
			raw.ContentType = "application/json"
			raw.Body, err = json.Marshal(answer)
			raw.Body = append(raw.Body, '\n')
		}
		if err != nil {
			a.fail(w, r, err)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		send(w, http.StatusOK, raw)
	}
}

// readJSON reads the body into a value, and refuses unknown fields.
func readJSON(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return bodyError(err)
	}
	return request.Unmarshal("the body", body, into)
}

func bodyError(err error) error {
	if e, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.TooLarge.Errorf("the body is larger than %d bytes", e.Limit)
	}
	if fault.KindOf(err) != fault.Internal {
		return err
	}
	return fault.Invalid.Errorf("the body did not arrive whole")
}

// fail counts an error, and writes it as a problem document.
func (a *API) fail(w http.ResponseWriter, r *http.Request, err error) {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = bodyError(err)
	}
	a.logDefect(r, err)
	problem := fault.Problem(err)
	a.metrics.Problems(problem.Status, failedRequests(err))
	switch problem.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	body, _ := json.Marshal(problem, jsontext.AllowInvalidUTF8(true)) // with that option it cannot fail
	send(w, problem.Status, Raw{"application/problem+json", append(body, '\n')})
}

func send(w http.ResponseWriter, status int, answer Raw) {
	header := w.Header()
	header.Set("Content-Type", answer.ContentType)
	header.Set("Content-Length", strconv.Itoa(len(answer.Body)))
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(answer.Body) // it is never HTML, and the caller may have gone
}
