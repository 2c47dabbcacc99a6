package api

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/freqcap/freqcap/internal/limiter"
)

func TestALargeBodyCountsAsItArrives(t *testing.T) {
	const others = maxLoad - 1000
	a := &API{}
	a.load.Store(others)
	a.asItArrives(func(_ http.ResponseWriter, r *http.Request) {
		if _, err := io.CopyN(io.Discard, r.Body, 10); err != nil || r.ContentLength >= 0 || a.load.Load() != others+10 {
			t.Errorf("after 10 bytes: %v, a length of %d and a load of %d", err, r.ContentLength, a.load.Load()-others)
		}
		if _, err := io.ReadAll(r.Body); !errors.Is(bodyError(err), limiter.ErrOverloaded) {
			t.Errorf("past the load: %v", err)
		}
	})(nil, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(strings.Repeat(" ", maxBatchBytes))))
	if a.load.Load() != others {
		t.Errorf("%d bytes still count", a.load.Load()-others)
	}
}
