package api

import (
	"io"
	"net/http"
	"sync/atomic"

	"github.com/freqcap/freqcap/internal/limiter"
)

// asItArrives has a large body count towards the load by what has come of it, and not by its stated length.
// A few stalled uploads would otherwise turn every other call away, and one of no stated length would hardly count.
func (a *API) asItArrives(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength < 0 || r.ContentLength > maxRequestBytes && r.ContentLength <= maxBatchBytes {
			body := &arrivingBody{ReadCloser: r.Body, load: &a.load}
			defer func() { a.load.Add(-body.arrived) }()
			r = r.WithContext(r.Context()) // a copy, as net/http still reads the original
			r.Body, r.ContentLength = body, -1
		}
		next(w, r)
	}
}

type arrivingBody struct {
	io.ReadCloser
	load    *atomic.Int64
	arrived int64
}

func (b *arrivingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.arrived += int64(n); b.load.Add(int64(n)) > maxLoad {
		return n, limiter.ErrOverloaded
	}
	return n, err
}
