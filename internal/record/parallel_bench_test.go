package record_test

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/freqcap/freqcap/internal/record"
	"github.com/freqcap/freqcap/wire"
)

// BenchmarkSee times what the request path pays the sampler and the recorder for one decision, on every
// processor at once. The decisions' own clock runs at 300,000 a second, and nothing is written.
func BenchmarkSee(b *testing.B) { benchmarkSee(b, 0) }

// BenchmarkSeeAmidWork adds about a microsecond of other work to each decision, as the service does. Without that,
// a shared lock looks cheap, because one goroutine keeps it while the others sleep.
func BenchmarkSeeAmidWork(b *testing.B) { benchmarkSee(b, 1000) }

func benchmarkSee(b *testing.B, workSteps int) {
	for _, load := range []struct {
		name               string
		subjects, policies int
		allowed            bool
		attrs              map[string]any
	}{
		{"allowed", 100_000, 1, true, nil},
		{"refused", 100_000, 1, false, nil},
		{"one subject refused", 1, 1, false, nil},
		{"attributes", 100_000, 1, true, map[string]any{"ip": "203.0.113.9", "plan": "pro"}},
		{"three policies", 100_000, 3, true, nil},
		{"six policies", 100_000, 6, true, nil},
	} {
		b.Run(load.name, func(b *testing.B) {
			recorder, sampler := record.NewRecorder(nil), record.NewSampler(nil)
			crowds := make([]*crowd, runtime.GOMAXPROCS(0))
			for i := range crowds {
				crowds[i] = newCrowd(load.subjects, load.allowed)
				crowds[i].event.Attrs = load.attrs
				crowds[i].matchPolicies(load.policies)
			}
			var started atomic.Int64
			b.ReportAllocs()
			b.ResetTimer()
			before := cpuNanoseconds(b)
			b.RunParallel(func(pb *testing.PB) {
				worker := int(started.Add(1)) - 1
				c := crowds[worker]
				for i := worker; pb.Next(); i += len(crowds) {
					c.decision.Limits[0].Used = int64(work(workSteps))
					c.turnTo(i, noon+int64(i/300))
					r := record.New(&c.event, record.Answer{Decision: &c.decision, Refusing: c.refusing})
					sampler.See(r)
					recorder.See(r)
				}
			})
			b.ReportMetric(float64(cpuNanoseconds(b)-before)/float64(b.N), "cpu-ns/op")
		})
	}
}

// work keeps the processor busy without touching memory.
//
//go:noinline
func work(steps int) (result int) {
	for i := range steps {
		result = result*31 + i
	}
	return result
}

// matchPolicies gives the crowd's decisions this many limits, all with the same key.
func (c *crowd) matchPolicies(count int) {
	for i := 1; i < count; i++ {
		limit := wire.Limit{Policy: fmt.Sprint("p", i), Key: c.decision.Limits[0].Key}
		c.decision.Limits = append(c.decision.Limits, limit)
	}
}

// cpuNanoseconds returns the processor time that the process has used so far.
func cpuNanoseconds(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}
