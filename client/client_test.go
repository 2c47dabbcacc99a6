package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/freqcaptest"
)

const hundred = `policies: [{name: like, action: like, limit: 100, per: 1m, algorithm: fixed}]`

var like = client.Request{Action: "like", Subject: "u1"}

func with(r client.Request, id string, cost int64) client.Request {
	r.ID, r.Cost = id, &cost
	return r
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func connect(t *testing.T, config client.Config) *client.Client {
	t.Helper()
	c, err := client.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func expectRemaining(t *testing.T, s *freqcaptest.Service, want int64) {
	t.Helper()
	if d, err := s.Client.Peek(t.Context(), like); err != nil || *d.Remaining != want {
		t.Errorf("got %+v, %v; want %d remaining", d.Limits, err, want)
	}
}

func TestCallsAndTheirErrors(t *testing.T) {
	s := freqcaptest.New(t, hundred)
	c, stranger := s.Client, connect(t, client.Config{URL: s.URL, Key: "wrong", FailOpen: func(client.Request, error) bool { return true }})
	for i, step := range []struct {
		call      func(context.Context, client.Request) (client.Decision, error)
		request   client.Request
		err       error
		remaining int64
	}{
		{c.Consume, with(like, "a", 10), nil, 90},
		{c.Consume, with(like, "a", 11), client.ErrConflict, 90},
		{c.Settle, with(like, "a", 4), nil, 96},
		{c.Record, like, nil, 95},
		{c.Refund, with(like, "a", 1), nil, 99},
		{c.Refund, with(like, "b", 1), client.ErrNotFound, 99},
		{c.Consume, client.Request{Action: "like"}, client.ErrInvalid, 99},
		{stranger.Consume, like, client.ErrUnauthorized, 99},
		{c.Reset, client.Request{Action: "like", Subject: "u1", Policy: []string{"like"}}, nil, 100},
	} {
		if d, err := step.call(t.Context(), step.request); !errors.Is(err, step.err) || d.Allowed != (err == nil) {
			t.Errorf("step %d: got %+v, %v; want %v", i, d, err, step.err)
		}
		expectRemaining(t, s, step.remaining)
	}
}

// hold fills a client's lanes with calls that wait until release, so that later ones queue.
func hold(t *testing.T, s *freqcaptest.Service) (c *client.Client, batches *atomic.Int64, release func()) {
	batches = new(atomic.Int64)
	entered, open := make(chan struct{}, 100), make(chan struct{})
	c = connect(t, client.Config{URL: s.URL, Key: s.Key, Timeout: time.Minute, Transport: transport(func(r *http.Request) (*http.Response, error) {
		switch r.URL.Path {
		case "/v1/batch":
			batches.Add(1)
		case "/v1/peek":
			entered <- struct{}{}
			<-open
		}
		return http.DefaultTransport.RoundTrip(r)
	})})
	for range client.Lanes {
		go func() { _, _ = c.Peek(t.Context(), like) }()
		<-entered
	}
	return c, batches, func() { close(open) }
}

func awaitQueue(c *client.Client, length int) {
	for c.Queued() < length {
		time.Sleep(time.Millisecond)
	}
}

func TestConcurrentCallsTravelTogether(t *testing.T) {
	s := freqcaptest.New(t, hundred)
	c, batches, release := hold(t, s)
	var group sync.WaitGroup
	for i := range 1500 {
		group.Go(func() {
			subject := fmt.Sprint("u", i)
			if d, err := c.Consume(t.Context(), client.Request{Action: "like", Subject: subject}); err != nil || d.Limits[0].Key[0] != subject {
				t.Errorf("%s got %+v, %v", subject, d, err)
			}
		})
	}
	awaitQueue(c, 1500)
	release()
	if group.Wait(); batches.Load() != 2 {
		t.Errorf("1,500 calls took %d batches, want 2", batches.Load())
	}
}

func TestOneCallersMistakeIsItsOwn(t *testing.T) {
	attrs := func(value any) client.Request {
		return client.Request{Action: "like", Subject: "u1", Attrs: map[string]any{"a": value}}
	}
	for name, bad := range map[string]client.Request{
		"no subject":         {Action: "like"},
		"invalid subject":    {Action: "like", Subject: "u\xff"},
		"invalid attribute":  attrs([]any{map[string]string{"k\xff": "v"}}),
		"invalid in struct":  attrs(&struct{ Name string }{"\xfe"}),
		"not JSON":           attrs(math.NaN()),
		"too large":          attrs(strings.Repeat("x", 5<<20)),
		"breaks whole batch": attrs(json.RawMessage(`{"k": 1, "k": 2}`)),
	} {
		t.Run(name, func(t *testing.T) {
			s := freqcaptest.New(t, hundred)
			c, _, release := hold(t, s)
			var group sync.WaitGroup
			call := func(ctx context.Context, r client.Request, want error) {
				group.Go(func() {
					if _, err := c.Consume(ctx, r); !errors.Is(err, want) {
						t.Errorf("got %v, want %v", err, want)
					}
				})
			}
			ctx, cancel := context.WithCancel(t.Context())
			call(ctx, like, context.Canceled)
			awaitQueue(c, 1)
			cancel()
			group.Wait()
			call(t.Context(), bad, client.ErrInvalid)
			for range 5 {
				call(t.Context(), like, nil)
			}
			if awaitQueue(c, 6); name == "no subject" || name == "breaks whole batch" {
				awaitQueue(c, 7)
			}
			release()
			group.Wait()
			expectRemaining(t, s, 95)
		})
	}
}

func TestALostAnswerIsRetriedOnlyWithAnID(t *testing.T) {
	s := freqcaptest.New(t, hundred)
	var lose atomic.Bool
	lossy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		forward, _ := http.NewRequest(r.Method, s.URL+r.URL.Path, r.Body)
		forward.Header = r.Header
		response, err := http.DefaultClient.Do(forward)
		if err == nil {
			defer response.Body.Close()
		}
		if err != nil || lose.Swap(false) {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.Copy(w, response.Body)
	}))
	defer lossy.Close()
	c := connect(t, client.Config{URL: lossy.URL, Key: s.Key, Timeout: time.Minute})
	lose.Store(true)
	if d, err := c.Consume(t.Context(), with(like, "a", 10)); !d.Allowed {
		t.Errorf("with an id: %v", err)
	}
	lose.Store(true) // on a reused connection, where net/http would replay a GET
	if d, err := c.Consume(t.Context(), like); d.Allowed || !errors.Is(err, client.ErrUnavailable) {
		t.Errorf("without an id: %+v, %v", d, err)
	}
	expectRemaining(t, s, 89)
}

