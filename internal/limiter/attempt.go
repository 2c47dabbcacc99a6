package limiter

import (
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// attempt is one request on its way to an answer.
type attempt struct {
	event  *request.Event
	answer *Answer
	// id tells this call's charges from all others. It is 0 until one is needed.
	id int64
	// turn orders the requests of a batch.
	turn int

	// call holds the request's counters, in the order of their policies, and the outcomes that stand.
	call counter.Call
	// bans holds, at the index of each item whose key is banned, the end of the ban. It may be nil.
	bans []int64
	// named is true if any policy names the action, and durable if any item is.
	named, durable, mayStrike bool

	progress
	tries int

	// room saves the usual request, of one policy, from allocating.
	room struct {
		items    [1]counter.Item
		limits   [1]wire.Limit
		numbers  [3]int64
		parts    [1]string
		refusing [1]int
	}
}

// progress is how far one round through the stores has come.
type progress struct {
	// charged is the runner that holds the call's charges, if any does.
	charged counter.Runner
	// flooded is true if the request was refused from memory.
	flooded bool
	// alone is true if Redis gave no answer.
	alone bool
	// entry is the call's copy in the ledger.
	entry *ledger.Entry
	// adopted is true if Redis holds this request's charges from another call with its id.
	adopted bool
	// repairs takes back what the stores hold too much of. undone is the index of each item in it.
	repairs *counter.Call
	undone  []int
	// again asks for another round once the repairs are made.
	again    bool
	degraded bool
	// denied is the item whose on_error refused the request.
	denied *counter.Item
}

// unknown is the Ends of an outcome that no store could give.
const unknown = -1

func (a *attempt) restart() *attempt {
	a.progress, a.tries = progress{}, a.tries+1
	for i := range a.call.Items {
		a.call.Items[i].Outcome = counter.Outcome{}
	}
	return a
}

// live reports whether the request has not failed.
func (a *attempt) live() bool { return a.answer.Err == nil }

// allowed reports whether the counters and on_error let the request through. A ban may still not.
func (a *attempt) allowed() bool { return a.call.Allowed() && a.denied == nil }

func (a *attempt) banOn(item int) int64 {
	if item < len(a.bans) {
		return a.bans[item]
	}
	return 0
}

func (a *attempt) ban(item int, until int64) {
	for len(a.bans) <= item {
		a.bans = append(a.bans, 0)
	}
	a.bans[item] = until
}

// nextShard moves each sharded item that refused to another shard, and reports whether there was
// one and nothing else refused.
func (a *attempt) nextShard() (moved bool) {
	if !a.live() || a.alone || a.call.Conflict || a.tries == maxTries {
		return false
	}
	for i := range a.call.Items {
		if it := &a.call.Items[i]; it.Outcome.Retry != 0 && !it.Shadow() && (it.Shard == 0 || it.Shards() == 1) {
			return false
		}
	}
	for i := range a.call.Items {
		if it := &a.call.Items[i]; it.Outcome.Retry != 0 && !it.Shadow() {
			// The first shard is the largest, so it alone can say that a cost never fits.
			if it.Shard, moved = it.Shard%it.Shards()+1, true; it.Outcome.Retry == counter.Never && a.tries == 0 {
				it.Shard = 1
			}
		}
	}
	return moved
}

func (a *attempt) overlaps(counters map[counterID]bool) bool {
	for i := range a.call.Items {
		if it := &a.call.Items[i]; counters[counterID{it.Policy.Series, it.Key}] {
			return true
		}
	}
	return false
}

// addTo adds the counters of the chosen policies.
func (a *attempt) addTo(counters map[counterID]bool, chosen func(*policy.Policy) bool) map[counterID]bool {
	if counters == nil {
		counters = map[counterID]bool{}
	}
	for i := range a.call.Items {
		if it := &a.call.Items[i]; chosen(it.Policy) {
			counters[counterID{it.Policy.Series, it.Key}] = true
		}
	}
	return counters
}
