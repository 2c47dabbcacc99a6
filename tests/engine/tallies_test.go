package engine

import (
	"math/big"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/policy"
)

// charge is usage that was added to a counter.
type charge struct {
	at, amount int64
	// end is when the charge stops counting: in a bucket, when the level that it left has drained.
	end   int64
	value string
}

// window is the list of charges behind fixed, calendar, sliding and concurrency.
type window struct {
	*rule
	charges []*charge
}

func (w *window) live(now int64) []*charge {
	return slices.DeleteFunc(slices.Clone(w.charges), func(c *charge) bool { return c.end <= now || c.amount == 0 })
}

func (w *window) holding(value string, now int64) *charge {
	for _, c := range w.live(now) {
		if w.distinct && c.value == value {
			return c
		}
	}
	return nil
}

func (w *window) used(now int64) (used int64) {
	for _, c := range w.live(now) {
		if !w.distinct || w.holding(c.value, now) == c {
			used += c.amount
		}
	}
	return used
}

func (w *window) wait(t terms, now, _ int64) (retry, hold int64) {
	if w.holding(t.value, now) != nil {
		return 0, 0
	}
	return until(now, func(at int64) bool { return w.used(at)+t.amount <= t.limit }), 0
}

func (w *window) charge(t terms, now int64) *charge {
	c := &charge{at: now, amount: t.amount, value: t.value, end: now + w.per}
	live := w.live(now)
	switch same := w.holding(t.value, now); {
	case same != nil:
		c.end = same.end
	case len(live) > 0 && (w.algorithm == policy.Fixed || w.algorithm == policy.Calendar):
		c.end = live[0].end
	case w.per == policy.Forever:
		c.end = never
	case w.algorithm == policy.Calendar:
		c.end = now + until(now, func(at int64) bool { return at > now+2*week || w.period(at) != w.period(now) })
	case w.slices > 0:
		slice := w.per / w.slices
		c.end = (now/slice+1)*slice + w.per
	}
	w.charges = append(w.charges, c)
	return c
}

// period names the calendar window that holds an instant.
func (w *window) period(at int64) [3]int64 {
	date := func(at int64) [3]int64 {
		t := time.UnixMilli(at).In(w.zone)
		if year, number := t.ISOWeek(); w.per == week {
			return [3]int64{int64(year), int64(number)}
		}
		return [3]int64{int64(t.Year()), int64(t.YearDay())}
	}
	name := date(at)
	if w.per < day {
		sinceDayStart := first(2*day, func(back int64) bool { return date(at-back-1) != name })
		name[2] = sinceDayStart / w.per
	}
	return name
}

func (w *window) amend(_ terms, c *charge, amount, now int64) {
	if now < c.end {
		c.amount = amount
	}
}

func (w *window) standing(t terms, now int64) (remaining, resetAt int64) {
	for _, c := range w.live(now) {
		resetAt = max(resetAt, c.end)
	}
	return max(0, t.limit-w.used(now)), resetAt
}

// bucket is a token bucket, seen as the tokens that are missing, or a leaky bucket's queue.
type bucket struct {
	*rule
	// The bucket held units at its last change, and is empty at emptyAt even if the limit is lowered.
	units              *big.Rat
	changedAt, emptyAt int64
	charges            []*charge
}

// flow returns what drains between two instants, at the limit in force.
func (b *bucket) flow(t terms, from, to int64) *big.Rat {
	return mul(whole(max(0, to-from)), big.NewRat(t.limit, b.per))
}

func (b *bucket) level(t terms, now int64) *big.Rat {
	if now >= b.emptyAt {
		return whole(0)
	}
	return most(whole(0), sub(b.units, b.flow(t, b.changedAt, now)))
}

func (b *bucket) change(by *big.Rat, t terms, now int64) {
	b.units, b.changedAt = most(whole(0), add(b.level(t, now), by)), now
	b.emptyAt = now + ceil(mul(b.units, big.NewRat(b.per, t.limit)))
}

// within returns how long it is until the level is at most room.
func (b *bucket) within(room int64, t terms, now int64) int64 {
	return until(now, func(at int64) bool { return b.level(t, at).Cmp(whole(room)) <= 0 })
}

