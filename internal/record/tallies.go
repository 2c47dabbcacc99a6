package record

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

const (
	// maxTallies bounds the keys in memory. Each of the tallyShards has an equal share of it.
	maxTallies  = 50_000
	tallyShards = 32
	// Past the allowance, a new key is taken up with odds of one in sampleOdds, and from then on is
	// counted exactly. A heavy hitter thus loses about that many of its counts.
	sampleOdds = 64
	// Of the keys that the allowance has not paid for, a batch stores the heavyRows that count most.
	heavyRows = 200
	// A key that is not seen for maxIdle batches is forgotten.
	maxIdle = 5
)

// tallies counts by key, in bounded memory, by sample and hold. It is safe for concurrent use, but only one
// goroutine at a time may call take.
type tallies struct {
	allowances [store.TallyKinds]allowance
	shards     [tallyShards]tallyShard
}

// tallyShard holds the tallies whose hashes fall to it. Its lock guards the map and the tallies in it.
type tallyShard struct {
	mu     sync.Mutex
	byHash map[uint64]*tally

	_ [cacheLine]byte
}

// tally is the count of one key since its last row was taken.
type tally struct {
	store.Tally
	// paid is true if the allowance has paid for its next row.
	paid bool
	// idle is how many batches were taken since the key was last seen.
	idle int
}

// heavyTally is a tally that competes for one of the heavyRows, with its count when it was found.
type heavyTally struct {
	shard *tallyShard
	tally *tally
	count int64
}

func newTallies() *tallies {
	t := new(tallies)
	for i := range t.shards {
		t.shards[i].byHash = map[uint64]*tally{}
	}
	return t
}

// add counts a decision for each of its keys. It returns the decision's class, and whether all of the counts
// are sure to be stored.
func (t *tallies) add(r *Record) (c class, whole bool) {
	c, whole = notRefused, true
	marks := r.marks.all()
	for i := range marks {
		m := &marks[i]
		kind, notable := tallyKind(r, m)
		if !notable {
			continue
		}
		known, paid := t.addKey(kind, r, m)
		whole = whole && paid
		switch {
		case m.refuses && known:
			c = max(c, furtherRefusal)
		case m.refuses:
			c = firstRefusal
		}
	}
	return c, whole
}

// tallyKind returns what a policy's part in a decision counts towards, if anything.
func tallyKind(r *Record, m *mark) (kind store.TallyKind, notable bool) {
	switch {
	case r.adjusts():
		return store.Refunds, r.op == wire.OpRefund
	case m.refuses && m.shadow:
		return store.ShadowRefusals, true
	case m.refuses:
		return store.Refusals, true
	}
	return store.FullCaps, r.allowed && !m.shadow && m.full
}

// addKey counts one for a mark's key. It reports whether the key had a tally, and whether the count is paid for.
func (t *tallies) addKey(kind store.TallyKind, r *Record, m *mark) (known, paid bool) {
	start := store.Floor(r.at, kind.Grain())
	hash := mix(uint64(start)+uint64(kind), hashText(m.policy))
	for _, part := range r.key(m) {
		hash = mix(hash, hashText(part))
	}
	shard := &t.shards[hash%tallyShards]
	shard.mu.Lock()
	defer shard.mu.Unlock()

	entry, known := shard.byHash[hash]
	switch {
	case !known && len(shard.byHash) >= maxTallies/tallyShards:
		return false, false
	case !known:
		paid = t.allowances[kind].take(r.at, detailPace)
		if !paid && rand.Uint32()%sampleOdds != 0 { //nolint:gosec // it only samples
			return false, false
		}
		row := store.Tally{Kind: kind, At: start, Policy: m.policy, Key: policy.KeyOf(r.key(m)...)}
		entry = &tally{Tally: row, paid: paid}
		shard.byHash[hash] = entry
	case entry.Count == 0:
		entry.paid = t.allowances[kind].take(r.at, detailPace)
	}
	entry.Count++
	entry.Last = max(entry.Last, r.at)
	entry.idle = 0
	return known, entry.paid
}

// take returns the counts to store now: all that are paid for, and the heaviest of the rest.
func (t *tallies) take() []store.Tally {
	var rows []store.Tally
	var heavy []heavyTally
	for i := range t.shards {
		paid, unpaid := t.shards[i].sweep()
		rows = append(rows, paid...)
		heavy = append(heavy, unpaid...)
	}
	slices.SortFunc(heavy, func(a, b heavyTally) int { return cmp.Compare(b.count, a.count) })
	for _, h := range heavy[:min(len(heavy), heavyRows)] {
		h.shard.mu.Lock()
		rows = append(rows, h.tally.takeRow())
		h.shard.mu.Unlock()
	}
	return rows
}

// sweep takes the rows that are paid for, forgets idle keys, and lists the other keys that counted more than
// once. A key that counted more than once stays held after its row is taken, as it may be heavy.
func (s *tallyShard) sweep() (paid []store.Tally, unpaid []heavyTally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for hash, entry := range s.byHash {
		entry.idle++
		switch {
		case entry.paid:
			if entry.Count == 1 {
				delete(s.byHash, hash)
			}
			paid = append(paid, entry.takeRow())
		case entry.idle > maxIdle:
			delete(s.byHash, hash)
		case entry.Count > 1:
			unpaid = append(unpaid, heavyTally{shard: s, tally: entry, count: entry.Count})
		}
	}
	return paid, unpaid
}

// takeRow returns the row to store, and starts the count again. The caller must hold the shard's lock.
func (t *tally) takeRow() store.Tally {
	row := t.Tally
	t.Count = 0
	t.paid = false
	return row
}
