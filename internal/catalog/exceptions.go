package catalog

import (
	"sync"
	"sync/atomic"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// sweepEvery is also how long an ended entry is kept, for calls that were stamped a little earlier.
const sweepEvery int64 = 10 * 60 * 1000

type counterID struct {
	policy string
	key    policy.Key
}

type entry struct {
	policy.Exceptions
	// ladderRevision orders the two ways by which a ladder ban arrives: StartBan and Refresh.
	ladderRevision int64
}

// exceptions holds the overrides and bans. A decision waits for the writing of at most one entry.
type exceptions struct {
	// writing admits one writer, who may read byKey freely and holds mu to change it.
	writing   sync.Mutex
	mu        sync.RWMutex
	byKey     map[counterID]entry
	size      atomic.Int64
	nextSweep atomic.Int64
}

// Exceptions returns the override and bans of one key of a policy. They must not be changed.
func (c *Catalog) Exceptions(policyName string, key policy.Key) policy.Exceptions {
	x := &c.exceptions
	if x.size.Load() == 0 {
		return policy.Exceptions{}
	}
	x.mu.RLock()
	found := x.byKey[counterID{policyName, key}]
	x.mu.RUnlock()
	return found.Exceptions
}

// Grant gives a catalog that has no store these overrides and bans.
func (c *Catalog) Grant(rows []store.Exception) { c.exceptions.learn(store.Changes{Exceptions: rows}) }

func (x *exceptions) learn(changes store.Changes) {
	x.writing.Lock()
	defer x.writing.Unlock()
	if !changes.Whole {
		for i := range changes.Exceptions {
			x.put(&changes.Exceptions[i])
		}
		return
	}
	fresh := exceptions{byKey: make(map[counterID]entry, len(changes.Exceptions))}
	for i := range changes.Exceptions {
		fresh.put(&changes.Exceptions[i])
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.byKey = fresh.byKey
	x.size.Store(fresh.size.Load())
}

// put is for the holder of writing.
func (x *exceptions) put(row *store.Exception) {
	id := counterID{row.Policy, row.Key}
	e := x.byKey[id]
	switch row.Kind {
	case store.Override:
		e.Override = unless(row.Removed, &policy.Override{Span: row.Span, Limit: row.Limit, Burst: row.Burst})
	case store.ManualBan:
		e.ManualBan = unless(row.Removed, row.Ban())
	case store.LadderBan:
		if row.Revision >= e.ladderRevision {
			e.LadderBan, e.ladderRevision = unless(row.Removed, row.Ban()), row.Revision
		}
	}
	x.set(id, e)
}

// set is for the holder of writing.
func (x *exceptions) set(id counterID, e entry) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if e.Exceptions == (policy.Exceptions{}) {
		delete(x.byKey, id)
	} else {
		x.byKey[id] = e
	}
	x.size.Store(int64(len(x.byKey)))
}

// sweep forgets what can no longer matter, unless it did so lately.
func (x *exceptions) sweep(now int64) {
	if now < x.nextSweep.Load() {
		return
	}
	x.nextSweep.Store(now + sweepEvery)
	x.writing.Lock()
	defer x.writing.Unlock()
	past := now - sweepEvery
	for id, was := range x.byKey {
		e := was
		e.Override = unless(e.Override != nil && e.Override.Until < past, e.Override)
		e.ManualBan = unless(e.ManualBan != nil && e.ManualBan.Until < past, e.ManualBan)
		e.LadderBan = unless(e.LadderBan != nil && e.LadderBan.Until+policy.LadderMemory < past, e.LadderBan)
		if e != was {
			x.set(id, e)
		}
	}
}

func unless[T any](gone bool, value *T) *T {
	if gone {
		return nil
	}
	return value
}
