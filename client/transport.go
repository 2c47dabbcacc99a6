package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// maxAnswerBytes is well above the largest answer to a full batch.
const maxAnswerBytes = 256 << 20

// reply is the body of a 200, and the service's time once it had decided.
type reply struct {
	body []byte
	at   time.Time
}

// post sends one HTTP request, once. It goes straight to the transport, which follows no redirect,
// and repeats a POST only if none of it was sent.
func (c *Client) post(ctx context.Context, call string, body []byte) (reply, error) {
	attempt, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(attempt, http.MethodPost, c.config.URL+"/v1/"+call, bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.config.Key}, "Content-Type": {"application/json"}, TimeHeader: {"?1"}}
	response, err := c.config.Transport.RoundTrip(request)
	if err != nil {
		return reply{}, c.failure(ctx, attempt, err)
	}
	defer response.Body.Close()
	answer := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), maxBatchBytes)+bytes.MinRead))
	if _, err := answer.ReadFrom(io.LimitReader(response.Body, maxAnswerBytes)); err != nil {
		return reply{}, c.failure(ctx, attempt, err)
	}
	if response.StatusCode != http.StatusOK {
		return reply{}, readProblem(response.StatusCode, answer.Bytes())
	}
	r := reply{body: answer.Bytes()}
	if ms, err := strconv.ParseInt(response.Header.Get(TimeHeader), 10, 64); err == nil {
		r.at = time.UnixMilli(ms)
		c.skew.Store(int64(time.Until(r.at)))
	}
	return r, nil
}

// failure tells an outage from a caller that gave up, and from a mistake in the setup.
func (c *Client) failure(ctx, attempt context.Context, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case attempt.Err() != nil:
		return c.timedOut()
	case untrusted || errors.As(err, new(tls.RecordHeaderError)):
		return fmt.Errorf("freqcap: %w", err)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func (c *Client) timedOut() error {
	return fmt.Errorf("%w: no answer within %v", ErrUnavailable, c.config.Timeout)
}

func readProblem(status int, body []byte) *Problem {
	p := new(Problem)
	if json.Unmarshal(body, p) != nil || p.Status != status || p.Detail == "" {
		return problemf(status, "freqcap's address answered %d %s", status, http.StatusText(status))
	}
	return p
}

var errNotFreqcap = errors.New("freqcap: the answer is not a decision; check the URL")

// sendOne makes a single call, and also returns the service's time, or zero if it did not say.
func (c *Client) sendOne(ctx context.Context, op Op, body []byte) (d Decision, at time.Time, err error) {
	r, err := c.post(ctx, string(op), body)
	if err != nil {
		return d, at, err
	}
	if json.Unmarshal(r.body, &d) != nil || d.Reason == "" {
		return Decision{}, at, errNotFreqcap
	}
	return d, r.at, nil
}

// sendMany makes a batch call, and returns a decision or a problem for each of its requests.
func (c *Client) sendMany(ctx context.Context, batch *batchBody) ([]Result, error) {
	r, err := c.post(ctx, "batch", batch.bytes())
	if err != nil {
		return nil, err
	}
	return decodeBatch(r.body, batch.count)
}

// Batch makes independent calls in order, each named by its Op, in as few HTTP requests as the
// service's limits allow. A bad request has a problem in its place. Nothing is retried, and FailOpen
// is not asked. With an error come the results of the requests before those that failed.
func (c *Client) Batch(ctx context.Context, requests []Request) ([]Result, error) {
	results := make([]Result, len(requests))
	for next := 0; next < len(requests); {
		var batch batchBody
		var places []int
		for ; next < len(requests); next++ {
			body, problem := encode(&requests[next])
			if results[next].Error = problem; problem != nil {
				continue
			}
			if !batch.add(body) {
				break
			}
			places = append(places, next)
		}
		if len(places) == 0 {
			break
		}
		answers, err := c.sendMany(ctx, &batch)
		if err != nil {
			return results[:places[0]], err
		}
		for i, place := range places {
			results[place] = answers[i]
		}
	}
	return results, nil
}