func TestTheAnswerWithoutTheService(t *testing.T) {
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer hung.Close()
	c := connect(t, client.Config{URL: hung.URL, Key: "k", Timeout: 20 * time.Millisecond,
		FailOpen: func(r client.Request, _ error) bool { return r.Action == "like" }})
	if d, err := c.Consume(t.Context(), like); err != nil || !d.Allowed || !d.Degraded {
		t.Errorf("failing open: %+v, %v", d, err)
	}
	if d, err := c.Consume(t.Context(), client.Request{Action: "pay"}); !errors.Is(err, client.ErrUnavailable) || d.Allowed || d.Reason != client.ReasonUnavailable {
		t.Errorf("failing closed: %+v, %v", d, err)
	}
	if _, err := c.Record(t.Context(), like); !errors.Is(err, client.ErrUnavailable) {
		t.Errorf("a record that was lost: %v", err)
	}
}

func TestBatchKeepsOrderAndTheServicesLimits(t *testing.T) {
	s := freqcaptest.New(t, hundred)
	large := client.Request{Action: "other", Attrs: map[string]any{"a": strings.Repeat("x", 15_000)}}
	requests := slices.Concat([]client.Request{{Action: "\xff"}, {}}, slices.Repeat([]client.Request{like}, 1100), slices.Repeat([]client.Request{large}, 300))
	results, err := s.Client.Batch(t.Context(), requests)
	if err != nil || len(results) != len(requests) {
		t.Fatal(len(results), err)
	}
	for i, result := range results {
		if (result.Error != nil) != (i < 2) || i >= 2 && result.Allowed != (i < 102 || i >= 1102) {
			t.Fatalf("result %d is %+v", i, result)
		}
	}
}

func TestMiddleware(t *testing.T) {
	s := freqcaptest.New(t, `policies: [{name: like, action: like, limit: 1, per: 1m, algorithm: fixed, message: <b>Later</b>}]`)
	handler := s.Client.Middleware(func(r *http.Request) client.Request {
		return client.Request{Action: "like", Subject: r.URL.Query().Get("user")}
	})(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) }))
	for _, step := range [][2]string{
		{"u1", `201|"like";q=1;w=60|"like";r=0;t=60|||`},
		{"u1", `429|"like";q=1;w=60|"like";r=0;t=60|60|text/plain; charset=utf-8|<b>Later</b>`},
		{"", `400||||text/plain; charset=utf-8|Bad Request`},
	} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/?user="+step[0], nil))
		h := w.Header().Get
		if got := fmt.Sprint(w.Code, "|", h("RateLimit-Policy"), "|", h("RateLimit"), "|", h("Retry-After"), "|", h("Content-Type"), "|", w.Body); strings.TrimSpace(got) != step[1] {
			t.Errorf("got  %s\nwant %s", got, step[1])
		}
	}
}

func TestANameCannotBreakAHeader(t *testing.T) {
	d := client.Decision{Limits: []client.Limit{{Policy: "a\"\r\nb", Limit: new(int64(1))}, {Policy: "trial", Shadow: true, Limit: new(int64(1))}}}
	var got []string
	for name, value := range d.Headers(time.Now()) {
		got = append(got, name, value)
	}
	if !slices.Equal(got, []string{"RateLimit-Policy", `"a___b";q=1`}) {
		t.Errorf("got %q", got)
	}
}
