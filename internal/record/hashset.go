package record

import (
	"math/bits"
	"sync/atomic"
)

// hashSet is a set of hashes that grows up to a limit and never shrinks. It is safe for concurrent use and takes
// no lock. Adding a hash that it has, or adding to a full set, writes nothing.
type hashSet struct {
	limit int64
	// size counts the members, and those that are about to be.
	size atomic.Int64
	// slots is an open-addressed table in which 0 is a free slot. Its length is a power of two, and it is
	// never more than half full.
	slots []atomic.Uint64
}

func newHashSet(limit int) *hashSet {
	length := 2 << bits.Len(uint(limit))
	return &hashSet{limit: int64(limit), slots: make([]atomic.Uint64, length)}
}

// add puts a hash into the set if there is room. It reports whether the hash is now a member, and whether
// it was this call that made it one.
func (s *hashSet) add(hash uint64) (member, added bool) {
	hash = max(hash, 1)
	mask := uint64(len(s.slots) - 1)
	for i := hash; ; i++ {
		slot := &s.slots[i&mask]
		if slot.Load() == 0 && s.claim(slot, hash) {
			return true, true
		}
		switch slot.Load() {
		case hash:
			return true, false
		case 0:
			return false, false
		}
	}
}

// claim puts a hash into a free slot. It fails if the set is full, or if another goroutine was first.
func (s *hashSet) claim(slot *atomic.Uint64, hash uint64) bool {
	if s.size.Load() >= s.limit {
		return false
	}
	size := s.size.Add(1)
	if size <= s.limit && slot.CompareAndSwap(0, hash) {
		return true
	}
	s.size.Add(-1)
	return false
}
