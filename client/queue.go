package client

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// lanes is how many HTTP requests a client's decision calls have under way. A call that finds a lane
// free goes at once, alone. The others queue, and leave together in the first lane that comes free.
const lanes = 4

type queue struct {
	mu      sync.Mutex
	busy    int
	waiting []*pending
}

// pending is a queued call. Its decision and err may be read once done has signalled.
type pending struct {
	op        Op
	body      []byte
	abandoned atomic.Bool
	done      chan struct{}
	timeout   *time.Timer
	decision  Decision
	err       error
}

// spare holds the calls that were answered. One that was abandoned may still be written to, and never returns here.
var spare = sync.Pool{New: func() any { return &pending{done: make(chan struct{}, 1), timeout: time.NewTimer(math.MaxInt64)} }}

func (p *pending) release() {
	p.timeout.Stop()
	p.body, p.decision, p.err = nil, Decision{}, nil
	spare.Put(p)
}

// submit makes one attempt at a call. If its caller gives up while it is queued, it is never sent.
func (c *Client) submit(ctx context.Context, op Op, body []byte) (Decision, error) {
	if err := ctx.Err(); err != nil {
		return Decision{}, err
	}
	p := c.queue.join(op, body)
	if p == nil {
		defer func() {
			if calls, batch := c.queue.next(); calls != nil {
				go c.drain(calls, batch)
			}
		}()
		d, _, err := c.sendOne(ctx, op, body)
		return d, err
	}
	p.timeout.Reset(c.config.Timeout)
	select {
	case <-p.done:
		defer p.release()
		return p.decision, p.err
	case <-ctx.Done():
		p.abandoned.Store(true)
		return Decision{}, ctx.Err()
	case <-p.timeout.C:
		p.abandoned.Store(true)
		return Decision{}, c.timedOut()
	}
}

// join queues a call, or takes a lane for it and returns nil.
func (q *queue) join(op Op, body []byte) *pending {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.busy < lanes {
		q.busy++
		return nil
	}
	p, _ := spare.Get().(*pending)
	p.op, p.body = op, body
	q.waiting = append(q.waiting, p)
	return p
}

// next returns what a lane is to carry next. If nothing waits, it frees the lane and returns nil.
func (q *queue) next() (calls []*pending, batch *batchBody) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) > 0 {
		batch = &batchBody{text: make([]byte, 0, min(len(q.waiting)*(len(q.waiting[0].body)+16), maxBatchBytes))}
	}
	for ; len(q.waiting) > 0; q.waiting = q.waiting[1:] {
		if p := q.waiting[0]; !p.abandoned.Load() {
			if !batch.add(p.body) {
				return calls, batch
			}
			calls = append(calls, p)
		}
	}
	if q.waiting = nil; calls == nil {
		q.busy--
	}
	return calls, batch
}

// drain keeps a lane until the queue is empty. No caller's context reaches a request that others share.
func (c *Client) drain(calls []*pending, batch *batchBody) {
	for ; calls != nil; calls, batch = c.queue.next() {
		results, err := c.sendMany(context.Background(), batch)
		for i, p := range calls {
			switch {
			case errors.Is(err, ErrInvalid):
				// The batch was refused whole, before anything was decided: one caller's own JSON
				// is at fault, or a proxy takes only small bodies.
				go c.sendAlone(p)
				continue
			case err != nil:
				p.err = err
			case results[i].Error != nil:
				p.err = results[i].Error
			default:
				p.decision = *results[i].Decision
			}
			p.done <- struct{}{}
		}
		// Callers that come straight back then fill this lane, where one of them would have taken it alone.
		runtime.Gosched()
	}
}

func (c *Client) sendAlone(p *pending) {
	if !p.abandoned.Load() {
		p.decision, _, p.err = c.sendOne(context.Background(), p.op, p.body)
	}
	p.done <- struct{}{}
}
