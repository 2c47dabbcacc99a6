package limiter

import (
	"sync"
	"time"
)

// Work is counted in bytes of request. A call costs about callWork beside its body, and no one
// call counts for so much that it alone could turn others away.
const (
	callWork = 512
	mostWork = 128 << 10
	// burstWork is always admitted: some 1,800 single calls, or 20 full batches.
	burstWork = 1 << 20
)

// admission turns calls away once more work is under way than the replica finished in the last
// window. Whatever the bottleneck, a call that is admitted then takes about that window.
type admission struct {
	window time.Duration

	mu                       sync.Mutex
	underWay, finished, pace int
	since                    time.Time // when finished was last 0
}

// Admit runs the answer to a call of this many bytes, in a buffer that it must not keep, or returns ErrOverloaded.
// A transport calls it before it parses the call, so that turning one away costs next to nothing.
func (l *Limiter) Admit(size int, answer func(*Buffer) error) (err error) {
	work := min(size+callWork, mostWork)
	if !l.admission.enter(work) {
		return ErrOverloaded
	}
	defer func() { l.admission.leave(work, err == nil) }()
	return l.lend(size, answer)
}

func (a *admission) enter(work int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.underWay > max(burstWork, a.pace) {
		return false
	}
	a.underWay += work
	return true
}

func (a *admission) leave(work int, answered bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.underWay -= work; answered {
		a.finished += work
	}
	if elapsed := time.Since(a.since); elapsed >= a.window {
		a.pace = int(float64(a.finished) * a.window.Seconds() / elapsed.Seconds())
		a.finished, a.since = 0, time.Now()
	}
}
