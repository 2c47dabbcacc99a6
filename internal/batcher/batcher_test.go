package batcher

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
)

// recorder notes the items of each transaction. The tests run on a driven clock, so its sleep takes no real time.
type recorder struct {
	mu           sync.Mutex
	transactions [][]int
	takes        time.Duration
	failure      error
}

func (r *recorder) run(_ context.Context, items []int) error {
	time.Sleep(r.takes)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.transactions = append(r.transactions, items)
	return r.failure
}

func (r *recorder) start(t *testing.T) *Batcher[int] {
	b := New(Config[int]{Workers: 1, Weigh: func(int) int { return 1 }, Run: r.run})
	t.Cleanup(b.Close)
	return b
}

func do(b *Batcher[int], patience time.Duration, items ...int) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return b.Do(ctx, items)
}

// doInTurn queues a job for each patience, in order, and returns their errors. The item of a job is its place.
func doInTurn(b *Batcher[int], patiences ...time.Duration) []error {
	var callers sync.WaitGroup
	errs := make([]error, len(patiences))
	for i, patience := range patiences {
		callers.Go(func() { errs[i] = do(b, patience, i) })
		synctest.Wait()
	}
	callers.Wait()
	return errs
}

func TestJobsThatWaitTogetherShareATransactionUnlessTheyAreTooLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &recorder{takes: 100 * time.Millisecond}
		errs := doInTurn(r.start(t), time.Second, time.Second, 50*time.Millisecond, 150*time.Millisecond, time.Second)
		if want := []error{nil, nil, ErrLate, ErrOverloaded, nil}; !slices.Equal(errs, want) {
			t.Errorf("got %v, want %v", errs, want)
		}
		if want := [][]int{{0}, {1, 4}}; !slices.EqualFunc(r.transactions, want, slices.Equal) {
			t.Errorf("got the transactions %v, want %v", r.transactions, want)
		}
	})
}

func TestAnOutageFailsJobsAtOnceUntilTheDatabaseIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &recorder{failure: fault.Unavailable.Errorf("no connection")}
		b := r.start(t)
		for range 3 {
			_ = do(b, time.Second, 0)
		}
		if err := do(b, time.Second, 0); !errors.Is(err, ErrNotRun) || !b.Down() || len(r.transactions) != 3 {
			t.Fatalf("got %v after %d transactions, want the fourth job not to be run", err, len(r.transactions))
		}
		r.failure = nil
		time.Sleep(time.Second)
		if err := do(b, time.Second, 0); err != nil || b.Down() {
			t.Errorf("got %v, want the job to be run", err)
		}
	})
}

func TestABusyDatabaseDoesNotPassForOneThatIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := (&recorder{takes: 100 * time.Millisecond}).start(t)
		const short = 150 * time.Millisecond
		errs := doInTurn(b, time.Second, short, short, short, short)
		if !errors.Is(errs[4], ErrOverloaded) || b.Down() {
			t.Errorf("got %v, and down is %t; want overload alone", errs, b.Down())
		}
	})
}
