package load_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freqcap/freqcap/bench/load"
)

const limit = 50

// limiter answers with decide, which is told how often the subject has asked.
type limiter struct {
	decide func(nth int) string

	mu    sync.Mutex
	asked map[string]int
	ids   map[string]bool
}

func (s *limiter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var items []struct{ Subject, ID string }
	if err := json.NewDecoder(r.Body).Decode(&items); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, item := range items {
		s.asked[item.Subject]++
		s.ids[item.ID] = true
		// The padding makes the answer to a batch long enough to be chunked.
		_, _ = w.Write([]byte(s.decide(s.asked[item.Subject]) + strings.Repeat(" ", 100)))
	}
}

func (s *limiter) open(t *testing.T, batch int) *load.Load {
	t.Helper()
	s.asked, s.ids = map[string]int{}, map[string]bool{}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	list := load.Envelope{Path: "/", Open: "[", Close: "]"}
	wire := load.Wire{Item: `{"subject":"u####","id":"@@@@@@@@"}`, Single: list, Batch: list, Verdict: "allowed=", Yes: "yes", Taint: "degraded"}
	l, err := load.New(load.HTTP(server.Listener.Addr().String(), wire), load.Work{Callers: 4, Batch: batch, Subjects: 1050, Cap: limit})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

func upTo(most int) func(int) string {
	return func(nth int) string {
		if nth <= most {
			return "allowed=yes"
		}
		return "allowed=no"
	}
}

func TestCountsWhatTheServerSaw(t *testing.T) {
	for _, batch := range []int{1, 100} {
		s := &limiter{decide: upTo(limit)}
		l := s.open(t, batch)
		if err := l.Fill(2, 100); err != nil {
			t.Fatal(err)
		}
		result, err := l.Run(20 * time.Millisecond)
		if err != nil {
			t.Fatal(err)
		}
		s.mu.Lock()
		asked, allowed := 0, 0
		for _, n := range s.asked {
			asked += n - 2
			allowed += min(n, limit) - 2
		}
		if len(s.asked) != 1050 || result.Decisions != asked || result.Allowed != allowed || len(s.ids) != asked+2*1050 {
			t.Errorf("batch %d: got %+v; the server saw %d subjects and %d ids, and allowed %d of %d", batch, result, len(s.asked), len(s.ids), allowed, asked)
		}
		s.mu.Unlock()
		if result.P50 <= 0 || result.P50 > result.P99 || result.P99 > result.Elapsed {
			t.Errorf("batch %d: impossible times in %+v", batch, result)
		}
	}
}

func TestOnlyAnExactLimiterPasses(t *testing.T) {
	for name, c := range map[string]struct {
		decide func(int) string
		want   string
	}{
		"exact":        {upTo(limit), ""},
		"one too many": {upTo(limit + 1), "allowed 51, not 50"},
		"one too few":  {upTo(limit - 1), "allowed 49, not 50"},
		"always yes":   {upTo(1 << 30), "allowed 70, not 50"},
		"errors":       {func(int) string { return "out of order" }, "holds 0 decisions"},
		"degraded":     {func(nth int) string { return upTo(limit)(nth) + " degraded" }, "tainted by degraded"},
	} {
		t.Run(name, func(t *testing.T) {
			l := (&limiter{decide: c.decide}).open(t, 30)
			err := l.Exhaust()
			if err == nil {
				err = l.Check()
			}
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got %v, want %q", err, c.want)
			}
		})
	}
}
