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

// exceptions holds the overrides and bans. A decision waits for the writing of at most one entry.
type exceptions struct {
	// writing admits one writer, who may read byKey freely and holds mu to change it.
	writing   sync.Mutex
	mu        sync.RWMutex
	byKey     map[counterID]policy.Exceptions
	size      atomic.Int64
	nextSweep atomic.Int64
	// unpublished belongs to the holder of writing. Anybody may read hasUnpublished, which is false if it is empty.
	unpublished    unpublishedBans
	hasUnpublished atomic.Bool
}

func (x *exceptions) init() {
	x.byKey = map[counterID]policy.Exceptions{}
	x.unpublished.started = map[store.PolicyKey]store.Exception{}
	x.unpublished.keys = map[store.PolicyKey]bool{}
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
	return found
}

// Grant gives a catalog that has no store these overrides and bans.
func (c *Catalog) Grant(rows []store.Exception) { c.exceptions.learn(store.Changes{Exceptions: rows}) }

// learn puts loaded rows in force, apart from the ladder bans that StartBan has overtaken.
func (x *exceptions) learn(changes store.Changes) {
	x.writing.Lock()
	defer x.writing.Unlock()
	x.endLoad(changes.Exceptions)
	if changes.Whole {
		x.replaceAll(changes.Exceptions)
		return
	}
	for i := range changes.Exceptions {
		row := &changes.Exceptions[i]
		if !x.unpublished.isOvertaken(row) {
			x.put(row)
		}
	}
}

// replaceAll forgets all but these rows and the bans that have just started. Only the holder of writing may call it.
func (x *exceptions) replaceAll(rows []store.Exception) {
	fresh := exceptions{byKey: make(map[counterID]policy.Exceptions, len(rows))}
	for i := range rows {
		fresh.put(&rows[i])
	}
	for _, ban := range x.unpublished.started {
		fresh.put(&ban)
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
		e.LadderBan = unless(row.Removed, row.Ban())
	}
	x.set(id, e)
}

// set is for the holder of writing.
func (x *exceptions) set(id counterID, e policy.Exceptions) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if e == (policy.Exceptions{}) {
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
