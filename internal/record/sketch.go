package record

import (
	"math/bits"
	"sync/atomic"
)

const (
	// A value or subject is wide once its partners have set wideBits bits of its sketch.
	wideBits = 8
	// One in wearOdds of a rival's partners takes a bit from the sketch that is in its way.
	wearOdds = 16
)

// sketch has a bit set for each partner of the value or subject that owns it.
type sketch struct{ owner, partners uint32 }

// with returns the sketch after an owner was seen with a partner. A rival must wear the sketch down to one bit
// before it takes it over.
func (s sketch) with(owner uint32, partner uint64) sketch {
	bit := uint32(1) << (partner % 32)
	switch {
	case s.owner == owner:
		s.partners |= bit
	case bits.OnesCount32(s.partners) <= 1:
		s = sketch{owner: owner, partners: bit}
	case (partner>>8)%wearOdds == 0:
		s.partners &= s.partners - 1
	}
	return s
}

// sketches finds the values that many subjects send, and the subjects that send many values, in fixed memory.
// Each element holds a sketch, with the owner in its upper half. It is safe for concurrent use.
type sketches [1 << 17]atomic.Uint64

// widen gives an owner a partner, and reports whether the owner is wide. Of two calls that change one sketch
// at the same moment, one may have no effect, which only delays the finding.
func (ss *sketches) widen(owner, partner uint64) bool {
	slot := &ss[owner%uint64(len(ss))]
	tag := uint32(owner >> 32)
	packed := slot.Load()
	before := sketch{owner: uint32(packed >> 32), partners: uint32(packed)}
	after := before.with(tag, partner)
	if after != before {
		slot.Store(uint64(after.owner)<<32 | uint64(after.partners))
	}
	return after.owner == tag && bits.OnesCount32(after.partners) >= wideBits
}
