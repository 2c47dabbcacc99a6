package record_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/freqcap/freqcap/internal/record"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
	"github.com/freqcap/freqcap/wire"
)

const callers = 32

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func postgres(t *testing.T) *store.Store {
	return storetest.Postgres(t, testenv.Postgres(t)).Migrated()
}

// together runs a function for each of the callers at once, and waits for all.
func together(call func(caller int)) {
	var all sync.WaitGroup
	for caller := range callers {
		all.Go(func() { call(caller) })
	}
	all.Wait()
}

// endedContext returns a context under which every write fails, as it does in an outage.
func endedContext(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

func keptDecisions(t *testing.T, s *store.Store) []store.Decision {
	t.Helper()
	kept, _, err := s.Traffic(t.Context(), day, nil, 1_000_000)
	must(t, err)
	return kept
}

func TestTotalsStayExactWhileManyGoroutinesFloodAndFlush(t *testing.T) {
	const each = 4000
	s := postgres(t)
	r, outage := record.NewRecorder(s), endedContext(t)
	together(func(caller int) {
		c := newCrowd(100, caller%2 == 0)
		c.event.Attrs = map[string]any{"ip": fmt.Sprint("203.0.113.", caller)}
		for i := range each {
			// The flood lasts four seconds, and crosses the end of a minute.
			c.play(r, i, noon+58_000+int64(i))
			if i%10 == 0 {
				r.See(record.New(&c.event, record.Answer{}))
			}
			if i%500 == caller {
				_ = r.Flush(outage)
			}
			if i == caller*100 {
				if err := r.Flush(t.Context()); err != nil {
					t.Error(err)
				}
			}
		}
	})
	must(t, r.Flush(t.Context()))

	const all = callers * each
	got := total(t, s)
	want := store.Counts{Decisions: all, Allowed: all / 2, Refused: all / 2, Folded: got.Folded}
	if got != want {
		t.Errorf("the policy has %+v, want %+v", got, want)
	}
	notKept := int64(all - len(keptDecisions(t, s)))
	if notKept == 0 || got.Folded < notKept {
		t.Errorf("%d decisions were not kept, and %d are counted as folded", notKept, got.Folded)
	}
	actions, err := s.Totals(t.Context(), store.TotalsQuery{Span: day})
	must(t, err)
	want.Failed = all / 10
	if len(actions) != 1 || actions[0].Counts != want {
		t.Errorf("the actions have %+v, want %+v", actions, want)
	}
}

func TestAllGoroutinesShareOneAllowance(t *testing.T) {
	const burst, each = 10_000, 1000
	s := postgres(t)
	r := record.NewRecorder(s)
	together(func(int) {
		c := newCrowd(1, true)
		for i := range each {
			c.play(r, i, noon)
		}
	})
	must(t, r.Flush(t.Context()))
	kept, folded := len(keptDecisions(t, s)), total(t, s).Folded
	if kept != burst || folded != callers*each-burst {
		t.Errorf("%d decisions were kept and %d folded, want %d and the rest", kept, folded, burst)
	}
}

func TestAKeyThatAllGoroutinesRefuseIsTalliedExactly(t *testing.T) {
	const each = 200
	s := postgres(t)
	r := record.NewRecorder(s)
	together(func(caller int) {
		c := newCrowd(1, false)
		for i := range each {
			c.play(r, i, noon)
			if i == caller {
				if err := r.Flush(t.Context()); err != nil {
					t.Error(err)
				}
			}
		}
	})
	must(t, r.Flush(t.Context()))
	leaders, err := s.Leaders(t.Context(), store.Refusals, day, nil, 10)
	must(t, err)
	if len(leaders) != 1 || leaders[0].Count != callers*each {
		t.Errorf("got %+v, want one key with %d", leaders, callers*each)
	}
}

func TestEachCallersOrderWithinAMillisecondIsKept(t *testing.T) {
	const each = 200
	s := postgres(t)
	r := record.NewRecorder(s)
	together(func(caller int) {
		c := newCrowd(each, true)
		c.event.ID = fmt.Sprint(caller)
		for i := range each {
			// A new goroutine for each decision lets one caller's decisions land in different buffers.
			var call sync.WaitGroup
			call.Go(func() { c.play(r, i, noon) })
			call.Wait()
		}
	})
	must(t, r.Flush(t.Context()))

	kept := keptDecisions(t, s)
	if len(kept) != callers*each {
		t.Fatalf("%d decisions were kept, want %d", len(kept), callers*each)
	}
	next := map[string]int{}
	for _, d := range kept {
		if d.Subject != fmt.Sprint("u", next[d.ID]) {
			t.Fatalf("caller %s has %s in place %d", d.ID, d.Subject, next[d.ID])
		}
		next[d.ID]++
	}
}

func TestActionsPastTheBoundAreCountedTogether(t *testing.T) {
	const named, each = 500, 50
	s := postgres(t)
	r := record.NewRecorder(s)
	together(func(caller int) {
		for i := range each {
			e := request.Event{At: noon, Request: wire.Request{Action: fmt.Sprint(caller, "-", i)}}
			r.See(record.New(&e, record.Answer{Decision: &wire.Decision{Allowed: true, Reason: wire.ReasonNoPolicy}}))
		}
	})
	newCrowd(1, true).play(r, 0, noon)
	must(t, r.Flush(t.Context()))

	actions, err := s.Totals(t.Context(), store.TotalsQuery{Span: day})
	must(t, err)
	byName := map[string]int64{}
	for _, action := range actions {
		byName[action.Name] = action.Decisions
	}
	if len(byName) != named+2 || byName[store.OtherActions] != callers*each-named || byName["x"] != 1 {
		t.Errorf("got %d names, with %d for the others and %d for the one with a policy",
			len(byName), byName[store.OtherActions], byName["x"])
	}
}
