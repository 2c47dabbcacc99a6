package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

var specs = must(policy.ParseFile([]byte(`policies:
  - {name: daily, action: a, limit: 2, per: day, algorithm: calendar}
  - {name: trial, action: a, limit: 1, per: day, algorithm: calendar, mode: shadow}
  - {name: by-ip, action: b, by: [attrs.ip], limit: 1, per: day, algorithm: fixed}
`)))

const unsorted = `time,action,subject,ip
2027-01-05 00:00,a,u1,
2027-01-04 09:00,a,u1,
2027-01-04 09:00,a,u1,
2027-01-04 09:00,a,u1,
2027-01-04 08:00,b,u2,
2027-01-04 10:00,b,u2,x
2027-01-04 10:00,b,u3,x
2027-01-04 11:00,c,u3,
`

func TestSummary(t *testing.T) {
	got := must(RunFile(t.Context(), specs, strings.NewReader(unsorted), time.UTC, Options{}))
	if len(got.Failures) != 1 || got.Failures[0].Line != 6 || !strings.Contains(got.Failures[0].Name, "by-ip") {
		t.Errorf("failures: %+v", got.Failures)
	}
	want := &Summary{Events: 8, Allowed: 5, Failed: 1, NoPolicy: 1, First: wire.UnixMilli(monday + 8*3600_000), Last: wire.UnixMilli(monday + 24*3600_000),
		Refusals: Refusals{Refused: 2, Subjects: 2, Top: []Count{{"u1", 1, 5}, {"u3", 1, 8}}},
		Policies: []PolicySummary{
			{"daily", policy.Enforce, 4, Refusals{Refused: 1, Subjects: 1, Top: []Count{{"u1", 1, 5}}}},
			{"trial", policy.Shadow, 4, Refusals{Refused: 2, Subjects: 1, Top: []Count{{"u1", 2, 4}}}},
			{"by-ip", policy.Enforce, 2, Refusals{Refused: 1, Subjects: 1, Top: []Count{{"u3", 1, 8}}}},
		},
		UnknownActions: []Count{{"c", 1, 9}}, Failures: got.Failures}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Refusals{}, "BySubject")); diff != "" {
		t.Error(diff)
	}
}

func TestDecisionsComeInTimeOrderAndOnlyFromASoundFile(t *testing.T) {
	var lines []int
	options := Options{Decided: func(e *Event, _ *limiter.Answer) error {
		lines = append(lines, e.Line)
		return nil
	}}
	must(RunFile(t.Context(), specs, strings.NewReader(unsorted), time.UTC, options))
	if want := []int{6, 3, 4, 5, 7, 8, 9, 2}; !slices.Equal(lines, want) {
		t.Errorf("got lines %v, want %v", lines, want)
	}
	lines = nil
	if _, err := RunFile(t.Context(), specs, strings.NewReader(traffic(5000)+"soon,a,u1\n"), time.UTC, options); err == nil || lines != nil {
		t.Errorf("got %v after %d decisions", err, len(lines))
	}
}

// traffic is a sorted file with an event every 100 ms, from 100,000 subjects.
func traffic(events int) string {
	var file strings.Builder
	file.WriteString("time,action,subject\n")
	for i := range int64(events) {
		fmt.Fprintf(&file, "%s,a,u%d\n", timestamp(monday+i*100), i*7919%100_000)
	}
	return file.String()
}

func TestLateDisorderCountsNothingTwice(t *testing.T) {
	file := traffic(5000) + strings.Repeat("2027-01-04,a,u0\n", 2)
	if got := must(RunFile(t.Context(), specs, strings.NewReader(file), time.UTC, Options{})); got.Events != 5002 || got.Refused != 1 {
		t.Errorf("got %d events, %d refused", got.Events, got.Refused)
	}
}

func TestAReplayCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	endless := func(yield func(Event, error) bool) {
		for yield(Event{Event: request.Event{At: monday, Request: wire.Request{Action: "a", Subject: "u1"}}}, nil) {
		}
	}
	_, err := Run(ctx, specs, endless, Options{Progress: func(done, at int64) {
		if done >= 3000 && at == monday {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestChunksKeepIdenticalEventsTogether(t *testing.T) {
	var file strings.Builder
	file.WriteString("time,action,subject,op,cost\n")
	for i := range 30_000 {
		fmt.Fprintf(&file, "2027-01-04,a,u%d,%s\n", i%10_000, []string{",", "record,", "consume,1"}[i/10_000])
	}
	chunkOf, chunks, total := map[string]int{}, 0, 0
	err := InChunks(Read(strings.NewReader(file.String()), time.UTC), func(chunk []byte) error {
		chunks++
		for _, event := range must(collect(Read(strings.NewReader(string(chunk)), time.UTC))) {
			if before := chunkOf[event.Subject]; before != 0 && before != chunks {
				return fmt.Errorf("%s is in chunks %d and %d", event.Subject, before, chunks)
			}
			chunkOf[event.Subject] = chunks
			total++
		}
		return nil
	})
	if err != nil || total != 30_000 || chunks < 3 {
		t.Errorf("%d events in %d chunks: %v", total, chunks, err)
	}
}

func BenchmarkRunFile(b *testing.B) {
	const events = 500_000
	file := traffic(events)
	for b.Loop() {
		must(RunFile(b.Context(), specs[:1], strings.NewReader(file), time.UTC, Options{}))
	}
	b.ReportMetric(float64(events*b.N)/b.Elapsed().Seconds(), "events/s")
}
