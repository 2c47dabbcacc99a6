package record_test

import (
	"fmt"
	"testing"

	"github.com/freqcap/freqcap/internal/record"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

func sample(s *record.Sampler, at int64, r wire.Request) {
	s.See(record.New(&request.Event{At: at, Request: r}, record.Answer{Decision: &wire.Decision{Allowed: true}}))
}

func expectSamples(t *testing.T, sampler *record.Sampler, s *store.Store, want int) {
	t.Helper()
	must(t, sampler.Flush(t.Context()))
	samples, err := s.Samples(t.Context())
	must(t, err)
	if len(samples) != want {
		t.Errorf("got %d samples, want %d", len(samples), want)
	}
}

func TestEachFormIsSampledOnceARoundAndKeptFourTimes(t *testing.T) {
	s := postgres(t)
	sampler := record.NewSampler(s)
	for round := range 6 {
		at := noon + int64(round)*store.Minute
		together(func(caller int) {
			subject := fmt.Sprint("u", caller)
			sample(sampler, at, wire.Request{Action: "a"})
			sample(sampler, at, wire.Request{Action: "a", Subject: subject})
			sample(sampler, at, wire.Request{Action: "a", Subject: subject, Attrs: map[string]any{"ip": subject}})
			sample(sampler, at, wire.Request{Action: "b", Subject: subject})
		})
		expectSamples(t, sampler, s, 4*min(round+1, 4))
	}
}

func TestSamplesThatWaitAreBounded(t *testing.T) {
	s := postgres(t)
	sampler := record.NewSampler(s)
	for i := range 5000 {
		sample(sampler, noon+int64(i)*1000, wire.Request{Action: fmt.Sprint("a", i)})
	}
	expectSamples(t, sampler, s, 2000)
}
