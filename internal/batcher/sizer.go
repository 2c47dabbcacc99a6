package batcher

import (
	"sync/atomic"
	"time"
)

const (
	// A transaction's capacity lies between these weights.
	leastCapacity, MostCapacity = 32, 1000
	// longestPatience bounds the time that a transaction is sized for, so that it stays within a statement's timeout.
	longestPatience = 2 * time.Second
)

// sizer learns from each commit how much the next transaction may take.
type sizer struct {
	// capacity is the weight after which a transaction takes no more jobs.
	capacity atomic.Int64
	// pace is the nanoseconds that a transaction takes for each unit of weight that would fit in it.
	pace atomic.Int64
}

// trial is a transaction that has just committed.
type trial struct {
	started time.Time
	weight  int64
	// patience is that of its most patient caller.
	patience time.Duration
	// beside is how many of the workers were running when it began, itself included. They shared the database.
	beside, workers int64
}

// learn sizes the next transaction to take a fifth of its callers' patience, even when every worker is busy.
func (s *sizer) learn(t trial) {
	took := int64(time.Since(t.started)) + 1
	aim := int64(min(t.patience, longestPatience) / 5)
	fits := t.weight * aim / took * t.beside / t.workers
	fits = min(max(fits, leastCapacity), MostCapacity)
	s.pace.Store(took / fits)
	// A small transaction says little of a large one, so the capacity grows only to twice what was tried.
	s.capacity.Store(min(fits, max(s.capacity.Load(), 2*t.weight)))
}
