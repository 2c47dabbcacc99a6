package record

import (
	"cmp"
	"context"
	"hash/crc32"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	sampleEvery = 500 * time.Millisecond
	// Each form is sampled once in sampleRound, and at most maxForms are.
	sampleRound = time.Minute
	maxForms    = 2000
	// sampleSlots is how many requests of one form are kept, from successive rounds.
	sampleSlots = 4
)

// Sampler keeps a few recent requests of each action and form, so that a policy can be tried on
// them before it is enforced. It is safe for concurrent use.
type Sampler struct {
	store *store.Store

	mu      sync.Mutex
	round   int64
	seen    map[form]bool
	pending []store.Sample
}

// form is an action with a hash of which attributes a request has, and whether it has a subject.
type form struct {
	action string
	hash   int64
}

// NewSampler returns a sampler that stores nothing until it is run.
func NewSampler(s *store.Store) *Sampler { return &Sampler{store: s, seen: map[form]bool{}} }

// See takes note of a request.
func (s *Sampler) See(e *request.Event) {
	f := form{action: e.Action, hash: int64(min(len(e.Subject), 1))}
	for name := range e.Attrs {
		f.hash += int64(crc32.ChecksumIEEE([]byte(name))) << 1
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if round := e.At / sampleRound.Milliseconds(); round > s.round && len(s.pending) == 0 {
		s.round = round
		clear(s.seen)
	}
	if !s.seen[f] && len(s.seen) < maxForms {
		s.seen[f] = true
		sample := store.Sample{Event: *e, Form: f.hash*sampleSlots + s.round%sampleSlots}
		sample.Attrs = maps.Clone(e.Attrs)
		s.pending = append(s.pending, sample)
	}
}

// Run stores the samples until ctx ends.
func (s *Sampler) Run(ctx context.Context, log *slog.Logger) {
	every(ctx, sampleEvery, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, recordTimeout)
		defer cancel()
		if err := s.Flush(ctx); err != nil {
			log.Debug("samples of recent requests were not stored", "error", err)
		}
	})
}

// Flush stores the samples that were taken since it was last called.
func (s *Sampler) Flush(ctx context.Context) error {
	s.mu.Lock()
	samples := s.pending
	s.pending = nil
	s.mu.Unlock()
	if len(samples) == 0 {
		return nil
	}
	now := samples[len(samples)-1].At
	slices.SortFunc(samples, func(a, b store.Sample) int {
		return cmp.Or(cmp.Compare(a.Action, b.Action), cmp.Compare(a.Form, b.Form))
	})
	return s.store.SaveSamples(ctx, samples, now)
}
