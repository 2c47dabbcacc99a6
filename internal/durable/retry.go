package durable

import (
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/limiter"
)

// toTryAgain returns, with their results cleared, the plans whose attempts ask for it, and those that Redis alone
// refused on a counter from which a charge has since been undone.
func toTryAgain(plans []*limiter.Plan, attempts []*attempt) (next []*limiter.Plan) {
	attemptOf, undone := map[*limiter.Plan]*attempt{}, map[string]bool{}
	for _, a := range attempts {
		attemptOf[a.Plan] = a
		for i := 0; a.repair != nil && a.repair.undoes && i < len(a.Call.Items); i++ {
			undone[a.Call.Items[i].Name()] = true
		}
	}
	for _, p := range plans {
		again := wasRefusedOn(p, undone)
		if a := attemptOf[p]; a != nil && a.verdict != redisStands {
			again = a.again
		}
		if again {
			forgetOutcomes(&p.Call)
			p.Call.Guard, p.Call.Listing, p.Result = nil, nil, limiter.Result{}
			next = append(next, p)
		}
	}
	return next
}

// wasRefusedOn reports whether Redis refused a plan on one of the counters with these names.
func wasRefusedOn(p *limiter.Plan, names map[string]bool) bool {
	if p.Err != nil || p.Degraded {
		return false
	}
	return slices.ContainsFunc(p.Call.Items, func(it counter.Item) bool {
		return it.Outcome.Retry != 0 && !it.Shadow() && names[it.Name()]
	})
}
