package counter

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"
)

const (
	// maxFlights is how many round trips one Redis may have under way.
	maxFlights = 4
	// fullFlight is how many waiting calls justify one more round trip.
	fullFlight = 32
	// flightCalls is the number of calls after which a round trip takes no more jobs.
	flightCalls = 512
	// maxWaiting bounds the queue, to what Redis clears well within a deadline.
	maxWaiting = 16_384
)

// lane coalesces the calls bound for one Redis: each round trip takes whatever is queued, and
// nothing waits on a timer. Its breaker fails calls at once while that Redis is out of reach.
type lane struct {
	send    func(deadline time.Time, calls []*Call) error
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
	tripped atomic.Bool

	mu      sync.Mutex
	queue   []*job
	waiting int // calls in the queue
	flights int
}

type job struct {
	calls    []*Call
	deadline time.Time
	done     sync.WaitGroup
}

func (j *job) wait() { j.done.Wait() }

func (r *Redis) newLane(address string) *lane {
	l := &lane{send: r.send}
	l.breaker = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     500 * time.Millisecond,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= 3 },
		OnStateChange: func(_ string, from, to gobreaker.State) {
			l.tripped.Store(to != gobreaker.StateClosed)
			if from == gobreaker.StateClosed {
				r.config.Log.Error("Redis is out of reach", "address", address)
			} else if to == gobreaker.StateClosed {
				r.config.Log.Info("Redis is back", "address", address)
			}
		},
	})
	return l
}

func (l *lane) submit(deadline time.Time, calls []*Call) *job {
	j := &job{calls: calls, deadline: deadline}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting+len(calls) > maxWaiting && l.waiting > 0 {
		fail(calls, ErrOverloaded)
		return j
	}
	j.done.Add(1)
	l.queue, l.waiting = append(l.queue, j), l.waiting+len(calls)
	// While one round trip probes a Redis that was down, the others must not queue behind it.
	if l.flights == 0 || l.flights < maxFlights && (l.waiting >= fullFlight || l.tripped.Load()) {
		l.flights++
		go l.fly()
	}
	return j
}

// fly makes round trips until the queue is empty.
func (l *lane) fly() {
	var (
		jobs  []*job
		calls []*Call
	)
	for {
		if jobs = l.take(jobs[:0]); len(jobs) == 0 {
			return
		}
		calls = calls[:0]
		for _, j := range jobs {
			calls = append(calls, j.calls...)
		}
		l.roundTrip(jobs[0].deadline, calls)
		for _, j := range jobs {
			j.done.Done()
		}
	}
}

// take moves the next round trip's jobs from the queue, and ends the flight if there are none.
func (l *lane) take(jobs []*job) []*job {
	l.mu.Lock()
	defer l.mu.Unlock()
	calls := 0
	for _, j := range l.queue {
		if calls >= flightCalls {
			break
		}
		jobs, calls = append(jobs, j), calls+len(j.calls)
	}
	l.queue, l.waiting = slices.Delete(l.queue, 0, len(jobs)), l.waiting-calls
	if len(jobs) == 0 {
		l.flights--
	}
	return jobs
}

func (l *lane) roundTrip(deadline time.Time, calls []*Call) {
	report, err := l.breaker.Allow()
	if err != nil {
		fail(calls, errTripped)
		return
	}
	report(l.send(deadline, calls))
}

var errTripped = fmt.Errorf("%w: the last calls to Redis failed", ErrUnavailable)
