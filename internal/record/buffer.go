package record

import (
	"math/rand/v2"
	"runtime"
	"sync"

	"github.com/freqcap/freqcap/internal/store"
)

// cacheLine is a padding, in bytes, that keeps two locks out of each other's cache line.
const cacheLine = 128

// buffer holds what some requests have left for the writer. Its lock guards all of its fields.
type buffer struct {
	mu     sync.Mutex
	totals totals
	detail detail
	// latest is the time of the latest record that was seen.
	latest int64

	_ [cacheLine]byte
}

// detail is the rows that were kept of single requests.
type detail struct {
	decisions []store.Decision
	// decisionBytes is about how much memory the decisions take.
	decisionBytes int64
	links         []store.Link
}

// buffers lends each processor a buffer that others rarely want. Any record may go into any buffer.
type buffers struct {
	all []buffer
	// lastUsed remembers for each processor which buffer it used last. The buffers belong to all, so nothing is
	// lost when the pool forgets one.
	lastUsed sync.Pool
}

// newBuffers makes two buffers for each processor, so that one that must move is likely to find a free one.
func newBuffers() *buffers {
	return &buffers{all: make([]buffer, 2*runtime.GOMAXPROCS(0))}
}

// acquire returns a locked buffer, which the caller must release. A processor that finds its own in use
// moves to another.
func (bs *buffers) acquire() *buffer {
	b, found := bs.lastUsed.Get().(*buffer)
	if found && b.mu.TryLock() {
		return b
	}
	b = &bs.all[rand.IntN(len(bs.all))] //nolint:gosec // it only spreads the load
	b.mu.Lock()
	return b
}

func (bs *buffers) release(b *buffer) {
	b.mu.Unlock()
	bs.lastUsed.Put(b)
}

// moveTotals adds the totals of every buffer to sum, and leaves the buffers none.
func (bs *buffers) moveTotals(sum *totals) {
	for i := range bs.all {
		b := &bs.all[i]
		b.mu.Lock()
		taken := b.totals
		b.totals = totals{}
		b.mu.Unlock()

		sum.addAll(taken)
	}
}

// takeDetail empties every buffer of its detail. It also returns the time of the latest record ever seen.
func (bs *buffers) takeDetail() (all detail, latest int64) {
	for i := range bs.all {
		b := &bs.all[i]
		b.mu.Lock()
		taken := b.detail
		b.detail = detail{}
		latest = max(latest, b.latest)
		b.mu.Unlock()

		all.decisions = append(all.decisions, taken.decisions...)
		all.decisionBytes += taken.decisionBytes
		all.links = append(all.links, taken.links...)
	}
	return all, latest
}
