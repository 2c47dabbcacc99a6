package record

import (
	"cmp"
	"context"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	// partRows bounds each sort of detail in one transaction, so that a decision can wait for one to end.
	partRows = 500
	// Up to eagerTotals counts are written with every batch. More than that wait until they average eagerTotals
	// for each batch, but for maxHeld batches at most.
	eagerTotals = 200
	maxHeld     = 10
)

// writer stores batches, each of them once. The request path never touches it. Only the holder of its lock
// may use its other methods and fields.
type writer struct {
	store *store.Store
	// recorderID and lastPart let the store recognise a part that it already has.
	recorderID, lastPart int64
	// locked holds a token while the writer is locked. Unlike a mutex, it can be given up on.
	locked chan struct{}

	// totals holds the counts that have left the buffers, and are in no part yet.
	totals totals
	// held is how many batches have gone without the totals.
	held int
	// queue holds the parts that are still to store. The first may have been stored already.
	queue []store.Recording
}

func newWriter(s *store.Store, recorderID int64) *writer {
	return &writer{store: s, recorderID: recorderID, locked: make(chan struct{}, 1)}
}

// lock waits for the writer to be free. It returns an Unavailable fault if ctx ends first.
func (w *writer) lock(ctx context.Context) error {
	select {
	case w.locked <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fault.Unavailable.Errorf("the database is unavailable: recording takes too long")
	}
}

func (w *writer) unlock() { <-w.locked }

// enqueue cuts a batch of detail into numbered parts. The first part carries the totals, if they are due or forced.
func (w *writer) enqueue(batch store.Recording, forceTotals bool) {
	w.held++
	if forceTotals || w.totals.size <= w.held*eagerTotals || w.held >= maxHeld {
		batch.Totals = w.totals.rows()
		w.totals = totals{}
		w.held = 0
	}
	for len(batch.Totals)+len(batch.Decisions)+len(batch.Tallies)+len(batch.Links) > 0 {
		w.lastPart++
		part := store.Recording{Recorder: w.recorderID, Batch: w.lastPart, At: batch.At}
		part.Totals, batch.Totals = batch.Totals, nil
		part.Decisions, batch.Decisions = cut(batch.Decisions)
		part.Tallies, batch.Tallies = cut(batch.Tallies)
		part.Links, batch.Links = cut(batch.Links)
		w.queue = append(w.queue, part)
	}
}

// cut splits one part's rows off the front of a list.
func cut[T any](rows []T) (front, rest []T) {
	n := min(len(rows), partRows)
	return rows[:n], rows[n:]
}

// save stores the queue in order. If the database is unavailable it stops, and keeps the rest for the next call.
// It drops a part only if the database refuses it, and then returns the first such error.
func (w *writer) save(ctx context.Context) error {
	var refusal error
	for len(w.queue) > 0 {
		err := w.store.SaveRecording(ctx, &w.queue[0])
		if fault.KindOf(err) == fault.Unavailable {
			return err
		}
		refusal = cmp.Or(refusal, err)
		w.queue = w.queue[1:]
	}
	w.queue = nil
	return refusal
}
