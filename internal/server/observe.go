package server

import (
	"context"
	"errors"

	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/record"
	"github.com/freqcap/freqcap/internal/request"
)

// observe hears of every answer of the limiter. The limiter reuses what the arguments point to, so the
// sampler and the recorder are shown an immutable record instead.
func (s *Server) observe(e *request.Event, a *limiter.Answer) {
	s.metrics.Observe(e, a)
	if a.Err != nil {
		s.recorder.See(record.New(e, record.Answer{}))
		return
	}
	r := record.New(e, record.Answer{Decision: &a.Decision, Refusing: a.Refusing, Banned: a.Banned})
	if !request.Adjusts(e.Op) {
		s.sampler.See(r)
	}
	if !a.Repeat {
		s.recorder.See(r)
	}
}

// Flush stores now what is otherwise recorded within a second. Whoever feeds in traffic faster than
// its own clock runs should call it every few thousand decisions, so that no detail is folded.
func (s *Server) Flush(ctx context.Context) error {
	return errors.Join(s.recorder.Flush(ctx), s.sampler.Flush(ctx))
}
