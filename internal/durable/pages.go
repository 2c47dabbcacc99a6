package durable

import (
	"cmp"
	"context"
	"errors"

	"github.com/freqcap/freqcap/internal/counter"
)

// pagesAtOnce is how many lists or rows are read in one round trip.
const pagesAtOnce = 125

// pageSize returns how much to read from each of so many lists or rows, to hold about recordsPerPage at a time.
func pageSize(sources int) int { return recordsPerPage / min(max(sources, 1), pagesAtOnce) }

// readAll reads pages and those that follow them, and has visit take what each round trip brings. It goes on past an
// error that concerns only some rows or one master, and returns the first.
func readAll[T any](ctx context.Context, redis Redis, pages []*counter.Page[T], visit func([]T) error) (first error) {
	for len(pages) > 0 {
		size := min(len(pages), pagesAtOnce)
		values, next, err := readOnce(ctx, redis, pages[:size])
		pages = append(pages[size:], next...)
		first = cmp.Or(first, err)
		if len(values) == 0 {
			continue
		}
		err = visit(values)
		if isLedgerOutage(err) || errors.Is(err, errEnough) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// errEnough ends readAll early.
var errEnough = errors.New("enough has been read")

// readOnce reads pages in one round trip, and returns what they hold and the pages that follow them.
func readOnce[T any](
	ctx context.Context,
	redis Redis,
	pages []*counter.Page[T],
) (values []T, next []*counter.Page[T], err error) {
	calls := make([]*counter.Call, len(pages))
	for i, page := range pages {
		calls[i] = page.Call
	}
	redis.Run(ctx, calls)
	for _, page := range pages {
		if page.Err != nil {
			continue
		}
		values = append(values, page.Values()...)
		if following := page.Next(); following != nil {
			next = append(next, following)
		}
	}
	return values, next, firstError(calls)
}

// pagesOf returns the first page of each list.
func pagesOf[T any](lists []uint16, read func(slot uint16, limit int) *counter.Page[T]) []*counter.Page[T] {
	pages := make([]*counter.Page[T], len(lists))
	for i, slot := range lists {
		pages[i] = read(slot, pageSize(len(lists)))
	}
	return pages
}
