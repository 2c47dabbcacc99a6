// Package load drives a limiter as fast as it answers, and checks what it decided.
package load

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Caller is one connection to a limiter, used by one goroutine.
type Caller interface {
	// Call asks in one call for a unit for each subject, and fills in allowed.
	Call(subjects []int, allowed []bool) error
	Close() error
}

// A Dialer makes a new Caller.
type Dialer func() (Caller, error)

// Work is the shape of a load.
type Work struct {
	Callers  int // each sends its next call once the last is answered
	Batch    int // decisions a call
	Subjects int // drawn evenly at random
	Cap      int // what the limiter should allow each subject, with no refill during the load
}

// Load is a set of open callers, and a tally of all that they were told.
type Load struct {
	work    Work
	callers []Caller
	tally   []struct{ asked, allowed atomic.Int32 }
	runs    uint64
}

// New opens the callers.
func New(dial Dialer, work Work) (*Load, error) {
	l := &Load{work: work, tally: make([]struct{ asked, allowed atomic.Int32 }, work.Subjects)}
	for range work.Callers {
		caller, err := dial()
		if err != nil {
			l.Close()
			return nil, err
		}
		l.callers = append(l.callers, caller)
	}
	return l, nil
}

// Close closes the callers.
func (l *Load) Close() {
	for _, caller := range l.callers {
		_ = caller.Close()
	}
}

// Result is what one Run measured.
type Result struct {
	Decisions int
	Allowed   int
	Elapsed   time.Duration
	P50, P99  time.Duration // of a call, however many decisions it holds
}

// Run calls for the given time, and waits for the last answers.
func (l *Load) Run(duration time.Duration) (Result, error) {
	l.runs++
	latencies := make([][]time.Duration, len(l.callers))
	allowedBefore := l.totalAllowed()
	start := time.Now()
	err := l.eachCaller(func(n int, caller Caller) error {
		random := rand.New(rand.NewPCG(l.runs, uint64(n)))
		subjects, allowed := make([]int, l.work.Batch), make([]bool, l.work.Batch)
		for sent := time.Duration(0); sent < duration; {
			for i := range subjects {
				subjects[i] = random.IntN(l.work.Subjects)
			}
			sent = time.Since(start)
			if err := l.call(caller, subjects, allowed); err != nil {
				return err
			}
			latencies[n] = append(latencies[n], time.Since(start)-sent)
		}
		return nil
	})
	elapsed := time.Since(start)
	if err != nil {
		return Result{}, err
	}
	all := slices.Concat(latencies...)
	slices.Sort(all)
	return Result{
		Decisions: len(all) * l.work.Batch,
		Allowed:   l.totalAllowed() - allowedBefore,
		Elapsed:   elapsed,
		P50:       all[len(all)/2],
		P99:       all[len(all)*99/100],
	}, nil
}

// Fill asks the given number of times for every subject, batch to a call. No
// two charges of one subject fall in the same millisecond.
func (l *Load) Fill(times, batch int) error {
	everyone := make([]int, l.work.Subjects)
	for i := range everyone {
		everyone[i] = i
	}
	for range times {
		if err := l.ask(everyone, batch); err != nil {
			return err
		}
		l.callers = append(l.callers[1:], l.callers[0]) // a server hangs up on a connection that is never used
		time.Sleep(time.Millisecond)
	}
	return nil
}

// Exhaust races a few subjects past their cap. A Run seldom reaches the cap, so
// it is this that lets Check tell a limiter that counts from one that says yes.
func (l *Load) Exhaust() error {
	const samples, beyond = 10, 20
	var subjects []int
	for subject := range min(samples, l.work.Subjects) {
		subjects = append(subjects, slices.Repeat([]int{subject}, l.work.Cap+beyond)...)
	}
	return l.ask(subjects, l.work.Batch)
}

// Check reports an error unless every subject was allowed exactly what it asked
// for, up to the cap.
func (l *Load) Check() error {
	for subject := range l.tally {
		asked, allowed := int(l.tally[subject].asked.Load()), l.Allowed(subject)
		if want := min(asked, l.work.Cap); allowed != want {
			return fmt.Errorf("subject %d asked %d times and was allowed %d, not %d", subject, asked, allowed, want)
		}
	}
	return nil
}

// Allowed returns how often the subject has been allowed.
func (l *Load) Allowed(subject int) int { return int(l.tally[subject].allowed.Load()) }

func (l *Load) totalAllowed() (total int) {
	for subject := range l.tally {
		total += l.Allowed(subject)
	}
	return total
}

// ask spreads the subjects over the callers, batch to a call.
func (l *Load) ask(subjects []int, batch int) error {
	calls := slices.Collect(slices.Chunk(subjects, batch))
	return l.eachCaller(func(n int, caller Caller) error {
		allowed := make([]bool, batch)
		for i := n; i < len(calls); i += len(l.callers) {
			if err := l.call(caller, calls[i], allowed[:len(calls[i])]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *Load) call(caller Caller, subjects []int, allowed []bool) error {
	if err := caller.Call(subjects, allowed); err != nil {
		return err
	}
	for i, subject := range subjects {
		l.tally[subject].asked.Add(1)
		if allowed[i] {
			l.tally[subject].allowed.Add(1)
		}
	}
	return nil
}

// eachCaller runs f for all the callers at once, and returns one of their errors.
func (l *Load) eachCaller(f func(n int, caller Caller) error) error {
	errs := make([]error, len(l.callers))
	var group sync.WaitGroup
	for n, caller := range l.callers {
		group.Go(func() { errs[n] = f(n, caller) })
	}
	group.Wait()
	return cmp.Or(errs...)
}
