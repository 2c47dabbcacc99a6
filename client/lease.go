package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// DefaultHold is how long a lease keeps a block, unless told otherwise.
	DefaultHold = 5 * time.Second
	// askAgain is how long a refusal or a failure stands, at most: another holder may hand permits back.
	askAgain = 250 * time.Millisecond
)

// ErrLeaseClosed is what Allow returns after Close.
var ErrLeaseClosed = errors.New("freqcap: the lease is closed")

// LeaseConfig says how a lease takes its permits.
type LeaseConfig struct {
	// Block is how many permits to take at a time. It defaults to 100.
	Block int64
	// Hold is the longest that a block is kept before the rest of it is handed back, and so how late
	// a ban or a lower limit may be noticed. It defaults to DefaultHold.
	Hold time.Duration
}

// Lease spends permits in process, which it takes from the service in blocks. It is safe for
// concurrent use.
//
// A block is charged before any of it is spent, and lapses by its earliest ResetAt, so any number of
// leases keep within a fixed or calendar window. Under a sliding window or a token bucket they keep
// the rate, but one span may see an extra block from each.
type Lease struct {
	client  *Client
	request Request
	hold    time.Duration
	current atomic.Pointer[block]
	// turn is held while current is replaced.
	turn chan struct{}
	// owed counts the blocks that are being handed back.
	owed sync.WaitGroup
}

// block is one answer of the service, which stands for life from since. It holds permits or, if
// none were granted, a verdict for every caller.
type block struct {
	since time.Time
	life  time.Duration

	id      string
	granted int64
	left    atomic.Int64
	lapse   *time.Timer

	allowed bool
	err     error
}

// Lease returns a lease on the counters of r's Action, Subject and Attrs. It makes no call until the
// first Allow, and should be closed.
func (c *Client) Lease(r Request, config LeaseConfig) *Lease {
	l := &Lease{client: c, hold: cmp.Or(max(config.Hold, 0), DefaultHold), turn: make(chan struct{}, 1), request: Request{
		Op: OpConsume, Action: r.Action, Subject: r.Subject, Attrs: maps.Clone(r.Attrs), Cost: new(cmp.Or(config.Block, 100)), Partial: true}}
	l.current.Store(new(block))
	return l
}

// Allow spends one permit, and reports whether there was one. It calls the service only when its
// block is spent or has lapsed, and then fails as Consume does.
func (l *Lease) Allow(ctx context.Context) (bool, error) {
	if allowed, ok, err := l.current.Load().spend(); ok {
		return allowed, err
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if allowed, ok, err := l.current.Load().spend(); ok {
		return allowed, err
	}
	// A block taken at the very end of a window lapses on its way. If the next does too, the policy
	// outruns the network, and one permit is as good as a plain Consume.
	for last := false; ; last = true {
		b := l.take(ctx)
		if b.err != nil && ctx.Err() != nil {
			return false, ctx.Err()
		}
		allowed, ok, err := b.spend()
		if !ok && last && b.granted > 0 {
			b.left.Add(-1)
			allowed = true
		}
		if l.replace(b); ok || last {
			return allowed, err
		}
	}
}

// spend reports ok if the block could answer.
func (b *block) spend() (allowed, ok bool, err error) {
	switch {
	case time.Since(b.since) >= b.life:
		return b.allowed, false, b.err
	case b.granted == 0:
		return b.allowed, true, b.err
	}
	ok = b.left.Add(-1) >= 0
	return ok, ok, nil
}

// take asks for a block. Its life is measured on the service's clock and counted from before the
// call left, so neither a wrong clock here nor a slow network can stretch it.
func (l *Lease) take(ctx context.Context) *block {
	r, b := l.request, &block{id: rand.Text(), life: l.hold}
	r.ID = b.id
	body, problem := encode(&r)
	if problem != nil {
		return &block{since: time.Now(), life: askAgain, err: problem}
	}
	var at time.Time
	d, err := retry(ctx, &r, func() (d Decision, err error) {
		b.since = time.Now()
		d, at, err = l.client.sendOne(ctx, OpConsume, body)
		return d, err
	})
	if err != nil && (ctx.Err() != nil || errors.Is(err, ErrUnavailable)) {
		l.owed.Go(func() { _ = l.settle(context.Background(), b.id, 0) }) // it may have been granted
	}
	if err == nil && d.Allowed && (at.IsZero() || d.Granted < 1) {
		d, err = Decision{}, errors.New("freqcap: a lease needs the answer's granted field and "+TimeHeader+" header")
	}
	if err != nil || !d.Allowed {
		d, err = l.client.fallBack(&r, d, err)
		return &block{since: time.Now(), life: min(cmp.Or(milliseconds(d.RetryAfterMS), askAgain), askAgain), allowed: d.Allowed, err: err}
	}
	for _, limit := range d.Limits {
		if !limit.Shadow && limit.Limit != nil && !limit.ResetAt.IsZero() {
			b.life = min(b.life, limit.ResetAt.Sub(at)-time.Millisecond) // the service's time was rounded down
		}
	}
	b.granted = d.Granted
	b.left.Store(d.Granted)
	return b
}

// replace makes b current, and hands back the rest of the last block now, and of b when it lapses.
// A block that cannot be handed back stays charged, which is safe.
func (l *Lease) replace(b *block) {
	if b.granted > 0 {
		l.owed.Add(1)
		b.lapse = time.AfterFunc(b.life-time.Since(b.since), func() {
			defer l.owed.Done()
			_ = l.handBack(context.Background(), b)
		})
	}
	if old := l.current.Swap(b); old.lapse != nil && old.lapse.Stop() {
		old.lapse.Reset(0)
	}
}

func (l *Lease) handBack(ctx context.Context, b *block) error {
	if unused := b.left.Swap(0); unused > 0 {
		return l.settle(ctx, b.id, b.granted-unused)
	}
	return nil
}

func (l *Lease) settle(ctx context.Context, id string, used int64) error {
	_, err := l.client.Settle(ctx, Request{Action: l.request.Action, Subject: l.request.Subject, ID: id, Cost: &used})
	return err
}

// Close hands back the permits that were not spent, after the calls under way have ended. If it
// fails they stay charged until their window ends.
func (l *Lease) Close(ctx context.Context) (err error) {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if b := l.current.Swap(&block{since: time.Now(), life: math.MaxInt64, err: ErrLeaseClosed}); b.lapse != nil && b.lapse.Stop() {
		err = l.handBack(ctx, b)
		l.owed.Done()
	}
	l.owed.Wait()
	return err
}
