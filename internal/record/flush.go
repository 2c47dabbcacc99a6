package record

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
)

const recordEvery = time.Second

// Run stores what is seen, about once a second, until ctx ends. Flush stores the rest.
func (rec *Recorder) Run(ctx context.Context, log *slog.Logger) {
	every(ctx, recordEvery, func(ctx context.Context) {
		err := rec.flush(ctx, false)
		switch {
		case fault.KindOf(err) == fault.Unavailable:
			log.Debug("the record of recent decisions waits for the database", "error", err)
		case err != nil:
			log.Error("a batch of recent decisions could not be recorded", "error", err)
		}
	})
}

// Flush stores everything that was seen before it was called. After an outage, a later call stores it once.
func (rec *Recorder) Flush(ctx context.Context) error { return rec.flush(ctx, true) }

// flush stores what an earlier call left, and then a new batch. Unless forceTotals is true, a large set of totals
// may wait for a later batch.
func (rec *Recorder) flush(ctx context.Context, forceTotals bool) error {
	w := rec.writer
	if err := w.lock(ctx); err != nil {
		return err
	}
	defer w.unlock()

	// During an outage the detail stays in the buffers, where it counts against its bounds. The totals leave them
	// all the same, so that each name and minute waits in memory once, and not once for each buffer.
	err := w.save(ctx)
	rec.buffers.moveTotals(&w.totals)
	if err != nil {
		return err
	}
	w.enqueue(rec.takeDetail(), forceTotals)
	return w.save(ctx)
}

// takeDetail returns the decisions, tallies and links to store now, and frees their room for new ones.
func (rec *Recorder) takeDetail() store.Recording {
	taken, latest := rec.buffers.takeDetail()
	rec.decisions.waitingBytes.Add(-taken.decisionBytes)
	rec.links.waiting.Add(-int64(len(taken.links)))
	slices.SortFunc(taken.decisions, func(a, b store.Decision) int { return cmp.Compare(a.Serial, b.Serial) })
	return store.Recording{At: latest, Decisions: taken.decisions, Tallies: rec.tallies.take(), Links: taken.links}
}
