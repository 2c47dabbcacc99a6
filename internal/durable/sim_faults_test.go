package durable

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/freqcap/freqcap/internal/store"
)

func (w *world) beginPhase(what failing) {
	w.note("--- %s", map[failing]string{ledgerFails: "the ledger may fail", redisFails: "Redis may fail"}[what])
	w.failing = what
	w.history.redisHasFailed = w.history.redisHasFailed || what == redisFails
	isDown := w.chance(35)
	for _, r := range w.replicas {
		r.isCutOff = isDown
	}
	var snapshot bytes.Buffer
	check(w.keyspace.Save(&snapshot, 0))
	w.snapshot = snapshot.Bytes()
}

// injectFaults does some harm at moments of its own choosing. The stores' stand-ins do the rest.
func (w *world) injectFaults() {
	for range w.random.IntN(5) {
		w.idle(40)
		switch dice := w.random.IntN(100); {
		case dice < 25:
			w.kill(w.random.IntN(len(w.replicas)))
		case dice < 60:
			w.toggleReach()
		case dice < 68 && !w.settles:
			w.reshape()
		case w.failing == ledgerFails:
			w.endASession()
		default:
			w.loseKeys()
		}
	}
}

// toggleReach cuts one replica or both off from the store that fails, or lets them reach it again.
func (w *world) toggleReach() {
	chosen := pick(w.random, w.replicas[:], w.replicas[:], w.replicas[:1], w.replicas[1:])
	isCutOff := !chosen[0].isCutOff
	for _, r := range chosen {
		r.isCutOff = isCutOff
		w.note("%s is cut off: %t", r.name, isCutOff)
	}
}

// endASession has the database end a transaction, and free its rows, without its replica knowing yet.
func (w *world) endASession() {
	for _, id := range slices.SortedFunc(maps.Keys(w.locks), inOrder) {
		w.note("a transaction loses its locks")
		w.locks[id].end()
		w.seen.add("lost lock")
		return
	}
}

func inOrder(a, b store.CounterID) int {
	return cmp.Or(cmp.Compare(a.Series, b.Series), cmp.Compare(a.Key, b.Key))
}

// loseKeys flushes Redis, takes it back to a snapshot, or takes a later snapshot.
func (w *world) loseKeys() {
	var state bytes.Buffer
	switch w.random.IntN(3) {
	case 0:
		check(w.keyspace.Save(&state, 0))
		w.snapshot = state.Bytes()
		return
	case 1:
		w.note("Redis goes back to a snapshot")
		state.Write(w.snapshot)
	default:
		w.note("Redis is flushed")
	}
	check(w.keyspace.Load(&state))
	w.epoch++
	for _, a := range w.activities {
		a.metLoss = true
	}
	w.history.disturb()
	w.seen.add("lost keys")
}

// passes returns the pieces of a replica's background work.
func (r *replica) passes() []func(context.Context) error {
	s := r.stores
	unlist := func(ctx context.Context) error {
		s.unlistCommitted(ctx)
		return nil
	}
	refill := func(ctx context.Context) error {
		if r.isRefilling {
			return nil
		}
		r.isRefilling = true
		defer func() { r.isRefilling = false }()
		return s.refill(ctx, simDeadline)
	}
	return []func(context.Context) error{r.catalog.Refresh, unlist, s.Sweep, s.syncStaleRows, refill, s.checkSuspects}
}

// tendOnce runs some of one replica's background work, beside whatever else goes on.
func (w *world) tendOnce() {
	for range 1 + w.random.IntN(3) {
		w.idle(40)
		r := pick(w.random, w.replicas[:]...)
		passes := r.passes()
		pass := pick(w.random, append(passes, passes[1], passes[2], passes[2])...)
		w.within(r, "tending", func() { _ = pass(background) })
	}
}

// makeWhole ends the faults, and lets the background work alone put the stores right.
func (w *world) makeWhole() (violation string) {
	w.note("--- nothing fails")
	w.failing = nothingFails
	w.realTime = w.realTime.Add(2 * simDeadline)
	for _, r := range w.replicas {
		r.isCutOff = false
	}
	leader := pick(w.random, w.replicas[:]...)
	violation = "the stores do not become whole"
	w.spawn(leader, "tending", func() {
		for range 4 {
			if leader.stores.Whole(background) {
				violation = ""
				return
			}
			for _, pass := range leader.passes()[:5] {
				_ = pass(background)
			}
			w.realTime = w.realTime.Add(2 * simDeadline)
		}
	})
	w.runUntilIdle()
	for _, r := range w.replicas {
		check(r.catalog.Refresh(background))
	}
	w.history.calm()
	return violation
}

// tally counts what the runs came to, so that it shows if they no longer reach a case.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what]++
}

func (t *tally) String() string { return fmt.Sprint(t.counts) }

func (t *tally) missing() []string {
	wanted := []string{
		"allowed", "allowed, degraded", "refused", "repeat", "kill", "lost lock", "lost keys", "new shape",
		"late script", "late transaction", "lost acknowledgement", "void",
	}
	return slices.DeleteFunc(wanted, func(what string) bool { return t.counts[what] > 0 })
}
