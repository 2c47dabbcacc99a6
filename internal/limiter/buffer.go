package limiter

import (
	"context"
	"slices"
	"sync"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// Buffer is the memory in which requests are answered: about a kilobyte for each. Using one again
// spares the collector, and the processor's caches. Its answers hold until it is next used.
type Buffer struct {
	limiter  *Limiter
	Events   []request.Event
	answers  []Answer
	attempts []attempt
}

// Answer is Batch for the buffer's events.
func (b *Buffer) Answer(ctx context.Context) []Answer {
	b.answers, b.attempts = zeroed(b.answers, len(b.Events)), zeroed(b.attempts, len(b.Events))
	b.limiter.batch(ctx, b.Events, b.answers, b.attempts)
	return b.answers
}

func zeroed[T any](old []T, size int) []T {
	clear(old)
	return slices.Grow(old[:0], size)[:size]
}

// Decide is the limiter's Decide, on this buffer.
func (b *Buffer) Decide(ctx context.Context, r *wire.Request) (*wire.Decision, error) {
	b.Events = append(b.Events[:0], request.Event{At: b.limiter.Now(), Request: *r})
	answer := &b.Answer(ctx)[0]
	return &answer.Decision, answer.Err
}

// Batch answers independent requests as if one after the other, each at its own time.
func (l *Limiter) Batch(ctx context.Context, events []request.Event) []Answer {
	return (&Buffer{limiter: l, Events: events}).Answer(ctx)
}

// Decide answers one request of any op, now. An error means that no answer could be reached.
func (l *Limiter) Decide(ctx context.Context, r *wire.Request) (wire.Decision, error) {
	decision, err := (&Buffer{limiter: l}).Decide(ctx, r)
	return *decision, err
}

// buffers keeps those for single calls apart from those for batches.
type buffers struct{ small, large sync.Pool }

// lend gives use an empty buffer for a call of this many bytes.
func (l *Limiter) lend(size int, use func(*Buffer) error) error {
	pool := &l.buffers.small
	if size > callWork {
		pool = &l.buffers.large
	}
	b, found := pool.Get().(*Buffer)
	if !found {
		b = &Buffer{limiter: l}
	}
	err := use(b)
	if cap(b.Events) <= 4*len(b.Events)+16 { // or every buffer would grow to the largest batch
		b.Events = b.Events[:0]
		pool.Put(b)
	}
	return err
}
