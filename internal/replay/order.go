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
			return Sorted(events)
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

// Sorted reads events into memory, and returns them in time order, with ties in the order given.
func Sorted(events Events) (Events, error) {
	// Events stay in their blocks, so that none is copied as the list grows or is sorted.
	type place struct {
		at    int64
		index int
	}
	const blockSize = 1024
	var blocks []*[blockSize]Event
	var order []place
	for event, err := range events {
		if err != nil {
			return nil, err
		}
		index := len(order)
		if index%blockSize == 0 {
			blocks = append(blocks, new([blockSize]Event))
		}
		blocks[index/blockSize][index%blockSize], order = event, append(order, place{event.At, index})
	}
	slices.SortFunc(order, func(a, b place) int { return cmp.Or(cmp.Compare(a.at, b.at), a.index-b.index) })
	return func(yield func(Event, error) bool) {
		for _, p := range order {
			if !yield(blocks[p.index/blockSize][p.index%blockSize], nil) {
				return
			}
		}
	}, nil
}
