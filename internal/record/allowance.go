package record

// pace is how many rows may be written: a burst, and then so many a second.
type pace struct {
	burst, rate int64
	// flooded is the rate after a second in which more were turned away than let in. A thin sample of
	// a flood says as much as a thick one.
	flooded int64
}

var (
	detailPace = pace{burst: 10_000, rate: 600, flooded: 50}
	linkPace   = pace{burst: 20_000, rate: 600, flooded: 200}
	widePace   = pace{burst: 2_000, rate: 20, flooded: 20}
)

// allowance is a token bucket on the events' clock, refilled by the second. Its zero value is full.
type allowance struct{ second, spent, denied int64 }

// take reports whether one more row may be written.
func (a *allowance) take(at int64, p pace) bool {
	if elapsed := at/1000 - a.second; elapsed > 0 {
		refill := elapsed * p.rate
		if a.denied > p.rate {
			refill -= p.rate - p.flooded
		}
		*a = allowance{second: at / 1000, spent: max(0, a.spent-refill)}
	}
	if a.spent >= p.burst {
		a.denied++
		return false
	}
	a.spent++
	return true
}

// spend charges for a row that was as large as several.
func (a *allowance) spend(rows int) { a.spent += int64(rows) }
