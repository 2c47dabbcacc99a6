package record_test

import (
	"fmt"
	"testing"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/record"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
	"github.com/freqcap/freqcap/wire"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const noon = 1_800_014_400_000

// crowd plays decisions of numbered subjects to a recorder, and allocates nothing for them.
type crowd struct {
	names    []string
	event    request.Event
	decision wire.Decision
	refusing []int
}

func newCrowd(size int, allowed bool) *crowd {
	c := &crowd{names: make([]string, size)}
	c.event.Action = "x"
	c.decision.Allowed = allowed
	c.decision.Limits = []wire.Limit{{Policy: "p", Key: []string{""}, Remaining: new(int64(1))}}
	for i := range c.names {
		c.names[i] = fmt.Sprint("u", i)
	}
	if !allowed {
		c.refusing = []int{0}
	}
	return c
}

// turnTo overwrites the crowd's one event and decision with those of a subject, as the limiter reuses its own.
func (c *crowd) turnTo(subject int, at int64) {
	name := c.names[subject%len(c.names)]
	c.event.At, c.event.Subject, c.decision.Limits[0].Key[0] = at, name, name
}

func (c *crowd) play(r *record.Recorder, subject int, at int64) {
	c.turnTo(subject, at)
	r.See(record.New(&c.event, record.Answer{Decision: &c.decision, Refusing: c.refusing}))
}

var day = policy.Span{From: noon, Until: noon + store.Day}

func total(t *testing.T, s *store.Store) store.Counts {
	totals, err := s.Totals(t.Context(), store.TotalsQuery{Span: day, Policies: true})
	if err != nil || len(totals) != 1 {
		t.Fatal(totals, err)
	}
	return totals[0].Counts
}

func TestAMillionKeysLeaveFewRowsAndTheHeavyOnTop(t *testing.T) {
	s := storetest.Postgres(t, testenv.Postgres(t)).Migrated()
	r, c := record.NewRecorder(s), newCrowd(1_000_000, false)
	const seconds, perSecond = 10, 200_000
	for i := range seconds * perSecond {
		at := noon + int64(i)*1000/perSecond
		if i > perSecond && i%1000 == 0 {
			c.play(r, 7, at)
		} else {
			c.play(r, i, at)
		}
		if (i+1)%perSecond == 0 {
			if err := r.Flush(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
	}
	leaders, err := s.Leaders(t.Context(), store.Refusals, day, nil, 1_000_000)
	if err != nil || len(leaders) > 15_000 || leaders[0].Key != policy.KeyOf("u7") || leaders[0].Count > 1801 {
		t.Errorf("%d keys, led by %+v: %v", len(leaders), leaders[:1], err)
	}
	counts := total(t, s)
	if counts.Refused != seconds*perSecond || counts.Folded == 0 {
		t.Errorf("%+v", counts)
	}
}

func TestAnOrdinaryRateIsKeptWholeAndOnceThroughFailedWrites(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		s := db.Migrated()
		r, c := record.NewRecorder(s), newCrowd(50, false)
		ended := endedContext(t)
		const n = 25_000
		for i := range n {
			c.play(r, i, noon+2*int64(i))
			if i%1000 == 0 && r.Flush(ended) == nil {
				t.Fatal("a write succeeded without a database")
			}
		}
		err := r.Flush(t.Context())
		calls, _, readErr := s.Traffic(t.Context(), day, nil, 2*n)
		counts := total(t, s)
		if err != nil || readErr != nil || len(calls) != n || counts != (store.Counts{Decisions: n, Refused: n}) {
			t.Errorf("%d calls, %+v: %v, %v", len(calls), counts, err, readErr)
		}

		oneAllowed := map[store.TotalID]*store.Counts{{Name: "p", At: noon, Policy: true}: {Allowed: 1}}
		unsure := &store.Recording{Recorder: 1, Batch: 1, Totals: oneAllowed}
		for range 2 {
			if err := s.SaveRecording(t.Context(), unsure); err != nil || total(t, s).Allowed != 1 {
				t.Errorf("a batch that was sent again: %+v, %v", total(t, s), err)
			}
		}
	})
}

// BenchmarkRecorder times 300,000 decisions a second over 100,000 subjects, without the writes.
func BenchmarkRecorder(b *testing.B) {
	for _, name := range []string{"allowed", "refused", "allowed with attributes"} {
		b.Run(name, func(b *testing.B) {
			r, c := record.NewRecorder(nil), newCrowd(100_000, name != "refused")
			if name == "allowed with attributes" {
				c.event.Attrs = map[string]any{"ip": "203.0.113.9", "plan": "pro"}
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				c.play(r, i, noon+int64(i/300))
			}
		})
	}
}

// BenchmarkRecorderWrites times the writing to Postgres of one second's traffic, once the bursts are spent.
func BenchmarkRecorderWrites(b *testing.B) {
	for _, rate := range []int{500, 300_000} {
		b.Run(fmt.Sprint(rate, " refusals"), func(b *testing.B) {
			s := storetest.Postgres(b, testenv.Postgres(b)).Migrated()
			r, c := record.NewRecorder(s), newCrowd(1_000_000, false)
			for second := range 2 + b.N {
				b.StopTimer()
				for i := range rate {
					c.play(r, second*rate+i, noon+1000*int64(second))
				}
				if second >= 2 {
					b.StartTimer()
				}
				if err := r.Flush(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
