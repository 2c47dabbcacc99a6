package client

import (
	"context"
	"time"
)

const (
	// longestTurn is how far ahead a waiter books its turn in a bucket.
	longestTurn = time.Minute
	// lookEvery is how soon a waiter notices a refund, an ended hold or a higher limit.
	lookEvery = time.Second
)

// Wait blocks until the request is allowed and charged, and its turn has come. It sets MaxWaitMS
// itself. It fails with the context's error, with Consume's, or with a *RefusedError where waiting
// would not help. If the context ends after a turn was booked, a request with an ID is refunded.
func (c *Client) Wait(ctx context.Context, r Request) (Decision, error) {
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().AddDate(100, 0, 0)
	}
	d, err := c.wait(ctx, r, deadline, false)
	if err == nil && !d.Allowed {
		err = &RefusedError{d}
	}
	return d, err
}

// WaitTimeout is Wait for at most timeout. As soon as the service says that the request would not
// pass in that time, it returns the refusal, which is not an error.
func (c *Client) WaitTimeout(ctx context.Context, r Request, timeout time.Duration) (Decision, error) {
	deadline := time.Now().Add(timeout)
	if sooner, ok := ctx.Deadline(); ok && sooner.Before(deadline) {
		deadline = sooner
	}
	return c.wait(ctx, r, deadline, true)
}

// wait peeks through a long pause, so that its looks are not counted as refusals or as strikes.
func (c *Client) wait(ctx context.Context, r Request, deadline time.Time, giveUp bool) (Decision, error) {
	for op := OpConsume; ; {
		left := max(time.Until(deadline), 0)
		r.MaxWaitMS = min(left, longestTurn).Milliseconds()
		d, err := c.decide(ctx, op, r)
		switch {
		case err != nil || !d.Allowed && d.RetryAfterMS == 0:
			return d, err
		case d.Allowed && op == OpConsume:
			return c.awaitTurn(ctx, r, d)
		case !d.Allowed && r.MaxWaitMS > 0 && milliseconds(d.RetryAfterMS+r.MaxWaitMS) > left:
			// A bucket's retry time leaves out MaxWaitMS, so the turn itself may lie past the deadline.
			r.MaxWaitMS = 0
			if d, err = c.Peek(ctx, r); err != nil {
				return d, err
			}
		}
		pause := milliseconds(d.RetryAfterMS)
		if giveUp && pause > left {
			return d, nil
		}
		if op = OpConsume; pause > lookEvery {
			op, pause = OpPeek, lookEvery
		}
		if err := sleep(ctx, pause); err != nil {
			return Decision{}, err
		}
	}
}

func (c *Client) awaitTurn(ctx context.Context, r Request, d Decision) (Decision, error) {
	if err := sleep(ctx, milliseconds(d.WaitMS)); err != nil {
		if r.ID != "" {
			// If this fails the turn stays charged, which is safe.
			_, _ = c.Refund(context.WithoutCancel(ctx), Request{Action: r.Action, Subject: r.Subject, ID: r.ID})
		}
		return Decision{}, err
	}
	d.WaitMS = 0
	return d, nil
}
