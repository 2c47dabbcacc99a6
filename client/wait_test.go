package client_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/freqcaptest"
)

func TestWaitPaces(t *testing.T) {
	for _, algorithm := range []string{"fixed", "sliding", "token_bucket", "leaky_bucket"} {
		s := freqcaptest.New(t, `policies: [{name: like, action: like, limit: 1, per: 30ms, algorithm: `+algorithm+`}]`)
		s.RunClock()
		started := time.Now()
		for range 5 {
			if d, err := s.Client.Wait(t.Context(), like); !d.Allowed {
				t.Fatal(algorithm, err)
			}
		}
		if took := time.Since(started); took < 119*time.Millisecond {
			t.Errorf("%s: five turns took only %v", algorithm, took)
		}
	}
}

func TestWaitingEnds(t *testing.T) {
	s := freqcaptest.New(t, `policies: [{name: like, action: like, limit: 1, per: 50s, algorithm: token_bucket}]`)
	if d, err := s.Client.WaitTimeout(t.Context(), like, 0); !d.Allowed {
		t.Fatal(err)
	}
	if d, err := s.Client.WaitTimeout(t.Context(), like, 49*time.Second); err != nil || d.Allowed || d.RetryAfterMS != 50_000 {
		t.Errorf("a turn just past the timeout: %+v, %v", d, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	if _, err := s.Client.Wait(ctx, like); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past the deadline: %v", err)
	}
	_, err := s.Client.Wait(t.Context(), with(like, "", 2))
	if refused, ok := errors.AsType[*client.RefusedError](err); !ok || refused.Decision.Reason != client.ReasonNever {
		t.Errorf("more than the burst: %v", err)
	}
}
