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

// render turns the outcomes into the request's answer.
func (a *attempt) render() {
	if !a.live() {
		return
	}
	if a.call.Conflict {
		a.answer.Err = a.repeat()
	} else {
		a.describe()
	}
	d := &a.answer.Decision
	if d.Degraded = a.degraded; a.denied != nil && !a.call.Conflict && d.Reason != wire.ReasonBanned {
		p := a.denied.Policy
		*d = wire.Decision{Reason: wire.ReasonUnavailable, Policy: p.Name, Limits: d.Limits, Degraded: true}
	}
}

// describe makes a decision of the call's items, which stand together by policy.
func (a *attempt) describe() {
	d, items := &a.answer.Decision, a.call.Items
	*d = wire.Decision{Allowed: true, Reason: wire.ReasonOK, Limits: a.room.limits[:0]}
	if !a.named {
		d.Reason = wire.ReasonNoPolicy
	}
	a.answer.Refusing, a.answer.Banned = a.room.refusing[:0], nil
	longest := int64(0)
	for next := 0; next < len(items); {
		first, tightest, retry, banned := next, next, int64(0), false
		for ; next < len(items) && items[next].Policy == items[first].Policy; next++ {
			it, wait := &items[next], a.waitFor(next)
			if wait > retry || wait == retry && it.Limit >= 0 && (items[tightest].Limit < 0 || it.Remaining() < items[tightest].Remaining()) {
				tightest, retry = next, wait
			}
			banned = banned || a.banOn(next) != 0 && it.Verb == counter.Take
			if !it.Shadow() {
				d.WaitMS = max(d.WaitMS, it.Outcome.Wait)
			}
		}
		it := &items[tightest]
		if a.addLimit(it, retry > 0, banned); retry > longest && !it.Shadow() {
			longest = retry
			refuse(d, it.Policy, retry, banned)
		}
	}
	if !d.Allowed {
		d.WaitMS = 0
	} else if e := a.event; e.Partial && (e.Op == "" || e.Op == wire.OpConsume || e.Op == wire.OpPeek) {
		d.Granted = a.call.Granted(request.CostOf(&e.Request))
	}
}

// waitFor returns how long item i stands in the request's way: 0 if it does not.
func (a *attempt) waitFor(i int) int64 {
	it, until := &a.call.Items[i], a.banOn(i)
	switch {
	case it.Verb != counter.Take:
		return 0
	case it.Outcome.Retry == counter.Never || until >= policy.Forever:
		return endless
	case until != 0:
		return max(it.Outcome.Retry, until-a.call.Now, 1)
	}
	return it.Outcome.Retry
}

func refuse(d *wire.Decision, p *policy.Policy, retry int64, banned bool) {
	d.Allowed, d.Reason, d.Policy, d.Message, d.RetryAfterMS = false, wire.ReasonLimit, p.Name, p.Spec.Message, retry
	if retry == endless {
		d.Reason, d.RetryAfterMS = wire.ReasonNever, 0
	}
	if banned {
		d.Reason = wire.ReasonBanned
	}
}

func (a *attempt) addLimit(it *counter.Item, refuses, banned bool) {
	d, p, o := &a.answer.Decision, it.Policy, &it.Outcome
	if refuses {
		a.answer.Refusing = append(a.answer.Refusing, len(d.Limits))
	}
	if banned {
		a.answer.Banned = append(a.answer.Banned, len(d.Limits))
	}
	limit := wire.Limit{Policy: p.Name, Version: p.Version, Used: o.Used, Shadow: it.Shadow()}
	numbers := &a.room.numbers
	if only, rest, _ := strings.Cut(string(it.Key), "\x00"); len(d.Limits) == 0 && it.Key != "" && rest == "" {
		limit.Key = append(a.room.parts[:0], only)
	} else {
		limit.Key, numbers = it.Key.Parts(), new([3]int64)
	}
	if p.Per < policy.Forever {
		limit.PerMS = p.Per
	}
	if it.Shard > 0 {
		limit.Used *= it.Shards()
	}
	if limit.Shadow {
		limit.WouldRefuse = new(refuses)
	}
	if ends := o.Ends; ends != unknown && ends < policy.Forever {
		if o.Used == 0 { // an empty calendar window has its end all the same
			ends = max(ends, it.WindowEnd)
		}
		limit.ResetAt = wire.UnixMilli(ends)
	}
	if it.Limit != policy.Unlimited {
		numbers[0], numbers[1] = int64(it.Limit), it.Remaining()
		if limit.Limit = &numbers[0]; o.Ends != unknown {
			limit.Remaining = &numbers[1]
		}
	}
	if banned && limit.Remaining != nil {
		*limit.Remaining = 0
	}
	if limit.Remaining != nil && !limit.Shadow && (d.Remaining == nil || *limit.Remaining < *d.Remaining) {
		numbers[2] = *limit.Remaining
		d.Remaining = &numbers[2]
	}
	d.Limits = append(d.Limits, limit)
}
