package record

import (
	"sync/atomic"

	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// In any hour, maxActions actions that have a policy are counted by name, and as many that have none.
const maxActions = 500

// actionNames chooses the actions that are counted by name. It is safe for concurrent use, and its zero value
// is ready.
type actionNames struct {
	current atomic.Pointer[hourOfActions]
}

// hourOfActions holds the actions that were admitted in one hour.
type hourOfActions struct {
	start                     int64
	withPolicy, withoutPolicy *hashSet
}

// admit reports whether the record's action is counted by name. The first actions of each hour are.
func (n *actionNames) admit(r *Record) bool {
	hour := n.hourFrom(store.Floor(r.at, store.Hour))
	names := hour.withPolicy
	if r.reason == wire.ReasonNoPolicy {
		names = hour.withoutPolicy
	}
	member, _ := names.add(hashText(r.action))
	return member
}

// hourFrom returns the current hour, after beginning a new one if start is later. Time never moves back.
func (n *actionNames) hourFrom(start int64) *hourOfActions {
	for {
		hour := n.current.Load()
		if hour != nil && hour.start >= start {
			return hour
		}
		next := &hourOfActions{start: start, withPolicy: newHashSet(maxActions), withoutPolicy: newHashSet(maxActions)}
		n.current.CompareAndSwap(hour, next)
	}
}
