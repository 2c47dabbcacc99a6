package record

import (
	"cmp"
	"hash/maphash"
	"math/rand/v2"
	"slices"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

const (
	maxTallies = 50_000
	// Past the allowance, a new key is taken up with odds of one in sampleOdds, and from then on is
	// counted exactly. A heavy hitter thus loses about that many of its counts.
	sampleOdds = 64
	// Of those keys, a batch stores the heavyRows that count most.
	heavyRows = 200
	// One that is not seen for patience batches is forgotten.
	patience = 5
)

// tallies counts by key, in bounded memory, by sample and hold.
type tallies struct {
	seed       maphash.Seed
	byHash     map[uint64]*tally
	allowances [store.TallyKinds]allowance
}

type tally struct {
	store.Tally
	// sure is true if the allowance has paid for its row.
	sure bool
	idle int
}

// tallyKind returns what a policy's part in a decision counts towards, if anything.
func tallyKind(e *request.Event, d *wire.Decision, limit *wire.Limit, refuses bool) (kind store.TallyKind, notable bool) {
	switch {
	case request.Adjusts(e.Op):
		return store.Refunds, e.Op == wire.OpRefund
	case refuses && limit.Shadow:
		return store.ShadowRefusals, true
	case refuses:
		return store.Refusals, true
	}
	return store.FullCaps, d.Allowed && !limit.Shadow && limit.Remaining != nil && *limit.Remaining == 0
}

// add counts one for a key. It reports whether the key was known, and whether the count is sure to be stored.
func (t *tallies) add(kind store.TallyKind, at int64, limit *wire.Limit) (known, sure bool) {
	start := store.Floor(at, kind.Grain())
	hash := mix(uint64(start)+uint64(kind), maphash.String(t.seed, limit.Policy))
	for _, part := range limit.Key {
		hash = mix(hash, maphash.String(t.seed, part))
	}
	entry := t.byHash[hash]
	if known = entry != nil; !known {
		if len(t.byHash) >= maxTallies {
			return false, false
		}
		if sure = t.allowances[kind].take(at, detailPace); !sure && rand.Uint32()%sampleOdds != 0 { //nolint:gosec // it only samples
			return false, false
		}
		entry = &tally{Tally: store.Tally{Kind: kind, At: start, Policy: limit.Policy, Key: policy.KeyOf(limit.Key...)}, sure: sure}
		t.byHash[hash] = entry
	} else if entry.Count == 0 {
		entry.sure = t.allowances[kind].take(at, detailPace)
	}
	entry.Count, entry.Last, entry.idle = entry.Count+1, max(entry.Last, at), 0
	return known, entry.sure
}

// take returns the counts to store now. A key that counted more than once stays held, as it may be heavy.
func (t *tallies) take() (rows []store.Tally) {
	var heavy []*tally
	for hash, entry := range t.byHash {
		switch entry.idle++; {
		case entry.sure:
			if rows = append(rows, entry.Tally); entry.Count == 1 {
				delete(t.byHash, hash)
			}
			entry.Count, entry.sure = 0, false
		case entry.idle > patience:
			delete(t.byHash, hash)
		case entry.Count > 1:
			heavy = append(heavy, entry)
		}
	}
	slices.SortFunc(heavy, func(a, b *tally) int { return cmp.Compare(b.Count, a.Count) })
	for _, entry := range heavy[:min(len(heavy), heavyRows)] {
		rows, entry.Count = append(rows, entry.Tally), 0
	}
	return rows
}

// mix combines two hashes, in order.
func mix(a, b uint64) uint64 {
	h := (a*0x9E3779B97F4A7C15 + b) * 0xBF58476D1CE4E5B9
	return h ^ h>>31
}
