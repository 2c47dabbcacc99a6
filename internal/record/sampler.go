package record

import (
	"cmp"
	"context"
	"hash/crc32"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

const (
	sampleEvery = 500 * time.Millisecond
	// Each form is sampled once in a round of roundLength milliseconds, and at most maxForms are.
	roundLength = store.Minute
	maxForms    = 2000
	// sampleSlots is how many requests of one form are kept, from successive rounds.
	sampleSlots = 4
)

// Sampler keeps a few recent requests of each form, so that a policy can be tried on them before it is enforced.
// A request's form is its action, the names of its attributes, and whether it has a subject.
// A Sampler is safe for concurrent use.
type Sampler struct {
	store   *store.Store
	round   atomic.Pointer[round]
	pending stack[store.Sample]
}

// round holds the forms that were sampled in one stretch of the records' time.
type round struct {
	number int64
	forms  *hashSet
}

// NewSampler returns a sampler that stores nothing until it is run or flushed.
func NewSampler(s *store.Store) *Sampler {
	sampler := &Sampler{store: s}
	sampler.round.Store(&round{forms: newHashSet(maxForms)})
	return sampler
}

// See samples a request if it is the first of its form in this round. It takes no lock.
func (s *Sampler) See(r *Record) {
	current := s.roundAt(r.at)
	_, first := current.forms.add(formHash(r))
	if !first {
		return
	}
	sample := store.Sample{Form: storedForm(r)*sampleSlots + current.number%sampleSlots}
	sample.At = r.at
	sample.Request = wire.Request{Action: r.action, Subject: r.subject, Cost: r.costOrNil(), Attrs: maps.Clone(r.attrs)}
	s.pending.push(sample)
}

// roundAt returns the round for a record of this time. A new round begins only once the samples of the last
// have been flushed, which bounds those that wait.
func (s *Sampler) roundAt(at int64) *round {
	current := s.round.Load()
	number := at / roundLength
	if number <= current.number || !s.pending.empty() {
		return current
	}
	s.round.CompareAndSwap(current, &round{number: number, forms: newHashSet(maxForms)})
	return s.round.Load()
}

// formHash tells forms apart within this process. It allocates nothing.
func formHash(r *Record) uint64 {
	sum := uint64(oneIf(r.subject != ""))
	if len(r.attrs) > 0 { // Ranging takes time even over an empty map.
		for name := range r.attrs {
			sum += hashText(name)
		}
	}
	return mix(hashText(r.action), sum)
}

// storedForm tells the forms of one action apart in the database. It is the same on every replica and version.
func storedForm(r *Record) int64 {
	sum := oneIf(r.subject != "")
	for name := range r.attrs {
		sum += int64(crc32.ChecksumIEEE([]byte(name))) << 1
	}
	return sum
}

// Run stores the samples until ctx ends.
func (s *Sampler) Run(ctx context.Context, log *slog.Logger) {
	every(ctx, sampleEvery, func(ctx context.Context) {
		if err := s.Flush(ctx); err != nil {
			log.Debug("samples of recent requests were not stored", "error", err)
		}
	})
}

// Flush stores the samples that were taken since it was last called. If it fails, they are dropped.
func (s *Sampler) Flush(ctx context.Context) error {
	samples := s.pending.takeAll()
	if len(samples) == 0 {
		return nil
	}
	now := samples[0].At
	slices.SortFunc(samples, compareSamples)
	// Two forms may share a stored form, and one statement cannot write the same row twice.
	samples = slices.CompactFunc(samples, func(a, b store.Sample) bool { return compareSamples(a, b) == 0 })
	return s.store.SaveSamples(ctx, samples, now)
}

func compareSamples(a, b store.Sample) int {
	return cmp.Or(cmp.Compare(a.Action, b.Action), cmp.Compare(a.Form, b.Form))
}
