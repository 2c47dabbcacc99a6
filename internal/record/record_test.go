package record_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/freqcap/freqcap/internal/record"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/wire"
)

func TestARecordOutlivesWhatItWasMadeFrom(t *testing.T) {
	// One policy fits in the record itself, and twenty do not.
	for _, policies := range []int{1, 20} {
		e := request.Event{At: noon, Request: wire.Request{Op: wire.OpReset, Action: "x", Subject: "u1"}}
		e.Cost, e.Policy = new(int64(3)), []string{"p0"}
		d := wire.Decision{Allowed: true, Reason: wire.ReasonOK}
		want := store.Verdict{Resets: []string{"p0"}}
		for i := range policies {
			name, item := fmt.Sprint("p", i), fmt.Sprint("item", i)
			d.Limits = append(d.Limits, wire.Limit{Policy: name, Key: []string{"u1", item}, Limit: new(int64(i))})
			want.Marks = append(want.Marks, store.Mark{Policy: name, Key: []string{"u1", item}, Limit: new(int64(i))})
		}
		want.Marks[0].Refuses, want.Marks[0].Banned = true, true
		first := []int{0}
		made := record.New(&e, record.Answer{Decision: &d, Refusing: first, Banned: first})

		*e.Cost, e.Policy[0], e.Subject, first[0] = 99, "other", "other", 99
		for _, limit := range d.Limits {
			*limit.Limit = 99
			clear(limit.Key)
		}
		clear(d.Limits)

		s := storetest.SQLite(t).Migrated()
		r := record.NewRecorder(s)
		r.See(made)
		must(t, r.Flush(t.Context()))
		kept := keptDecisions(t, s)
		if len(kept) != 1 || kept[0].Subject != "u1" || *kept[0].Cost != 3 {
			t.Fatalf("got %+v", kept)
		}
		diff := cmp.Diff(want, kept[0].Verdict)
		if diff != "" {
			t.Error(diff)
		}
	}
}

func TestAFoldedDecisionAllocatesNothing(t *testing.T) {
	recorder, sampler, c := record.NewRecorder(nil), record.NewSampler(nil), newCrowd(1, false)
	c.matchPolicies(3)
	c.event.Attrs = map[string]any{"ip": "203.0.113.9"}
	c.turnTo(0, noon)
	see := func() {
		r := record.New(&c.event, record.Answer{Decision: &c.decision, Refusing: c.refusing})
		sampler.See(r)
		recorder.See(r)
	}
	for range 20_000 {
		see()
	}
	allocations := testing.AllocsPerRun(1000, see)
	if allocations != 0 {
		t.Errorf("a decision made %v allocations", allocations)
	}
}

func TestDetailThatWaitsIsBoundedAndItsRoomComesBack(t *testing.T) {
	const sent, decisionBytes, bound = 3000, 16_000, 32 << 20
	s := postgres(t)
	r, c := record.NewRecorder(s), newCrowd(1, true)
	c.event.Attrs = map[string]any{"note": strings.Repeat("n", decisionBytes)}
	for i := range sent {
		// One decision a second is well within the allowance.
		c.play(r, i, noon+int64(i)*1000)
	}
	must(t, r.Flush(t.Context()))
	folded := total(t, s).Folded
	if folded == sent || sent-folded > bound/decisionBytes {
		t.Errorf("%d of %d decisions were folded", folded, sent)
	}

	c.play(r, 0, noon+sent*1000)
	must(t, r.Flush(t.Context()))
	if total(t, s).Folded != folded {
		t.Error("a decision was folded after a flush")
	}
}
