package policy

import (
	"cmp"
	"math/big"
)

// The limits on what the algorithms hold.
const (
	maxDistinct = 1000
	maxSlices   = 1000
	maxShards   = 256
)

// fits reports whether a field is given and suits the algorithm, and notes a mistake if it does not suit.
func (c *compiler) fits(field string, given bool, algorithms ...Algorithm) bool {
	if given && !c.is(algorithms...) {
		c.wrong(field, "is only for algorithm %s, not %s; remove it or change the algorithm", series(algorithms, "or"), c.Algorithm)
		return false
	}
	return given
}

// options checks the fields that only some algorithms have.
func (c *compiler) options() {
	s := &c.Spec
	c.fits("timezone", s.Timezone != "", Calendar)
	c.fits("timezone_from", s.TimezoneFrom != "", Calendar)
	c.fits("distinct", s.Distinct != "", Fixed, Calendar, Sliding)
	if c.fits("warmup", s.Warmup != "", TokenBucket) {
		c.Warmup = c.span("warmup", &s.Warmup, false)
	}
	if c.fits("queue", s.Queue != 0, LeakyBucket) && (s.Queue < 0 || s.Queue > MaxAmount) {
		c.wrong("queue", "must be from 0 to 1,000,000,000,000")
	}
	switch {
	case !c.fits("slices", s.Slices != 0, Sliding):
	case s.Slices < 2 || s.Slices > maxSlices:
		c.wrong("slices", "must be from 2 to 1,000")
	case c.Per%s.Slices != 0:
		fewer := s.Slices
		for c.Per%fewer != 0 {
			fewer--
		}
		c.wrong("slices", "%d does not cut %s into whole milliseconds; the next below that does is %d", s.Slices, s.Per, fewer)
	}
}

func (c *compiler) shards() {
	s := &c.Spec
	switch c.Shards = cmp.Or(s.Shards, 1); {
	case !c.fits("shards", c.Shards != 1, Fixed, Calendar, Sliding, TokenBucket):
	case c.Shards < 1 || c.Shards > maxShards:
		c.wrong("shards", "must be from 1 to %d", maxShards)
	case c.Durable:
		c.wrong("shards", "is only for a policy that is not durable; set durable: false, or remove it")
	case s.Warmup != "" || s.Distinct != "" || s.Ban != nil:
		c.wrong("shards", "cannot be used with warmup, distinct or ban, which need the whole counter in one place")
	}
}

func (c *compiler) limits() {
	s := &c.Spec
	c.limit("", s.Limit, s.Burst, 0)
	if s.Tiers = bounded(c, "tiers", s.Tiers, maxTiers); len(s.Tiers) == 0 {
		s.Tiers = nil
	}
	for i := range s.Tiers {
		tier, prefix := &s.Tiers[i], indexed("tiers", i)+"."
		c.tiers = append(c.tiers, c.required(prefix+"when", &tier.When, yieldsBool))
		c.limit(prefix, tier.Limit, tier.Burst, s.Burst)
	}
}

// CheckOverride returns an Invalid fault if a tier of the policy could not have this limit and burst.
// A burst of 0 leaves it to the policy.
func (p *Policy) CheckOverride(limit Amount, burst int64) error {
	c, largest := compiler{Policy: p}, p.Spec.Burst
	for _, tier := range p.Spec.Tiers {
		largest = max(largest, tier.Burst)
	}
	c.limit("", limit, burst, largest)
	return c.found.blame(p.Name).err()
}

// limit checks a limit with its own burst or, if that is 0, the one it inherits. It changes no field.
func (c *compiler) limit(prefix string, limit Amount, burst, inherited int64) {
	switch {
	case limit < Unlimited || limit > MaxAmount:
		c.wrong(prefix+"limit", "must be from 0 to 1,000,000,000,000, or unlimited")
	case c.Spec.Distinct != "" && limit > maxDistinct:
		c.wrong(prefix+"limit", "must be at most 1,000, or unlimited, in a policy that counts distinct values")
	}
	switch {
	case !c.fits(prefix+"burst", burst != 0, TokenBucket):
	case burst < 0 || burst > MaxAmount:
		c.wrong(prefix+"burst", "must be from 1 to 1,000,000,000,000")
	case c.Spec.Warmup != "":
		c.wrong(prefix+"burst", "cannot be used with warmup, which sets how much the bucket holds")
	}
	field, held := "burst", cmp.Or(burst, inherited)
	if c.Algorithm == LeakyBucket {
		field, held = "queue", c.Spec.Queue
	}
	if !c.Bucket() || limit < 1 || product(held, c.Per).Cmp(product(int64(limit), maxDuration)) <= 0 {
		return
	}
	blamed := prefix + "limit"
	if burst != 0 || prefix == "" && c.Algorithm == LeakyBucket {
		blamed = prefix + field
	}
	c.wrong(blamed, "a %s of %d at %d per %s takes over 100 years to drain; lower the %[1]s or raise the limit", field, held, limit, c.Spec.Per)
}

func product(a, b int64) *big.Int { return new(big.Int).Mul(big.NewInt(a), big.NewInt(b)) }
