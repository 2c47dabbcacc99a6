package faults_test

import (
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

// The days of a trace are sent within seconds. With an event's date in its key, each calendar day
// still has a counter of its own.
const (
	fivePerDay = `policies:
- {name: daily, action: "*", by: [subject, action, attrs.date], limit: 5, per: 1d, algorithm: fixed}
`
	dailyLimit = 5
)

// traceRun sends a trace to two replicas. All the events of a subject go through one caller, in
// order, so there is one right answer to each.
type traceRun struct {
	t        *testing.T
	postgres *testenv.PostgresServer
	redis    *testenv.RedisServer
	replicas []*replica
	events   []event

	// Each caller has a queue of indexes into events.
	queues [callers]chan int
	// sent is how many events have been queued so far.
	sent       int
	unanswered sync.WaitGroup

	// allowed holds the answer to each event.
	allowed           []bool
	degraded, repeats atomic.Int64
}

func startTraceRun(t *testing.T, events []event) *traceRun {
	run := &traceRun{t: t, postgres: testenv.OwnPostgres(t), redis: testenv.Redis(t), events: events}
	run.allowed = make([]bool, len(events))
	for range 2 {
		run.replicas = append(run.replicas, serve(t, run.postgres.URL, run.redis.URL, fivePerDay, "--deadline", "1s"))
	}
	awaitWhole(run.replicas...)
	for i := range run.queues {
		queue := make(chan int, 8)
		run.queues[i] = queue
		go func() {
			for index := range queue {
				run.call(index)
				run.unanswered.Done()
			}
		}()
		t.Cleanup(func() { close(queue) })
	}
	t.Cleanup(run.unanswered.Wait)
	return run
}

// call repeats an event, on the replicas in turn, until a store has decided it.
func (run *traceRun) call(index int) {
	request := run.events[index].request()
	request.ID = fmt.Sprint(index)
	started := time.Now()
	for try := 0; !run.t.Failed(); try++ {
		d, err := run.replicas[(index+try)%2].try(consume, request)
		got := verdict(d, err)
		if err == nil && d.Reason != client.ReasonUnavailable {
			run.allowed[index] = d.Allowed
			if d.Degraded {
				run.degraded.Add(1)
			}
			return
		}
		if !slices.Contains([]string{"0", "503", "unavailable*"}, got) || time.Since(started) > patience {
			run.t.Errorf("event %d got %s: %v", index, got, err)
		}
		run.repeats.Add(1)
		time.Sleep(time.Duration(min(try, 25)) * time.Millisecond)
	}
}

// send queues the next events. It returns while the last of them are still under way.
func (run *traceRun) send(events int) {
	for range events {
		subject := run.events[run.sent].subject
		run.unanswered.Add(1)
		run.queues[crc32.ChecksumIEEE([]byte(subject))%callers] <- run.sent
		run.sent++
	}
}

// finish sends the rest of the trace, and waits until all of it is answered and stored.
func (run *traceRun) finish() {
	run.send(len(run.events) - run.sent)
	run.unanswered.Wait()
	awaitWhole(run.replicas...)
}

// endure sends most of the trace, while each store fails in turn and replicas are killed.
func (run *traceRun) endure() {
	postgres, redis, a, b := run.postgres, run.redis, run.replicas[0], run.replicas[1]
	restart := func(r *replica) {
		r.start()
		r.ready()
	}
	var makeWritable func()
	// Each fault is a list of steps, and a stretch of the trace goes before each step.
	faults := [][]func(){
		{postgres.Stop, postgres.Start},
		{redis.Kill, redis.Start},
		{postgres.Kill, a.kill, postgres.Start, func() { restart(a) }},
		{b.kill, func() { restart(b) }},
		{func() { do(run.t, redis, "FLUSHALL") }},
		{func() { makeWritable = postgres.MakeReadOnly() }, b.kill, func() { makeWritable() }, func() { restart(b) }},
		{redis.Pause, a.kill, redis.Resume, func() { restart(a) }},
		{postgres.Stop, postgres.Start},
	}
	stretch := len(run.events) / (len(slices.Concat(faults...)) + 1)
	for _, steps := range faults {
		for _, step := range steps {
			run.send(stretch)
			step()
		}
		run.unanswered.Wait()
		awaitWhole(run.replicas...)
	}
}

// expectExact checks that the first five events of each counter were allowed and stored, and no others.
func (run *traceRun) expectExact() {
	used := map[event]int{}
	var tooMany, tooFew, total int
	for i, e := range run.events {
		fits := used[e] < dailyLimit
		if fits {
			used[e]++
			total++
		}
		if run.allowed[i] && !fits {
			tooMany++
		}
		if !run.allowed[i] && fits {
			tooFew++
		}
	}
	if tooMany+tooFew > 0 {
		run.t.Errorf("%d events were allowed past the cap, and %d were refused below it", tooMany, tooFew)
	}
	expectStored(run.t, run.postgres.URL, "daily", total)
	run.expectUsage(used)
}

// expectUsage checks every counter of the ledger.
func (run *traceRun) expectUsage(want map[event]int) {
	do(run.t, run.redis, "FLUSHALL")
	var peeks []client.Request
	var wanted []int
	for e, used := range want {
		request := e.request()
		request.Op = peek
		peeks = append(peeks, request)
		wanted = append(wanted, used)
	}
	var got []int
	for requests := range slices.Chunk(peeks, 100) {
		got = append(got, run.replicas[0].usage(requests)...)
	}
	wrong := 0
	for i := range wanted {
		if got[i] != wanted[i] {
			wrong++
		}
	}
	if wrong > 0 {
		run.t.Errorf("%d of %d counters have the wrong usage", wrong, len(wanted))
	}
}

// usage repeats a batch of peeks until none is degraded, and returns what the first counter of each has used.
func (r *replica) usage(peeks []client.Request) (used []int) {
	await(r.t, func() error {
		used = nil
		results, err := r.batch(peeks)
		for _, result := range results {
			if result.Decision == nil || result.Degraded {
				return fmt.Errorf("a peek got %s", verdictIn(result))
			}
			used = append(used, int(result.Limits[0].Used))
		}
		return err
	})
	return used
}

// report logs what came of the run, and returns the counts of the action "page".
func (run *traceRun) report() (pages, refusedPages int) {
	refused := 0
	for i, e := range run.events {
		if e.action == "page" {
			pages++
		}
		if !run.allowed[i] {
			refused++
		}
		if !run.allowed[i] && e.action == "page" {
			refusedPages++
		}
	}
	run.t.Logf("refused %d of %d events, and %d of %d pages; %d answers were degraded, and %d calls were repeats",
		refused, len(run.events), refusedPages, pages, run.degraded.Load(), run.repeats.Load())
	return pages, refusedPages
}

// This test keeps the processors busy, so it does not run beside others.
func TestATraceIsDecidedAlikeWithAndWithoutFaults(t *testing.T) {
	events, isReal := loadTrace(t)
	t.Logf("the trace is the real one: %t", isReal)
	for name, withFaults := range map[string]bool{"without faults": false, "with faults": true} {
		t.Run(name, func(t *testing.T) {
			run := startTraceRun(t, events)
			if withFaults {
				run.endure()
			}
			run.finish()
			pages, refused := run.report()
			if isReal && (refused != 1028 || pages != 3194) {
				t.Errorf("refused %d of %d pages, want 1028 of 3194", refused, pages)
			}
			run.expectExact()
		})
	}
}
