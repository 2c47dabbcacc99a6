package limiter

import (
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// attempt is one request on its way to an answer.
type attempt struct {
	Plan
	answer *Answer
	// turn orders the requests of a batch.
	turn int

	// inline saves the usual request, of one policy, from allocating.
	inline struct {
		plans    [1]*Plan
		items    [1]counter.Item
		limits   [1]wire.Limit
		numbers  [3]int64
		parts    [1]string
		refusing [1]int
	}
}

// counterID names a counter, whatever its shape.
type counterID struct {
	series int64
	key    policy.Key
}

func counterOf(it *counter.Item) counterID { return counterID{it.Policy.Series, it.Key} }

// live reports whether the request has not failed.
func (a *attempt) live() bool { return a.Err == nil }

func (a *attempt) adjusts() bool { return request.Adjusts(a.Event.Op) }

// banOn returns the end of the ban on an item's key, or 0.
func (a *attempt) banOn(item int) int64 {
	if item < len(a.Bans) {
		return a.Bans[item]
	}
	return 0
}

func (a *attempt) ban(item int, until int64) {
	for len(a.Bans) <= item {
		a.Bans = append(a.Bans, 0)
	}
	a.Bans[item] = until
}

func refuses(it *counter.Item) bool { return it.Outcome.Retry != 0 && !it.Shadow() }

// mayChangeShard reports whether the request was refused, and only by counters that have other shards to try.
func (a *attempt) mayChangeShard() (refused bool) {
	for i := range a.Call.Items {
		it := &a.Call.Items[i]
		if !refuses(it) {
			continue
		}
		if it.Shard == 0 || it.Shards() == 1 {
			return false
		}
		refused = true
	}
	return refused && a.live() && !a.Degraded && !a.Call.Conflict
}

// changeShard moves each item that refused to another shard, and forgets what the stores said.
func (a *attempt) changeShard(isFirstChange bool) {
	a.Result = Result{}
	for i := range a.Call.Items {
		it := &a.Call.Items[i]
		switch {
		case !refuses(it):
		case it.Outcome.Retry == counter.Never && isFirstChange:
			it.Shard = 1 // it is the largest, so it alone can say that a cost never fits
		default:
			it.Shard = it.Shard%it.Shards() + 1
		}
		it.Outcome = counter.Outcome{}
	}
}
