package durable

import (
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

// activity is one goroutine of the simulation. Only one runs at a time, from one wait to its next.
type activity struct {
	name string
	// replica is nil for an activity outside all replicas.
	replica *replica
	resume  func() (struct{}, bool)
	stop    func()
	yield   func(struct{}) bool
	// isReady is nil unless the activity waits for something. It takes no step before the step wakesAt.
	isReady func() bool
	wakesAt int
	ended   bool
	// metLoss is true if Redis lost keys while the activity was under way.
	metLoss bool
}

// mustBeTimely reports whether the activity may not become overdue. A call that loses its charge in Redis and then
// outstays its time has met two failures at once.
func (a *activity) mustBeTimely() bool { return a.metLoss && strings.HasPrefix(a.name, "call#") }

// killed unwinds the activities of a replica that is killed.
type killed struct{}

func (w *world) spawn(r *replica, name string, work func()) *activity {
	w.spawned++
	a := &activity{name: fmt.Sprint(name, "#", w.spawned), replica: r}
	a.resume, a.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (killed{}) {
				panic(fmt.Sprintf("seed %d: %v\n%s", w.seed, cause, debug.Stack()))
			}
		}()
		a.yield = yield
		work()
	})
	w.activities = append(w.activities, a)
	return a
}

// step lets other activities go first. Now and then the caller is paused for long.
func (w *world) step() {
	if w.failing != nothingFails && w.chance(w.pausePercent) {
		w.current.wakesAt = w.steps + 5 + w.random.IntN(120)
	}
	w.await(nil)
}

// idle passes up to so many steps.
func (w *world) idle(steps int) {
	w.current.wakesAt = w.steps + w.random.IntN(steps)
	w.await(nil)
}

func (w *world) await(isReady func() bool) {
	a := w.current
	a.isReady = isReady
	if !a.yield(struct{}{}) {
		panic(killed{})
	}
}

// within runs work on a replica, and reports whether the replica lived to its end.
func (w *world) within(r *replica, name string, work func()) (finished bool) {
	a := w.spawn(r, name, func() {
		work()
		finished = true
	})
	w.await(func() bool { return a.ended })
	return finished
}

// runUntilIdle takes steps, each of an activity chosen at random, until none is left.
func (w *world) runUntilIdle() {
	const mostSteps = 100_000
	for len(w.activities) > 0 {
		w.steps++
		if w.steps > mostSteps {
			lastLines := w.log[max(0, len(w.log)-80):]
			panic(fmt.Sprintf("seed %d does not end:\n%s", w.seed, strings.Join(lastLines, "\n")))
		}
		if w.chance(3) && !slices.ContainsFunc(w.activities, (*activity).mustBeTimely) {
			w.realTime = w.realTime.Add(2 * simDeadline) // all that is under way is now overdue
			w.history.excuseOpenCalls()
		}
		w.policyTime = w.policyTime.Add(time.Duration(w.random.IntN(2)) * time.Millisecond)
		w.current = w.choose()
		if w.current != nil {
			_, goesOn := w.current.resume()
			w.current.ended = !goesOn
		}
		w.activities = slices.DeleteFunc(w.activities, func(a *activity) bool { return a.ended })
	}
}

func (w *world) choose() *activity {
	var ready []*activity
	for _, a := range w.activities {
		if a.wakesAt <= w.steps && (a.isReady == nil || a.isReady()) {
			ready = append(ready, a)
		}
	}
	if len(ready) == 0 {
		return nil
	}
	return pick(w.random, ready...)
}

// stopActivities ends all that a replica is doing, wherever it stands.
func (w *world) stopActivities(r *replica) {
	for _, a := range w.activities {
		if a.replica == r && !a.ended {
			a.ended = true
			a.stop()
		}
	}
}
