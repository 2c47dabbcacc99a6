package api

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

const (
	maxRequestBytes = 64 << 10
	maxBatchBytes   = 4 << 20
	// A larger buffer is not kept, as a small call that stalls would then hold it.
	maxPooledBytes = 1 << 20
)

var (
	jsonType = []string{"application/json"}
	buffers  = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

// decider answers a body. It appends to out, which shares the body's memory, only once it has read the body.
type decider func(r *http.Request, caller *catalog.Caller, decisions *limiter.Buffer, body, out []byte) ([]byte, error)

// decision makes a handler of a decision call.
func (a *API) decision(call string, maxBytes int64, answer decider) http.HandlerFunc {
	timer := a.metrics.Timer(call)
	return a.room.admit(maxBytes, func(w http.ResponseWriter, r *http.Request) {
		started := time.Now()
		if err := a.serveDecision(w, r, maxBytes, answer); err != nil {
			a.fail(w, r, err)
		}
		timer.Observe(time.Since(started).Seconds())
	})
}

func (a *API) serveDecision(w http.ResponseWriter, r *http.Request, maxBytes int64, answer decider) error {
	caller, err := a.authenticate(r)
	if err != nil {
		return err
	}
	if r.URL.RawQuery != "" {
		return fault.Invalid.Errorf("this call takes no parameters in its URL, only a JSON body; to charge nothing, use peek")
	}
	if r.ContentLength > maxBytes {
		return &http.MaxBytesError{Limit: maxBytes}
	}
	buffer, _ := buffers.Get().(*bytes.Buffer)
	defer func() {
		if buffer.Cap() <= maxPooledBytes {
			buffers.Put(buffer)
		}
	}()
	buffer.Reset()
	if _, err := buffer.ReadFrom(r.Body); err != nil {
		return bodyError(err)
	}
	var out []byte
	err = a.limiter.Admit(buffer.Len(), func(decisions *limiter.Buffer) (err error) {
		out, err = answer(r, caller, decisions, buffer.Bytes(), buffer.Bytes()[:0])
		return err
	})
	if err != nil {
		return err
	}
	out = append(out, '\n')
	*buffer = *bytes.NewBuffer(out)
	header := w.Header()
	if r.Header[wire.TimeHeader] != nil {
		header[wire.TimeHeader] = []string{strconv.FormatInt(a.limiter.Now(), 10)}
	}
	if header["Content-Type"] = jsonType; len(out) > 1024 { // net/http works out a short one by itself
		header["Content-Length"] = []string{strconv.Itoa(len(out))}
	}
	_, _ = w.Write(out) //nolint:gosec // it is JSON, and the caller may have gone
	return nil
}

func single(op wire.Op) decider {
	return func(r *http.Request, caller *catalog.Caller, decisions *limiter.Buffer, body, out []byte) ([]byte, error) {
		var req wire.Request
		if err := request.ParseJSON(body, &req); err != nil {
			return nil, err
		}
		if req.Op != "" && req.Op != op {
			return nil, fault.Invalid.Errorf("op is %.40q, but this is /v1/%s; op is for batches", req.Op, op)
		}
		req.Op = op
		decision, err := decide(r.Context(), caller, decisions, &req)
		if err != nil {
			return nil, err
		}
		return appendDecision(out, decision), nil
	}
}

func decide(
	ctx context.Context, caller *catalog.Caller, decisions *limiter.Buffer, req *wire.Request,
) (*wire.Decision, error) {
	if err := caller.Permit(req); err != nil {
		return nil, err
	}
	return decisions.Decide(ctx, req)
}
