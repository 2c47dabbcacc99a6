package load

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// The errors of a call that leave its Caller fit for another.
var (
	ErrTainted = errors.New("an answer is tainted")
	ErrShed    = errors.New("the limiter turned a call away")
)

// floodCallers bounds the connections of a flood.
const floodCallers = 10_000

// Flooded holds how long each call of a flood took from when it was due, in order, by how it ended.
type Flooded struct{ Answered, Shed, Tainted []time.Duration }

// Flood sends calls at a steady rate, whether or not the earlier ones are answered.
func Flood(dial Dialer, work Work, perSecond float64, duration time.Duration) (Flooded, error) {
	f := &flood{dial: dial, work: work, due: make(chan time.Time)}
	start, callers := time.Now(), 0
	for n := range int(perSecond * duration.Seconds()) {
		due := start.Add(time.Duration(float64(n) / perSecond * float64(time.Second)))
		time.Sleep(time.Until(due))
		select {
		case f.due <- due:
		default:
			if callers++; callers > floodCallers {
				f.due <- due
			} else {
				f.group.Go(func() { f.call(due) })
			}
		}
	}
	close(f.due)
	f.group.Wait()
	for _, times := range [][]time.Duration{f.Answered, f.Shed, f.Tainted} {
		slices.Sort(times)
	}
	return f.Flooded, f.err
}

type flood struct {
	dial  Dialer
	work  Work
	due   chan time.Time
	group sync.WaitGroup

	mu sync.Mutex
	Flooded
	err error
}

// call makes one call on a new connection, and then each that finds it idle.
func (f *flood) call(due time.Time) {
	caller, err := f.dial()
	if err != nil {
		f.note(0, err)
		return
	}
	defer caller.Close()
	subjects, allowed := make([]int, f.work.Batch), make([]bool, f.work.Batch)
	for more := true; more; due, more = <-f.due {
		for i := range subjects {
			subjects[i] = rand.IntN(f.work.Subjects)
		}
		err := caller.Call(subjects, allowed)
		f.note(time.Since(due), err)
	}
}

func (f *flood) note(took time.Duration, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case err == nil:
		f.Answered = append(f.Answered, took)
	case errors.Is(err, ErrShed):
		f.Shed = append(f.Shed, took)
	case errors.Is(err, ErrTainted):
		f.Tainted = append(f.Tainted, took)
	default:
		f.err = err
	}
}
