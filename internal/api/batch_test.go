package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/durable"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/metrics"
	"github.com/freqcap/freqcap/internal/request"
)

func TestABatchThatIsShedWholeCountsEachOfItsRequests(t *testing.T) {
	a := &API{metrics: metrics.New()}
	// The observer stands in for a ledger that is too busy for any request.
	shed := func(e *request.Event, answer *limiter.Answer) {
		answer.Err = limiter.ErrOverloaded
		a.metrics.Observe(e, answer)
	}
	a.limiter = limiter.New(limiter.Config{Catalog: catalog.New(nil), Counts: durable.InMemory(catalog.New(nil), counter.NewMemory()), Observe: shed})
	body := []byte(`{"requests":[{"action":"a"},{"cost":"x"},{"action":"b"}]}`)
	r := httptest.NewRequest(http.MethodPost, "/v1/batch", nil)
	err := a.limiter.Admit(len(body), func(decisions *limiter.Buffer) error {
		_, err := a.batch(r, &catalog.Caller{Role: catalog.RoleAdmin}, decisions, body, nil)
		return err
	})
	answer := httptest.NewRecorder()
	a.fail(answer, r, err)
	if answer.Code != http.StatusServiceUnavailable || !strings.Contains(answer.Body.String(), "overloaded") {
		t.Errorf("got %d: %s", answer.Code, answer.Body)
	}

	scrape := httptest.NewRecorder()
	a.metrics.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range []string{`freqcap_problems_total{status="503"} 3`, `freqcap_problems_total{status="400"} 0`} {
		if !strings.Contains(scrape.Body.String(), want+"\n") {
			t.Errorf("the metrics have no line %s", want)
		}
	}
}
