package durable

import (
	"errors"

	"github.com/freqcap/freqcap/internal/batcher"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/store"
)

var (
	errNoRedis = fault.Unavailable.Errorf(
		"Redis is out of reach, so this may not have been stored; it is safe to repeat",
	)
	// errInDoubt is rare: the ledger did not answer, and somebody else has resolved the call meanwhile.
	errInDoubt = fault.Unavailable.Errorf(
		"the database did not answer in time, and this call may have been charged; with an id it is safe to repeat")
	errUnfinished  = fault.Unavailable.Errorf("this was stored, but may not count yet; it is safe to repeat")
	errInterrupted = fault.Unavailable.Errorf("this call was held up for too long, and was not charged; try again")
	// errOwed is the error of a task that must wait until its rows' owed charges are stored.
	errOwed = fault.Unavailable.Errorf("a counter's earlier charges are still being stored; try again shortly")
)

// isOutage reports whether an error of either store is one that waiting may cure.
func isOutage(err error) bool {
	return fault.KindOf(err) == fault.Unavailable ||
		errors.Is(err, counter.ErrUnavailable) || errors.Is(err, counter.ErrOverloaded)
}

// mayHaveCommitted reports whether the ledger may have committed a task, or may yet, in spite of its error.
func mayHaveCommitted(err error) bool {
	return errors.Is(err, store.ErrUncertain) || errors.Is(err, batcher.ErrLate)
}

// forCaller returns a task's error as the limiter knows it.
func forCaller(err error) error {
	switch {
	case errors.Is(err, batcher.ErrOverloaded):
		return limiter.ErrOverloaded
	case errors.Is(err, ledger.ErrOutdated):
		return limiter.ErrOutdated
	}
	return err
}

// firstError returns the error of the first call that has one.
func firstError(calls []*counter.Call) error {
	for _, c := range calls {
		if c.Err != nil {
			return c.Err
		}
	}
	return nil
}
