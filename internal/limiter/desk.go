package limiter

import (
	"context"
	"slices"
	"sync"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// Desk is the memory in which requests are answered: about a kilobyte for each. Using one again
// spares the collector, and the processor's caches. Its answers hold until it is next used.
type Desk struct {
	limiter  *Limiter
	Events   []request.Event
	answers  []Answer
	attempts []attempt
}

// Answer is Batch for the desk's events.
func (d *Desk) Answer(ctx context.Context) []Answer {
	d.answers, d.attempts = zeroed(d.answers, len(d.Events)), zeroed(d.attempts, len(d.Events))
	d.limiter.batch(ctx, d.Events, d.answers, d.attempts)
	return d.answers
}

func zeroed[T any](old []T, size int) []T {
	clear(old)
	return slices.Grow(old[:0], size)[:size]
}

// Decide is the limiter's Decide, on this desk.
func (d *Desk) Decide(ctx context.Context, r *wire.Request) (*wire.Decision, error) {
	d.Events = append(d.Events[:0], request.Event{At: d.limiter.Now(), Request: *r})
	answer := &d.Answer(ctx)[0]
	return &answer.Decision, answer.Err
}

// Batch answers independent requests as if one after the other, each at its own time.
func (l *Limiter) Batch(ctx context.Context, events []request.Event) []Answer {
	return (&Desk{limiter: l, Events: events}).Answer(ctx)
}

// Decide answers one request of any op, now. An error means that no answer could be reached.
func (l *Limiter) Decide(ctx context.Context, r *wire.Request) (wire.Decision, error) {
	decision, err := (&Desk{limiter: l}).Decide(ctx, r)
	return *decision, err
}

// desks keeps those for single calls apart from those for batches.
type desks struct{ small, large sync.Pool }

// lend gives use an empty desk for a call of this many bytes.
func (l *Limiter) lend(size int, use func(*Desk) error) error {
	pool := &l.desks.small
	if size > callWork {
		pool = &l.desks.large
	}
	d, found := pool.Get().(*Desk)
	if !found {
		d = &Desk{limiter: l}
	}
	err := use(d)
	if cap(d.Events) <= 4*len(d.Events)+16 { // or every desk would grow to the largest batch
		d.Events = d.Events[:0]
		pool.Put(d)
	}
	return err
}
