package record

import (
	"math/rand/v2"

	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// Recorder writes what was decided, behind the answer. Its totals are exact. Its detail is whole at
// ordinary rates, and beyond them is folded, so that memory and writes stay bounded. It goes by the
// records' own time, and is safe for concurrent use.
type Recorder struct {
	buffers   *buffers
	actions   actionNames
	decisions decisions
	tallies   *tallies
	links     *links
	writer    *writer
}

// NewRecorder returns a recorder that stores nothing until it is run or flushed.
func NewRecorder(s *store.Store) *Recorder {
	id := rand.Int64N(1 << 62) //nolint:gosec // the ids need only differ between replicas
	rec := &Recorder{buffers: newBuffers(), tallies: newTallies(), links: newLinks(), writer: newWriter(s, id)}
	// Serials start from the id, so that those of two replicas do not meet.
	rec.decisions.serial.Store(id)
	return rec
}

// See takes note of an answer that was not a repeat. It passes over peeks, and over settles, refunds and resets
// that failed. It never waits for the database. Decisions that are seen one after the other are stored in that
// order, even within a millisecond.
func (rec *Recorder) See(r *Record) {
	if r.op == wire.OpPeek || (r.failed && r.adjusts()) {
		return
	}
	b := rec.buffers.acquire()
	defer rec.buffers.release(b)

	b.latest = max(b.latest, r.at)
	if r.failed {
		b.totals.addFailure(r, &rec.actions)
		return
	}
	class, tallied := rec.tallies.add(r)
	kept := rec.decisions.add(r, class, &b.detail)
	if r.adjusts() {
		return
	}
	linked := rec.links.add(r, &b.detail)
	whole := tallied && kept && linked
	b.totals.addDecision(r, &rec.actions, !whole)
}
