package limiter

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/wire"
)

const (
	// A counter is flooded once it has refused floodRefusals consumes within floodWindow.
	floodRefusals = 50
	floodWindow   = 1000
	// A refusal is reused for floodLife. From floodRefresh on, one request goes to fetch the next.
	floodLife    = 250
	floodRefresh = 200
	floodSlots   = 4096
)

// floods answers the consumes of a counter that is being hammered with its last refusal, so that they
// do not reach Redis. Counters share a fixed number of slots, and a flooded one keeps its own.
type floods struct {
	seed maphash.Seed
	// until is when the last refusal that is held runs out. Past it, requests skip the slots.
	until atomic.Int64
	slots [floodSlots]floodSlot
}

type floodSlot struct {
	mu sync.Mutex
	id floodID
	// refusals counts those since an instant.
	refusals, since int64
	// changed is when a counter of this slot last lost or gained usage other than by a consume.
	changed int64

	// held is the refused call, or has no items.
	held       counter.Call
	refreshing bool
}

type floodID struct {
	counterID
	shard int64
}

func (f *floods) slotOf(it *counter.Item) (*floodSlot, floodID) {
	id := floodID{counterOf(it), it.Shard}
	return &f.slots[maphash.Comparable(f.seed, id)%floodSlots], id
}

func (a *attempt) mayFlood() bool {
	return a.Event.ID == "" && (a.Event.Op == "" || a.Event.Op == wire.OpConsume)
}

// screen answers what it can from memory, and returns the other attempts.
func (f *floods) screen(round []*attempt) []*attempt {
	if f == nil || round[0].Call.Now >= f.until.Load() {
		return round
	}
	var rest []*attempt
	for i, a := range round {
		if a.Event.Op == wire.OpRecord { // those after it must see its charge
			return append(rest, round[i:]...)
		}
		flooded := false
		for i := 0; i < len(a.Call.Items) && a.mayFlood() && !flooded; i++ {
			flooded = f.refuses(a, i)
		}
		if !flooded {
			rest = append(rest, a)
		}
	}
	return rest
}

// refuses reports whether item i is refused from memory, and then gives the call its outcomes.
// A counter that the held call did not share is left unknown.
func (f *floods) refuses(a *attempt, i int) bool {
	it := &a.Call.Items[i]
	slot, id := f.slotOf(it)
	slot.mu.Lock()
	defer slot.mu.Unlock()
	age := max(0, a.Call.Now-slot.held.Now)
	if slot.id != id || age >= floodLife || it.Shadow() || slot.held.MaxWait != a.Call.MaxWait {
		return false
	}
	if outcome := slot.outcomeOf(it, age); outcome.Ends == counter.Unknown || outcome.Retry == 0 && a.banOn(i) == 0 {
		return false
	}
	if age >= floodRefresh && !slot.refreshing {
		slot.refreshing = true
		return false
	}
	slot.count(a.Call.Now)
	for i := range a.Call.Items {
		a.Call.Items[i].Outcome = slot.outcomeOf(&a.Call.Items[i], age)
	}
	return true
}

// outcomeOf returns what the held call says of an item that asks the very same. A new version of a
// policy, or another limit from an override, is not the same.
func (s *floodSlot) outcomeOf(it *counter.Item, age int64) counter.Outcome {
	for _, held := range s.held.Items {
		outcome := held.Outcome
		if held.Outcome = it.Outcome; held != *it || outcome.Retry > 0 && outcome.Retry <= age {
			continue
		}
		if outcome.Charged = 0; outcome.Retry > 0 {
			outcome.Retry -= age
		}
		return outcome
	}
	return counter.Outcome{Ends: counter.Unknown}
}

// count notes a refusal, and reports whether the counter is flooded. A flood stays one for as long
// as each floodRefusals of it come within floodWindow.
func (s *floodSlot) count(now int64) bool {
	if now-s.since >= floodWindow {
		s.refusals, s.since = 0, now
	}
	if s.refusals++; s.refusals >= 2*floodRefusals {
		s.refusals, s.since = floodRefusals, now
	}
	return s.refusals >= floodRefusals
}

// learn takes note of what the stores answered.
func (f *floods) learn(round []*attempt) {
	if f == nil {
		return
	}
	for _, a := range round {
		if a.Event.Op == wire.OpRecord {
			f.drop(&a.Call, a.Call.Now)
		}
		if !a.mayFlood() || !a.live() || a.Degraded || a.Doubtful {
			continue
		}
		for i := range a.Call.Items {
			if it := &a.Call.Items[i]; a.waitFor(i) != 0 && !it.Shadow() {
				f.hold(&a.Call, it)
			}
		}
	}
}

func (f *floods) hold(call *counter.Call, it *counter.Item) {
	slot, id := f.slotOf(it)
	slot.mu.Lock()
	defer slot.mu.Unlock()
	if slot.id != id {
		if slot.refusals >= floodRefusals && call.Now-slot.since < floodWindow {
			return
		}
		slot.id, slot.refusals, slot.since, slot.held = id, 0, call.Now, counter.Call{}
	}
	if slot.count(call.Now) && call.Now > slot.changed {
		slot.held, slot.refreshing = counter.Call{Now: call.Now, MaxWait: call.MaxWait, Items: slices.Clone(call.Items)}, false
		f.until.Store(call.Now + floodLife)
	}
}

// drop forgets the refusals of a call's counters, and any that are on their way from before now.
func (f *floods) drop(call *counter.Call, now int64) {
	for i := 0; f != nil && i < len(call.Items); i++ {
		slot, _ := f.slotOf(&call.Items[i])
		slot.mu.Lock()
		slot.held, slot.changed = counter.Call{}, max(slot.changed, now)
		slot.mu.Unlock()
	}
}
