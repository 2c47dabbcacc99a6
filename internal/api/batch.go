package api

import (
	"errors"
	"net/http"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// batchError is the one error with which every request of a batch is answered.
type batchError struct {
	error
	requests int
}

func (e batchError) Unwrap() error { return e.error }

// failedRequests returns how many requests fail when a call ends in err. A batch that was turned away before
// its requests could be read counts as one.
func failedRequests(err error) int {
	batch, isBatch := errors.AsType[batchError](err)
	if isBatch {
		return batch.requests
	}
	return 1
}

// batch answers each request of a batch with a decision or a problem, and counts the problems. If it returns an
// error it has counted none.
func (a *API) batch(
	r *http.Request, caller *catalog.Caller, decisions *limiter.Buffer, body, out []byte,
) ([]byte, error) {
	mistakes, err := a.readBatch(caller, decisions, body)
	if err != nil {
		return nil, err
	}
	answers := decisions.Answer(r.Context())
	requests := len(answers) + len(mistakes)
	if allOverloaded(answers) {
		// One problem is far cheaper to write than a thousand.
		return nil, batchError{error: limiter.ErrOverloaded, requests: requests}
	}
	out = append(out, `{"results":[`...)
	for i := range requests {
		if i > 0 {
			out = append(out, ',')
		}
		switch {
		case mistakes[i] != nil:
			out = a.failInBatch(out, r, mistakes[i])
			continue
		case answers[0].Err != nil:
			out = a.failInBatch(out, r, answers[0].Err)
		default:
			out = appendDecision(out, &answers[0].Decision)
		}
		answers = answers[1:]
	}
	return append(out, "]}"...), nil
}

// readBatch puts a batch's requests in the buffer. For each that is malformed or forbidden it returns the reason
// instead, by the request's place in the batch.
func (a *API) readBatch(caller *catalog.Caller, decisions *limiter.Buffer, body []byte) (map[int]error, error) {
	mistakes := map[int]error{}
	now := a.limiter.Now()
	err := request.ParseBatch(body, func(req *wire.Request, mistake error) {
		if mistake == nil {
			mistake = caller.Permit(req)
		}
		if mistake == nil {
			decisions.Events = append(decisions.Events, request.Event{At: now, Request: *req})
		} else {
			mistakes[len(decisions.Events)+len(mistakes)] = mistake
		}
	})
	return mistakes, err
}

// allOverloaded reports whether there are answers, and the limiter turned every one of them away.
func allOverloaded(answers []limiter.Answer) bool {
	for i := range answers {
		if !errors.Is(answers[i].Err, limiter.ErrOverloaded) {
			return false
		}
	}
	return len(answers) > 0
}

// failInBatch counts the error of one request, and appends it as that request's result.
func (a *API) failInBatch(out []byte, r *http.Request, err error) []byte {
	a.logDefect(r, err)
	problem := fault.Problem(err)
	a.metrics.Problems(problem.Status, 1)
	return appendProblem(out, problem)
}
