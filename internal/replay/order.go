package replay

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"
)

// ErrUnsorted is Run's error for an event that is earlier than the one before it.
var ErrUnsorted = errors.New("the events are not in time order")

// InTimeOrder checks a whole event file, and returns its events in time order, with ties in file
// order. They come from the file again if it is sorted, and otherwise from memory.
func InTimeOrder(ctx context.Context, file io.ReadSeeker, zone *time.Location) (Events, error) {
	events := fromStart(ctx, file, zone)
	for _, err := range inOrder(events) {
		if errors.Is(err, ErrUnsorted) {
			sorted, err := Sorted(events)
			return Each(sorted), err
		} else if err != nil {
			return nil, err
		}
	}
	return events, nil
}

// fromStart is Read, as a sequence that can be used again and that ends with ctx.
func fromStart(ctx context.Context, file io.ReadSeeker, zone *time.Location) Events {
	return func(yield func(Event, error) bool) {
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			yield(Event{}, err)
			return
		}
		for event, err := range Read(file, zone) {
			if err = cmp.Or(err, ctx.Err()); !yield(event, err) || err != nil {
				return
			}
		}
	}
}

// inOrder passes events on, and ends with ErrUnsorted where time goes back.
func inOrder(events Events) Events {
	return func(yield func(Event, error) bool) {
		var last int64
		for event, err := range events {
			if err == nil && event.At < last {
				err = ErrUnsorted
			}
			if last = event.At; !yield(event, err) || err != nil {
				return
			}
		}
	}
}

// Sorted collects events in time order, with ties in the order given.
func Sorted(events Events) ([]Event, error) {
	var all []Event
	for event, err := range events {
		if err != nil {
			return nil, err
		}
		all = append(all, event)
	}
	// Sorting positions and then moving each event once is several times faster than sorting events.
	type position struct {
		at    int64
		index int
	}
	order := make([]position, len(all))
	for i := range all {
		order[i] = position{all[i].At, i}
	}
	slices.SortFunc(order, func(a, b position) int { return cmp.Or(cmp.Compare(a.at, b.at), a.index-b.index) })
	for i := range order {
		for here := i; order[here].index >= 0; {
			from := order[here].index
			order[here].index = -1
			if from != i {
				all[here], all[from] = all[from], all[here]
			}
			here = from
		}
	}
	return all, nil
}

// Each returns a list of events as a sequence.
func Each(events []Event) Events {
	return func(yield func(Event, error) bool) {
		for _, event := range events {
			if !yield(event, nil) {
				return
			}
		}
	}
}
