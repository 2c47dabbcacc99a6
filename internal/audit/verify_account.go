package audit

import (
	"cmp"
	"math"
	"slices"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// slack bounds how far the order in which charges were committed strays from that of their times.
const slack = store.Minute

// account checks one counter under one shape. It works out, without the counting algorithms, a
// usage that the counter had at least: that of the consumes alone, each for no more than it took
// and no more than still stands of it. Of any consumes that counted together, the last to commit saw
// all the others, so their sum is within that one's cap. What it reports is therefore always a fault.
type account struct {
	policy *policy.Policy
	// all is every charge of the counter, in time order.
	all          []store.Posting
	withDegraded bool
	// whole is the instant from which retention has dropped nothing that still counted.
	whole int64
}

// admission is a consume, with the amount and the end that it had at least.
type admission struct {
	*store.Posting
	amount, ends int64
	// horizon is the latest time that the counter may have seen before this consume.
	horizon int64
}

type breach struct {
	*store.Posting
	usage, allowed int64
}

func (a *account) admits(c *store.Posting) bool {
	return c.Consume && c.Shape == a.policy.Shape && (!c.Degraded || a.withDegraded)
}

// breach returns the first consume that was admitted past the cap, or nil.
func (a *account) breach() *breach {
	p, list := a.policy, a.admissions()
	var usage func(int) int64
	switch {
	case p.Warmup > 0: // it paces, and has no cap
		return nil
	case p.Bucket():
		usage = a.bucket(list)
	case p.Algorithm == policy.Fixed || p.Algorithm == policy.Calendar:
		usage = a.windows(list)
	default:
		usage = sliding(list)
	}
	for i, c := range list {
		used, allowed := usage(i), a.allowed(c.Posting)
		if p.Spec.Distinct == "" && !p.Bucket() && c.Used > allowed { // by the ledger's own word
			return &breach{c.Posting, max(used, c.Used), allowed}
		}
		for j := i; used > allowed && j >= 0 && list[j].At >= c.At-slack; j-- {
			allowed = max(allowed, a.allowed(list[j].Posting))
		}
		// A value's first charge may be gone, and make a free repeat look like a new value.
		if used > allowed && c.amount > 0 && (p.Spec.Distinct == "" || c.At > a.whole || p.Per >= policy.Forever) {
			return &breach{c.Posting, used, allowed}
		}
	}
	return nil
}

// allowed returns the usage that a consume may leave. A bucket goes past its size by making the caller wait.
func (a *account) allowed(c *store.Posting) int64 {
	switch {
	case c.Cap == policy.Unlimited:
		return math.MaxInt64
	case a.policy.Algorithm == policy.TokenBucket:
		return max(cmp.Or(c.Burst, int64(c.Cap)), c.Used)
	case a.policy.Algorithm == policy.LeakyBucket:
		return max(a.policy.Spec.Queue+1, c.Used)
	}
	return int64(c.Cap)
}

func (a *account) admissions() (list []admission) {
	// counted holds, for a distinct policy, the instant until which a value is free. One that
	// anything but a whole consume has touched is always taken to be.
	counted := map[int64]int64{}
	for i := range a.all {
		if c := &a.all[i]; c.Member != 0 && (!a.admits(c) || c.Net != c.Amount) {
			counted[c.Member] = math.MaxInt64
		}
	}
	for i, ahead := 0, 0; i < len(a.all); i++ {
		c := &a.all[i]
		for ahead+1 < len(a.all) && a.all[ahead+1].At <= c.At+slack {
			ahead++
		}
		if !a.admits(c) {
			continue
		}
		x := admission{Posting: c, amount: min(c.Amount, c.Net), ends: c.At + a.policy.Per, horizon: a.all[ahead].At}
		if c.Member != 0 {
			if x.ends = min(x.ends, c.Ends); c.At < counted[c.Member] {
				continue
			}
			counted[c.Member] = c.Ends
		}
		list = append(list, x)
	}
	for i := len(list) - 2; i >= 0; i-- {
		list[i].ends = min(list[i].ends, list[i+1].ends)
	}
	return list
}

// sliding, windows and bucket each return a function that must be given every index in turn.
func sliding(list []admission) func(int) int64 {
	oldest, sum := 0, int64(0)
	return func(i int) int64 {
		for sum += list[i].amount; oldest <= i && list[oldest].ends <= list[i].horizon; oldest++ {
			sum -= list[oldest].amount
		}
		return sum
	}
}

// windows adds up the consumes of one window, and those of any other that should have been open still.
// Where there may have been a recount, it leaves out the others, and whatever that could have moved.
func (a *account) windows(list []admission) func(int) int64 {
	p := a.policy
	var foreign []int64
	for _, c := range a.all {
		if c.Degraded && !a.withDegraded || c.Shape != p.Shape || c.Ends == 0 && c.Amount > 0 {
			foreign = append(foreign, c.At)
		}
	}
	recounted := len(foreign) > 0 || a.withDegraded
	movable := func(c *admission) bool {
		if p.Algorithm == policy.Calendar && p.Spec.TimezoneFrom == "" {
			return p.WindowEnd(c.At) != c.Ends
		}
		next, _ := slices.BinarySearch(foreign, c.At-p.Per-store.Hour)
		return p.Per < policy.Forever && (c.At < c.Ends-p.Per || next < len(foreign) && foreign[next] <= c.At)
	}
	byEnd := map[int64]int64{}
	return func(i int) (sum int64) {
		c := &list[i]
		if !recounted || !movable(c) {
			byEnd[c.Ends] += c.amount
		}
		for end, amount := range byEnd {
			if end == c.Ends || end > c.horizon && !recounted {
				sum += amount
			} else if end <= c.At {
				delete(byEnd, end)
			}
		}
		return sum
	}
}

// bucket drains at the highest rate that the counter has ever had.
func (a *account) bucket(list []admission) func(int) int64 {
	rate := 0.0
	for _, c := range a.all {
		if rate = max(rate, float64(c.Cap)/float64(a.policy.Per)); c.Cap == policy.Unlimited {
			return func(int) int64 { return 0 }
		}
	}
	level := 0.0
	return func(i int) int64 {
		c := &list[i]
		level = max(0, level-rate*float64(c.At-list[max(0, i-1)].At)) + float64(c.amount)
		const rounding = 1 - 1e-9
		return int64(math.Ceil((level - rate*float64(c.horizon-c.At+1)) * rounding))
	}
}
