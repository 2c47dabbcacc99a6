package limiter

import (
	"math"
	"strings"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// endless stands for a wait that no time ends.
const endless = math.MaxInt64

// render turns what came of the plan into the request's answer.
func (a *attempt) render() {
	switch {
	case !a.live():
		a.answer.Err = a.Err
		return
	case a.Call.Conflict:
		a.answer.Err = a.repeat()
	default:
		a.describe()
	}
	d := &a.answer.Decision
	d.Degraded = a.Degraded
	if a.Denied != nil && !a.Call.Conflict && d.Reason != wire.ReasonBanned {
		*d = wire.Decision{Reason: wire.ReasonUnavailable, Policy: a.Denied.Name, Limits: d.Limits, Degraded: true}
	}
}

// describe makes a decision of the call's items, which stand together by policy.
func (a *attempt) describe() {
	d := &a.answer.Decision
	*d = wire.Decision{Allowed: true, Reason: wire.ReasonOK, Limits: a.inline.limits[:0]}
	if !a.Named {
		d.Reason = wire.ReasonNoPolicy
	}
	a.answer.Refusing, a.answer.Banned = a.inline.refusing[:0], nil
	var longestRetry, longestWait int64
	for next := 0; next < len(a.Call.Items); {
		s := a.standingFrom(next)
		next = s.end
		a.addLimit(s)
		if s.tightest.Shadow() {
			continue
		}
		longestWait = max(longestWait, s.wait)
		if s.retry > longestRetry {
			longestRetry = s.retry
			refuse(d, s.tightest.Policy, s.retry, s.banned)
		}
	}
	if !d.Allowed {
		return
	}
	d.WaitMS = longestWait
	if e := a.Event; e.Partial && (e.Op == "" || e.Op == wire.OpConsume || e.Op == wire.OpPeek) {
		d.Granted = a.Call.Granted(request.CostOf(&e.Request))
	}
}

// standing is what the counters of one policy come to.
type standing struct {
	// tightest is the item that stands in the way for longest or, failing that, has the least remaining.
	tightest    *counter.Item
	retry, wait int64
	banned      bool
	// end is the index of the next policy's first item.
	end int
}

// standingFrom returns the standing of the policy whose items start at an index.
func (a *attempt) standingFrom(first int) standing {
	items := a.Call.Items
	s := standing{tightest: &items[first], end: first}
	for ; s.end < len(items) && items[s.end].Policy == items[first].Policy; s.end++ {
		it, retry := &items[s.end], a.waitFor(s.end)
		if retry > s.retry || retry == s.retry && it != s.tightest && leavesLess(it, s.tightest) {
			s.tightest, s.retry = it, retry
		}
		s.banned = s.banned || a.banOn(s.end) != 0 && it.Verb == counter.Take
		s.wait = max(s.wait, it.Outcome.Wait)
	}
	return s
}

func leavesLess(a, b *counter.Item) bool {
	return a.Limit != policy.Unlimited && (b.Limit == policy.Unlimited || a.Remaining() < b.Remaining())
}

// waitFor returns how long item i stands in the request's way: 0 if it does not.
func (a *attempt) waitFor(i int) int64 {
	it, until := &a.Call.Items[i], a.banOn(i)
	switch {
	case it.Verb != counter.Take:
		return 0
	case it.Outcome.Retry == counter.Never || until >= policy.Forever:
		return endless
	case until != 0:
		return max(it.Outcome.Retry, until-a.Call.Now, 1)
	}
	return it.Outcome.Retry
}

func refuse(d *wire.Decision, p *policy.Policy, retry int64, banned bool) {
	d.Allowed, d.Reason, d.RetryAfterMS = false, wire.ReasonLimit, retry
	d.Policy, d.Message = p.Name, p.Spec.Message
	if retry == endless {
		d.Reason, d.RetryAfterMS = wire.ReasonNever, 0
	}
	if banned {
		d.Reason = wire.ReasonBanned
	}
}

// addLimit adds a policy's standing to the decision.
func (a *attempt) addLimit(s standing) {
	d, it := &a.answer.Decision, s.tightest
	if s.retry > 0 {
		a.answer.Refusing = append(a.answer.Refusing, len(d.Limits))
	}
	if s.banned {
		a.answer.Banned = append(a.answer.Banned, len(d.Limits))
	}
	limit := limitOf(it)
	if limit.Shadow {
		limit.WouldRefuse = new(s.retry > 0)
	}
	// The decision points at three numbers: the limit, what remains of it, and the least that remains of any.
	var numbers *[3]int64
	limit.Key, numbers = a.memoryFor(it.Key)
	if it.Limit != policy.Unlimited {
		numbers[0], limit.Limit = int64(it.Limit), &numbers[0]
	}
	if it.Limit != policy.Unlimited && it.Outcome.Ends != counter.Unknown {
		numbers[1], limit.Remaining = it.Remaining(), &numbers[1]
		if s.banned {
			numbers[1] = 0
		}
		if !limit.Shadow && (d.Remaining == nil || numbers[1] < *d.Remaining) {
			numbers[2], d.Remaining = numbers[1], &numbers[2]
		}
	}
	d.Limits = append(d.Limits, limit)
}

// memoryFor returns the parts of the next limit's key, and room for its numbers. The usual first one takes no new
// memory.
func (a *attempt) memoryFor(key policy.Key) (parts []string, numbers *[3]int64) {
	only, rest, _ := strings.Cut(string(key), "\x00")
	if len(a.answer.Decision.Limits) == 0 && key != "" && rest == "" {
		return append(a.inline.parts[:0], only), &a.inline.numbers
	}
	return key.Parts(), new([3]int64)
}

// limitOf returns those fields of an item's limit that point at nothing.
func limitOf(it *counter.Item) wire.Limit {
	p, ends := it.Policy, it.Outcome.Ends
	limit := wire.Limit{Policy: p.Name, Version: p.Version, Used: it.Outcome.Used, Shadow: it.Shadow()}
	if p.Per < policy.Forever {
		limit.PerMS = p.Per
	}
	if it.Shard > 0 {
		limit.Used *= it.Shards()
	}
	if ends == counter.Unknown || ends >= policy.Forever {
		return limit
	}
	if limit.Used == 0 { // an empty calendar window has its end all the same
		ends = max(ends, it.WindowEnd)
	}
	limit.ResetAt = wire.UnixMilli(ends)
	return limit
}
