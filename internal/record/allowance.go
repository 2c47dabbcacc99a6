package record

import "sync/atomic"

// pace is how many rows may be written: a burst, and then so many a second.
type pace struct {
	burst, rate int64
	// flooded takes the place of rate after a second in which more than rate rows were denied. A thin sample
	// of a flood says as much as a thick one.
	flooded int64
}

var (
	detailPace = pace{burst: 10_000, rate: 600, flooded: 50}
	linkPace   = pace{burst: 20_000, rate: 600, flooded: 200}
	widePace   = pace{burst: 2_000, rate: 20, flooded: 20}
)

// bucket is the state of a token bucket that is refilled by the second, on the records' clock.
// Its zero value is full.
type bucket struct {
	// second is the Unix time of the last refill.
	second int64
	// spent is how many rows of the burst are used up.
	spent int64
	// denied counts the rows that were denied since the last refill. It stops once it shows a flood.
	denied int64
}

// take returns the bucket after a request for one row, and whether the row may be written.
func (b bucket) take(at int64, p pace) (next bucket, granted bool) {
	second := at / 1000
	if second > b.second {
		refill := (second - b.second) * p.rate
		if b.denied > p.rate {
			refill -= p.rate - p.flooded
		}
		b = bucket{second: second, spent: max(0, b.spent-refill)}
	}
	if b.spent >= p.burst {
		b.denied = min(b.denied+1, p.rate+1)
		return b, false
	}
	b.spent++
	return b, true
}

// allowance is a bucket that all goroutines share without a lock. Its zero value is full. A flood changes it
// about a thousand times a second at most, and otherwise only reads it.
type allowance struct {
	state atomic.Pointer[bucket]
}

// take reports whether one more row may be written.
func (a *allowance) take(at int64, p pace) bool {
	for {
		stored, current := a.load()
		next, granted := current.take(at, p)
		if next == current || a.state.CompareAndSwap(stored, new(next)) {
			return granted
		}
	}
}

// spend charges this many more rows, for one that was as large as several.
func (a *allowance) spend(rows int64) {
	if rows == 0 {
		return
	}
	for {
		stored, next := a.load()
		next.spent += rows
		if a.state.CompareAndSwap(stored, &next) {
			return
		}
	}
}

// load returns the current bucket, and the pointer with which to replace it.
func (a *allowance) load() (stored *bucket, current bucket) {
	stored = a.state.Load()
	if stored == nil {
		return nil, bucket{}
	}
	return stored, *stored
}
