package limiter

import (
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
)

// strikeWatch says which requests of a batch can be decided together although one of them may start a ban. A request
// must wait for the next run only if it could be charged after an earlier one was a strike on the same key. Any other
// can be told of the ban afterwards. Its zero value knows of no request.
type strikeWatch struct {
	// risks holds, for each counter, the last request of this run that may be a strike on it.
	risks map[counterID]risk
	// spare holds what earlier runs left on each counter, less what this run has asked for.
	spare map[counterID]spare
}

type risk struct {
	item        *counter.Item
	at, maxWait int64
}

// spare is what remains under one limit and burst.
type spare struct {
	limit            policy.Amount
	burst, remaining int64
}

// admit reports whether a planned request can join the run, and then takes note of it.
func (w *strikeWatch) admit(a *attempt) bool {
	if len(w.risks) > 0 && w.isAtRisk(a) {
		return false
	}
	for i := 0; a.MayStrike && i < len(a.Call.Items); i++ {
		it := &a.Call.Items[i]
		if it.Policy.Ladder == nil || w.takeSpare(it) {
			continue
		}
		if w.risks == nil {
			w.risks = map[counterID]risk{}
		}
		w.risks[counterOf(it)] = risk{item: it, at: a.Call.Now, maxWait: a.Call.MaxWait}
	}
	return true
}

func (w *strikeWatch) isAtRisk(a *attempt) bool {
	for i := range a.Call.Items {
		it := &a.Call.Items[i]
		earlier, found := w.risks[counterOf(it)]
		if !found {
			continue
		}
		mayBeCharged := it.Verb == counter.Take && !a.Call.Dry && !earlier.refusesToo(it, a.Call.MaxWait)
		// A ban would also spare the request its strikes on other counters.
		if earlier.at != a.Call.Now || mayBeCharged || a.MayStrike && a.ladders() > 1 {
			return true
		}
	}
	return false
}

// ladders returns how many of the request's counters have a ladder.
func (a *attempt) ladders() (count int) {
	for i := range a.Call.Items {
		if a.Call.Items[i].Policy.Ladder != nil {
			count++
		}
	}
	return count
}

// refusesToo reports whether an item is sure to be refused if the earlier one was: it asks the same, or more.
func (r risk) refusesToo(it *counter.Item, maxWait int64) bool {
	earlier := *r.item
	asksNoLess := leastAmount(it) >= leastAmount(&earlier)
	earlier.Amount, earlier.Partial, earlier.Tracked = it.Amount, it.Partial, it.Tracked
	return asksNoLess && earlier == *it && r.maxWait == maxWait
}

func leastAmount(it *counter.Item) int64 {
	if it.Partial {
		return min(it.Amount, 1)
	}
	return it.Amount
}

// takeSpare reports whether the item is known to leave something on its counter, so that it is no strike.
func (w *strikeWatch) takeSpare(it *counter.Item) bool {
	if it.Limit == policy.Unlimited {
		return true
	}
	left, known := w.spare[counterOf(it)]
	if !known {
		return false
	}
	left.remaining -= it.Amount
	w.spare[counterOf(it)] = left
	return left.limit == it.Limit && left.burst == it.Burst && left.remaining > 0
}

// learn ends a run that has been decided.
func (w *strikeWatch) learn(run []*attempt) {
	clear(w.risks)
	for _, a := range run {
		for i := 0; a.MayStrike && i < len(a.Call.Items); i++ {
			w.learnItem(a, &a.Call.Items[i])
		}
	}
}

func (w *strikeWatch) learnItem(a *attempt, it *counter.Item) {
	p := it.Policy
	// These two refuse by the wait, whatever remains.
	if p.Ladder == nil || p.Algorithm == policy.LeakyBucket || p.Warmup > 0 {
		return
	}
	if !a.live() || a.Call.Conflict || it.Outcome.Ends == counter.Unknown {
		return
	}
	if w.spare == nil {
		w.spare = map[counterID]spare{}
	}
	w.spare[counterOf(it)] = spare{limit: it.Limit, burst: it.Burst, remaining: it.Remaining()}
}
