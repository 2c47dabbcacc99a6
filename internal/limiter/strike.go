package limiter

import (
	"context"
	"strconv"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

// strikes holds the call that counts each strike of a run, by the item that earned it.
type strikes map[*counter.Item]*counter.Call

// strike counts the requests' strikes, and starts the bans that they earn. Strikes are a sliding
// window in Redis; a ban is committed before the answer that reports it.
func (l *Limiter) strike(ctx context.Context, deadline time.Time, run []*attempt) {
	earned, calls := l.findStrikes(run)
	if len(calls) == 0 {
		return
	}
	l.config.Counts.Strike(ctx, deadline, calls)

	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	var clearings []*counter.Call
	started := map[counterID]int64{}
	for _, a := range run {
		for i := range a.Call.Items {
			it := &a.Call.Items[i]
			if until, isBanned := started[counterOf(it)]; isBanned {
				a.learnOfBan(i, until)
			} else if call := earned[it]; call != nil && l.startBan(ctx, a, i, call) {
				started[counterOf(it)] = a.banOn(i)
				clearings = append(clearings, clearing(call))
			}
		}
	}
	if len(clearings) > 0 {
		l.config.Counts.Strike(ctx, deadline, clearings)
	}
}

func (l *Limiter) findStrikes(run []*attempt) (earned strikes, calls []*counter.Call) {
	for _, a := range run {
		if !a.MayStrike || !a.live() || a.Call.Conflict || a.Doubtful {
			continue
		}
		for i := range a.Call.Items {
			it := &a.Call.Items[i]
			if !isStrike(it) || a.banOn(i) != 0 {
				continue
			}
			if earned == nil {
				earned = strikes{}
			}
			earned[it] = l.strikeCall(it, a.Call.Now)
			calls = append(calls, earned[it])
		}
	}
	return earned, calls
}

// isStrike reports whether the item refused a consume, or left a record nothing remaining.
func isStrike(it *counter.Item) bool {
	if it.Policy.Ladder == nil || it.Outcome.Ends == counter.Unknown {
		return false
	}
	return it.Outcome.Retry != 0 || it.Verb == counter.Force && it.Limit != policy.Unlimited && it.Remaining() == 0
}

// strikeCall returns the charge of one strike. Its counter is named after the key's last ban, so that
// the strikes of a replica that has not yet heard of a ban do not count towards the next.
func (l *Limiter) strikeCall(it *counter.Item, now int64) *counter.Call {
	key := it.Key
	last := l.config.Catalog.Exceptions(it.Policy.Name, key).LadderBan
	if last != nil && now < last.Until+policy.LadderMemory {
		key += policy.KeyOf(strconv.FormatInt(last.From, 36))
	}
	strike := counter.Item{
		Policy: it.Policy.Strikes(), Key: key, Verb: counter.Force, Limit: policy.Unlimited, Amount: 1,
	}
	return &counter.Call{Now: now, Items: []counter.Item{strike}}
}

// clearing returns the call that forgets the strikes which a call counted.
func clearing(strike *counter.Call) *counter.Call {
	it := &strike.Items[0]
	return &counter.Call{Now: strike.Now, Items: []counter.Item{{Policy: it.Policy, Key: it.Key, Verb: counter.Put}}}
}

// startBan bans item i's key if the strike was the last that its policy allows, and reports whether it did. If the ban
// cannot be stored, the strikes stand, and the next one tries again.
func (l *Limiter) startBan(ctx context.Context, a *attempt, i int, strike *counter.Call) bool {
	it := &a.Call.Items[i]
	if strike.Err != nil || strike.Items[0].Outcome.Used < it.Policy.Ladder.After {
		return false
	}
	ban, err := l.config.Catalog.StartBan(ctx, it.Policy, it.Key, strike.Now)
	if err != nil {
		a.Degraded = a.Degraded || !it.Shadow()
		return false
	}
	a.ban(i, ban.Until)
	return true
}

// learnOfBan tells a request of a ban that an earlier one of its run started. A consume that was charged all the same,
// because another caller freed the counter meanwhile, keeps its answer.
func (a *attempt) learnOfBan(i int, until int64) {
	it := &a.Call.Items[i]
	if a.Event.Op == wire.OpPeek || it.Verb != counter.Take || it.Outcome.Retry != 0 || !a.Allowed() {
		a.ban(i, until)
	}
}
