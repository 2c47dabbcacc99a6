package record

import (
	"strings"

	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// maxTotals bounds the counts, one for each name and minute, in one set of totals.
const maxTotals = 200_000

// totals holds the counts of each policy and each action, by the minute. Its zero value is empty.
// It is not safe for concurrent use.
type totals struct {
	// minutes is keyed by the start of each, in Unix milliseconds.
	minutes map[int64]minute
	// size is the number of counts in all minutes.
	size int
}

// minute holds the counts of one minute. Maps that are keyed by a plain name are much quicker than one
// keyed by store.TotalID.
type minute struct{ policies, actions countsByName }

type countsByName map[string]*store.Counts

// addFailure counts a request that got an error, for its action.
func (t *totals) addFailure(r *Record, names *actionNames) {
	t.ofAction(t.minuteAt(r.at), r, names).Failed++
}

// addDecision counts a decision for each of its policies, and for its action. It is folded if some of its
// detail was not kept.
func (t *totals) addDecision(r *Record, names *actionNames, folded bool) {
	current := t.minuteAt(r.at)
	wouldRefuse := false
	marks := r.marks.all()
	for i := range marks {
		m := &marks[i]
		counts := t.of(current.policies, m.policy)
		addShared(counts, r, folded)
		counts.Refused += oneIf(m.refuses && !m.shadow)
		counts.Shadow += oneIf(m.refuses && m.shadow)
		wouldRefuse = wouldRefuse || (m.refuses && m.shadow)
	}

	counts := t.ofAction(current, r, names)
	addShared(counts, r, folded)
	counts.Refused += oneIf(!r.allowed)
	counts.Shadow += oneIf(wouldRefuse)
	counts.NoPolicy += oneIf(r.reason == wire.ReasonNoPolicy)
}

// addShared adds those counts of a decision that are the same for its policies and its action.
func addShared(counts *store.Counts, r *Record, folded bool) {
	counts.Decisions++
	counts.Allowed += oneIf(r.allowed)
	counts.Degraded += oneIf(r.degraded)
	counts.Folded += oneIf(folded)
}

// addAll adds the counts of other totals.
func (t *totals) addAll(other totals) {
	for start, from := range other.minutes {
		into := t.minuteAt(start)
		for name, counts := range from.policies {
			t.of(into.policies, name).Add(*counts)
		}
		for name, counts := range from.actions {
			t.of(into.actions, name).Add(*counts)
		}
	}
}

// rows returns the counts as the store takes them. They are shared, and not copied.
func (t *totals) rows() map[store.TotalID]*store.Counts {
	rows := make(map[store.TotalID]*store.Counts, t.size)
	for start, m := range t.minutes {
		for name, counts := range m.policies {
			rows[store.TotalID{Name: name, At: start, Policy: true}] = counts
		}
		for name, counts := range m.actions {
			rows[store.TotalID{Name: name, At: start}] = counts
		}
	}
	return rows
}

// minuteAt returns the minute that holds an instant. Past maxTotals, a new minute has no maps.
func (t *totals) minuteAt(at int64) minute {
	start := store.Floor(at, store.Minute)
	m, found := t.minutes[start]
	if found || t.size >= maxTotals {
		return m
	}
	if t.minutes == nil {
		t.minutes = map[int64]minute{}
	}
	m = minute{policies: countsByName{}, actions: countsByName{}}
	t.minutes[start] = m
	return m
}

// ofAction returns the counts of the record's action, or those of all other actions if it is not admitted.
func (t *totals) ofAction(m minute, r *Record, names *actionNames) *store.Counts {
	counts := m.actions[r.action]
	switch {
	case counts != nil:
		return counts
	case names.admit(r):
		return t.of(m.actions, r.action)
	}
	return t.of(m.actions, store.OtherActions)
}

// of returns the counts to add to. Past maxTotals, new ones are thrown away.
func (t *totals) of(byName countsByName, name string) *store.Counts {
	counts := byName[name]
	if counts != nil {
		return counts
	}
	counts = new(store.Counts)
	if t.size < maxTotals {
		byName[strings.Clone(name)] = counts
		t.size++
	}
	return counts
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