func (b *bucket) wait(t terms, now, patience int64) (retry, hold int64) {
	if b.algorithm == policy.LeakyBucket {
		hold = b.within(0, t, now)
		return max(b.within(b.queue, t, now), hold-patience), hold
	}
	if hold = b.within(t.burst-t.amount, t, now); hold == never {
		return never, 0
	}
	return max(0, hold-patience), hold
}

func (b *bucket) charge(t terms, now int64) *charge {
	c := &charge{}
	b.amend(t, c, t.amount, now)
	return c
}

func (b *bucket) amend(t terms, c *charge, amount, now int64) {
	more := amount - c.amount
	c.amount = amount
	switch {
	case t.limit <= 0 || more == 0:
	case more > 0:
		b.change(whole(more), t, now)
		c.end, b.charges = b.emptyAt, append(b.charges, c)
	case !slices.Contains(b.charges, c) || now >= c.end || b.level(t, now).Sign() == 0:
	case b.algorithm == policy.TokenBucket || c.end == b.emptyAt: // only the last turn is given back
		b.change(most(whole(more), sub(whole(0), b.flow(t, now, c.end))), t, now)
		c.end = min(c.end, b.emptyAt)
	}
}

func (b *bucket) standing(t terms, now int64) (remaining, resetAt int64) {
	if t.limit <= 0 {
		return 0, -1
	}
	resetAt = now + b.within(0, t, now)
	if b.algorithm == policy.LeakyBucket {
		return max(0, b.queue+1-ceil(b.level(t, now))), resetAt
	}
	return max(0, t.burst-ceil(b.level(t, now))), resetAt
}

// warming is a token bucket with a warm-up. Its stored permits grow while it is idle, up to what
// the warm-up would yield at the full rate. A permit costs one interval while at most half are
// stored, and from there rises evenly to three intervals when all are.
type warming struct {
	*rule
	charges []*charge
}

// play returns when the next caller may go.
func (w *warming) play(t terms) *big.Rat {
	interval := big.NewRat(w.per, t.limit)
	full := quo(whole(w.warmup), interval)
	half := quo(full, whole(2))
	// extra is what it costs, in intervals, to take the permits above half, beyond one each.
	extra := func(stored *big.Rat) *big.Rat {
		above := most(whole(0), sub(stored, half))
		return quo(mul(above, above), half)
	}
	stored, free := full, whole(0)
	for _, c := range w.charges {
		if idle := sub(whole(c.at), free); idle.Sign() > 0 {
			stored, free = least(full, add(stored, quo(idle, interval))), whole(c.at)
		}
		left := most(whole(0), sub(stored, whole(c.amount)))
		free = add(free, mul(interval, add(whole(c.amount), sub(extra(stored), extra(left)))))
		stored = left
	}
	return free
}

func (w *warming) wait(t terms, now, patience int64) (retry, hold int64) {
	hold = max(0, ceil(sub(w.play(t), big.NewRat(1, 1024)))-now) // less than a microsecond is no wait
	return max(0, hold-patience), hold
}

func (w *warming) charge(t terms, now int64) *charge {
	c := &charge{at: now, amount: t.amount}
	w.charges = append(w.charges, c)
	return c
}

func (w *warming) amend(terms, *charge, int64, int64) {
	panic("timelines with a warm-up neither settle nor refund")
}

func (w *warming) standing(t terms, now int64) (remaining, resetAt int64) {
	retry, _ := w.wait(t, now, 0)
	return 1 - min(1, retry), -1
}

func whole(n int64) *big.Rat     { return big.NewRat(n, 1) }
func add(a, b *big.Rat) *big.Rat { return new(big.Rat).Add(a, b) }
func sub(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }
func mul(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }
func quo(a, b *big.Rat) *big.Rat { return new(big.Rat).Quo(a, b) }

func most(values ...*big.Rat) *big.Rat  { return slices.MaxFunc(values, (*big.Rat).Cmp) }
func least(values ...*big.Rat) *big.Rat { return slices.MinFunc(values, (*big.Rat).Cmp) }

func ceil(r *big.Rat) int64 {
	return -new(big.Int).Div(new(big.Int).Neg(r.Num()), r.Denom()).Int64()
}
