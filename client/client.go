package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
)

// DefaultTimeout is four times the service's own default deadline.
const DefaultTimeout = 2 * time.Second

// Config says which service to call, and what to do without it. URL and Key are required.
type Config struct {
	// URL is the service's address, such as http://127.0.0.1:8080.
	URL string
	// Key is an API key's secret.
	Key string
	// Timeout bounds each attempt, including its time in the queue. It defaults to DefaultTimeout.
	Timeout time.Duration
	// FailOpen is asked about each consume and peek that fails with ErrUnavailable. If it returns
	// true the request is allowed, marked Degraded, with no error. Without it, none is.
	FailOpen func(r Request, err error) bool
	// Transport replaces the client's own, to set up TLS or tracing. It must not repeat requests.
	Transport http.RoundTripper
}

// Client calls one service. It is safe for concurrent use, and should be shared: calls made at the
// same time travel together.
//
// A refusal is a Decision, not an error. A Decision that comes with an error never allows.
type Client struct {
	config Config
	queue  queue
	// skew is how far the service's clock was last seen to be ahead of this one.
	skew atomic.Int64
}

// New returns a client. It makes no call.
func New(config Config) (*Client, error) {
	config.URL, config.Key = strings.TrimRight(config.URL, "/"), strings.TrimSpace(config.Key)
	switch u, err := url.Parse(config.URL); {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(config.URL, "?#"):
		return nil, errors.New("freqcap: URL must look like http://HOST:PORT or https://HOST/PATH")
	case config.Key == "" || strings.ContainsFunc(config.Key, unicode.IsControl):
		return nil, errors.New("freqcap: Key must be the secret of an API key")
	case config.Timeout < 0:
		return nil, errors.New("freqcap: Timeout cannot be negative")
	}
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	if config.Transport == nil {
		// An idle connection is dropped before the service would drop it, under a call. Over HTTP/2 a
		// timeout does not end the connection, so only a ping shows that one was lost.
		silence := max(config.Timeout, time.Second)
		config.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 16,
			IdleConnTimeout: 50 * time.Second, TLSHandshakeTimeout: config.Timeout,
			HTTP2: &http.HTTP2Config{SendPingTimeout: silence, PingTimeout: silence}}
	}
	return &Client{config: config}, nil
}

// Consume asks whether the action may happen, and charges every policy if it may. The caller must
// wait for the decision's WaitMS before it acts.
func (c *Client) Consume(ctx context.Context, r Request) (Decision, error) {
	return c.decide(ctx, OpConsume, r)
}

// Peek returns what Consume would, and changes nothing.
func (c *Client) Peek(ctx context.Context, r Request) (Decision, error) {
	return c.decide(ctx, OpPeek, r)
}

// Record charges for an action that has happened, even past the limit.
func (c *Client) Record(ctx context.Context, r Request) (Decision, error) {
	return c.decide(ctx, OpRecord, r)
}

// Settle corrects, once, the cost or attributes of the consume with this ID, and ends its concurrency holds.
func (c *Client) Settle(ctx context.Context, r Request) (Decision, error) {
	return c.decide(ctx, OpSettle, r)
}

// Refund gives back the consume with this ID.
func (c *Client) Refund(ctx context.Context, r Request) (Decision, error) {
	return c.decide(ctx, OpRefund, r)
}

// Reset clears the request's counters in the policies that its Policy names.
func (c *Client) Reset(ctx context.Context, r Request) (Decision, error) {
	return c.decide(ctx, OpReset, r)
}

func (c *Client) decide(ctx context.Context, op Op, r Request) (Decision, error) {
	r.Op = op
	body, problem := encode(&r)
	if problem != nil {
		return Decision{}, problem
	}
	d, err := retry(ctx, &r, func() (Decision, error) { return c.submit(ctx, op, body) })
	return c.fallBack(&r, d, err)
}

// retry makes a call up to three times while the service is unavailable, if repeating it is harmless.
func retry(ctx context.Context, r *Request, attempt func() (Decision, error)) (Decision, error) {
	d, err := attempt()
	if r.Op != OpPeek && (r.ID == "" || r.Op == OpReset) {
		return d, err
	}
	for _, pause := range [...]time.Duration{25 * time.Millisecond, 100 * time.Millisecond} {
		if !errors.Is(err, ErrUnavailable) {
			break
		}
		if err := sleep(ctx, pause); err != nil {
			return Decision{}, err
		}
		d, err = attempt()
	}
	return d, err
}

// fallBack gives the stated answer where the service gave none.
func (c *Client) fallBack(r *Request, d Decision, err error) (Decision, error) {
	if !errors.Is(err, ErrUnavailable) {
		return d, err
	}
	d = Decision{Reason: ReasonUnavailable, Degraded: true}
	if r.Op != OpConsume && r.Op != OpPeek || c.config.FailOpen == nil || !c.config.FailOpen(*r, err) {
		return d, err
	}
	if d.Allowed = true; r.Partial {
		d.Granted = *cmp.Or(r.Cost, new(int64(1)))
	}
	return d, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func milliseconds(ms int64) time.Duration {
	const longest = 1 << 42 // 139 years: far beyond any wait, and short of overflowing
	return time.Duration(min(ms, longest)) * time.Millisecond
}
