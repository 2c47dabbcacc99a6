package counter

import (
	"fmt"
	"runtime"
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
	flightCalls = 200
	// maxWaiting bounds the queue, to about what Redis clears within a deadline.
	maxWaiting = 1 << 17
)

// lane coalesces the calls bound for one Redis: each round trip takes whatever is queued, and
// nothing waits on a timer. Its breaker fails calls at once while that Redis is out of reach.
type lane struct {
	send    func(deadline time.Time, calls []*Call) error
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
	tripped atomic.Bool
	// margin is the least time that a job must have left to be sent.
	margin time.Duration

	mu      sync.Mutex
	queue   []*job
	waiting int // calls in the queue
	flights int
	crowded bool // the last round trip was shared
	answers int  // round trips that Redis has answered
}

type job struct {
	calls    []*Call
	deadline time.Time
	answers  int // the lane's, when the job joined its queue
	done     sync.WaitGroup
}

func (j *job) wait() { j.done.Wait() }

func (r *Redis) newLane(address string) *lane {
	l := &lane{send: r.send, margin: r.config.Timeout / 3}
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

// run returns when the calls are done. On a quiet lane the caller makes the round trip itself,
// which spares it two hand-overs between goroutines.
func (l *lane) run(deadline time.Time, calls []*Call) {
	l.mu.Lock()
	alone := l.flights == 0 && !l.crowded
	if alone {
		l.flights++
	}
	l.mu.Unlock()
	if !alone {
		l.submit(deadline, calls).wait()
		return
	}
	answered := l.roundTrip(deadline, calls)
	l.mu.Lock()
	defer l.mu.Unlock()
	if answered {
		l.answers++
	}
	if l.crowded = len(l.queue) > 0; l.crowded {
		go l.fly()
	} else {
		l.flights--
	}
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
	j.answers = l.answers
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
		jobs     []*job
		calls    []*Call
		answered bool
	)
	for {
		l.gather()
		if jobs = l.take(jobs[:0], answered); len(jobs) == 0 {
			return
		}
		calls = calls[:0]
		for _, j := range jobs {
			calls = append(calls, j.calls...)
		}
		answered = l.roundTrip(jobs[0].deadline, calls)
		for _, j := range jobs {
			j.done.Done()
		}
	}
}

// gather lets the goroutines that are ready to run add their calls first. A round trip costs both
// sides as much as several calls, and where nothing else is ready this takes no time.
func (l *lane) gather() {
	for before := 0; ; runtime.Gosched() {
		l.mu.Lock()
		waiting := l.waiting
		l.mu.Unlock()
		if waiting <= before || waiting >= fullFlight {
			return
		}
		before = waiting
	}
}

// take moves the next round trip's jobs from the queue, and ends the flight if there are none. It
// fails those that are too late to send: they would time out, and make a busy Redis seem down.
func (l *lane) take(jobs []*job, answered bool) []*job {
	l.mu.Lock()
	defer l.mu.Unlock()
	if answered {
		l.answers++
	}
	calls, taken, tooLate := 0, 0, time.Now().Add(l.margin)
	for ; taken < len(l.queue) && calls < flightCalls; taken++ {
		j := l.queue[taken]
		l.waiting -= len(j.calls)
		switch {
		case j.deadline.After(tooLate):
			jobs, calls = append(jobs, j), calls+len(j.calls)
			continue
		case l.answers > j.answers:
			fail(j.calls, ErrOverloaded)
		default:
			fail(j.calls, errTripped)
		}
		j.done.Done()
	}
	if l.queue = slices.Delete(l.queue, 0, taken); len(jobs) == 0 {
		l.flights--
	} else {
		l.crowded = len(jobs) > 1
	}
	return jobs
}

// roundTrip reports whether Redis answered.
func (l *lane) roundTrip(deadline time.Time, calls []*Call) bool {
	report, err := l.breaker.Allow()
	if err != nil {
		fail(calls, errTripped)
		return false
	}
	err = l.send(deadline, calls)
	report(err)
	return err == nil
}

var errTripped = fmt.Errorf("%w: the last calls to Redis failed", ErrUnavailable)
