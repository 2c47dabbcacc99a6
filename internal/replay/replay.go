package replay

import (
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
)

// Options are the optional parts of a replay. Its functions are never called concurrently.
type Options struct {
	// Decided is given every event with its answer, in time order. Its error ends the replay.
	Decided func(*Event, *limiter.Answer) error
	// Progress is told, every thousand events or so, how many are decided and the time reached.
	Progress func(done, at int64)
}

// Run decides events, which must be in time order, against all the policies together, starting
// from empty counters and touching no store. It reads events on a goroutine of its own, which has
// ended when it returns. An event that the engine cannot decide is counted, and is not an error.
func Run(ctx context.Context, specs []policy.Spec, events Events, options Options) (*Summary, error) {
	var now int64
	engine, err := InMemory(specs, func() time.Time { return time.UnixMilli(now) })
	if err != nil {
		return nil, err
	}
	tally := newTally(specs)
	chunks := make(chan []Event, 2)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(chunks)
		return send(ctx, events, chunks)
	})
	group.Go(func() error {
		batch := make([]request.Event, 0, request.MaxBatch)
		for chunk := range chunks {
			batch, now = batch[:0], chunk[0].At
			for i := range chunk {
				batch = append(batch, chunk[i].Event)
			}
			answers := engine.Batch(ctx, batch)
			if err := errors.Join(ctx.Err(), options.report(tally, chunk, answers)); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return tally.summary(), nil
}

// RunFile is Run on an event file in any order. A sorted file is streamed, and any other is held in
// memory. Decided is called only if the whole file can be read; Progress may start again from 0.
func RunFile(ctx context.Context, specs []policy.Spec, file io.ReadSeeker, zone *time.Location, options Options) (*Summary, error) {
	// Without Decided nothing is given out before the end, so one pass does for a file that proves sorted.
	events := fromStart(ctx, file, zone)
	var err error
	if options.Decided != nil {
		if events, err = InTimeOrder(ctx, file, zone); err != nil {
			return nil, err
		}
	}
	summary, err := Run(ctx, specs, events, options)
	if !errors.Is(err, ErrUnsorted) {
		return summary, err
	}
	if events, err = Sorted(events); err != nil {
		return nil, err
	}
	return Run(ctx, specs, events, options)
}

// send cuts events into chunks, none of them empty.
func send(ctx context.Context, events Events, chunks chan<- []Event) error {
	chunk := make([]Event, 0, request.MaxBatch)
	flush := func() error {
		select {
		case chunks <- chunk:
			chunk = make([]Event, 0, request.MaxBatch)
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for event, err := range inOrder(events) {
		if err == nil && len(chunk) == cap(chunk) {
			err = flush()
		}
		if err != nil {
			return err
		}
		chunk = append(chunk, event)
	}
	if len(chunk) == 0 {
		return nil
	}
	return flush()
}

func (o Options) report(t *tally, chunk []Event, answers []limiter.Answer) error {
	for i := range chunk {
		t.add(&chunk[i], &answers[i])
		if o.Decided == nil {
			continue
		}
		if err := o.Decided(&chunk[i], &answers[i]); err != nil {
			return err
		}
	}
	if o.Progress != nil {
		o.Progress(t.Events, chunk[len(chunk)-1].At)
	}
	return nil
}
