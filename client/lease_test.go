package client_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/freqcaptest"
)

func TestTenLeasesShareOneCap(t *testing.T) {
	s := freqcaptest.New(t, `policies: [{name: like, action: like, limit: 10007, per: day, algorithm: calendar}]`)
	var spent atomic.Int64
	var group sync.WaitGroup
	for range 10 {
		lease := connect(t, client.Config{URL: s.URL, Key: s.Key, Timeout: time.Minute}).Lease(like, client.LeaseConfig{Block: 50})
		defer lease.Close(t.Context())
		for range 3 {
			group.Go(func() {
				allowed, err := lease.Allow(t.Context())
				for ; allowed; allowed, err = lease.Allow(t.Context()) {
					spent.Add(1)
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
	}
	if group.Wait(); spent.Load() != 10007 {
		t.Errorf("%d permits were spent, of 10007", spent.Load())
	}
}

func spend(t *testing.T, lease *client.Lease, permits int) {
	t.Helper()
	for range permits {
		if allowed, err := lease.Allow(t.Context()); !allowed {
			t.Fatalf("refused: %v", err)
		}
	}
}

func TestALeaseHandsBackWhatItDidNotUse(t *testing.T) {
	s := freqcaptest.New(t, hundred)
	lease := s.Client.Lease(like, client.LeaseConfig{Block: 30, Hold: time.Hour})
	spend(t, lease, 33)
	expectRemaining(t, s, 40)
	if err := lease.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	expectRemaining(t, s, 67)
	if allowed, err := lease.Allow(t.Context()); allowed || !errors.Is(err, client.ErrLeaseClosed) {
		t.Errorf("after Close: %t, %v", allowed, err)
	}

	idle := s.Client.Lease(like, client.LeaseConfig{Block: 30, Hold: 50 * time.Millisecond})
	defer idle.Close(t.Context())
	spend(t, idle, 1)
	for patience := time.Now().Add(10 * time.Second); time.Now().Before(patience); time.Sleep(10 * time.Millisecond) {
		if d, err := s.Client.Peek(t.Context(), like); err != nil || *d.Remaining == 66 {
			break
		}
	}
	expectRemaining(t, s, 66)
}

// The service's clock is years from this one, either way, and 100 ms from the window's end.
func TestPermitsLapseByTheServicesClock(t *testing.T) {
	for _, year := range []int{2001, 2090} {
		s := freqcaptest.NewAt(t, time.Date(year, 1, 1, 0, 0, 59, 9e8, time.UTC),
			`policies: [{name: like, action: like, limit: 100, per: minute, algorithm: calendar}]`)
		lease := s.Client.Lease(like, client.LeaseConfig{Block: 30, Hold: time.Hour})
		spend(t, lease, 1)
		time.Sleep(100 * time.Millisecond)
		s.Advance(100 * time.Millisecond)
		spend(t, lease, 1)
		expectRemaining(t, s, 70)
		if err := lease.Close(t.Context()); err != nil {
			t.Error(err)
		}
	}
}
