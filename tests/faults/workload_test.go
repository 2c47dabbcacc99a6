package faults_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/freqcap/freqcap/client"
)

// suitePolicies has three kinds of subject. A lone one has a single durable counter, which the ledger
// can confirm in one statement. A twinned one has two with one limit, in different Cluster slots.
// A paced one also meets a policy that is not durable, in a third slot.
func suitePolicies(limit, hours int, durable bool) string {
	return fmt.Sprintf(`policies:
- {name: cap, action: [lone, twinned, paced], limit: %[1]d, per: %[2]dh, algorithm: fixed, durable: %[3]t}
- {name: cap-twin, action: [twinned, paced], by: [attrs.twin], limit: %[1]d, per: %[2]dh, algorithm: sliding,
   durable: %[3]t}
- {name: pace, action: paced, by: [attrs.team], limit: 3, per: 100ms, algorithm: fixed}
`, limit, hours, durable)
}

// counters returns the subject's key in each of its durable policies.
func (c call) counters() (policies, keys []string) {
	name, n := strconv.Itoa(c.subject), min(2, 1+c.subject%3)
	return []string{"cap", "cap-twin"}[:n], []string{"s" + name, "t" + name}[:n]
}

func (c call) request() client.Request {
	name := strconv.Itoa(c.subject)
	r := client.Request{Action: [...]string{"lone", "twinned", "paced"}[c.subject%3], Subject: "s" + name,
		Attrs: map[string]any{"twin": "t" + name, "team": "team" + strconv.Itoa(c.subject%5)}}
	if c.id > 0 {
		r.ID = strconv.Itoa(c.id)
	}
	if c.op == client.OpReset {
		r.Policy, _ = c.counters()
	}
	return r
}

const (
	callers = 8
	// hotSubjects take most calls, so that these race. The rest go to the last warmSubjects, which
	// were charged before whatever fault is under way.
	hotSubjects, warmSubjects = 3, 40
	// A subject makes way after so many calls, and is left alone after so many in doubt: each of
	// those doubles the checker's work.
	subjectCalls, subjectDoubts = 40, 3
)

// workload calls replicas from several goroutines, and keeps the history.
type workload struct {
	t        *testing.T
	replicas []*replica
	began    time.Time
	// stop returns once the last call is answered. It may be repeated.
	stop func()

	mu       sync.Mutex
	history  []porcupine.Operation
	endings  [inDoubt + 1]int
	subjects []struct{ calls, doubts int }
	hot      [hotSubjects]int
	phase    string
	// bothStoresFail is true from the time that the second store fails until both are whole again.
	bothStoresFail bool
	// Redis may have lost the ids of the subjects below this number.
	subjectsWithLostIDs int
}

func startWorkload(t *testing.T, replicas []*replica, seed uint64) *workload {
	w := &workload{t: t, replicas: replicas, began: time.Now(), hot: [hotSubjects]int{0, 1, 2}}
	w.subjects = make([]struct{ calls, doubts int }, hotSubjects)
	ctx, cancel := context.WithCancel(context.Background())
	var group sync.WaitGroup
	w.stop = func() {
		cancel()
		group.Wait()
	}
	t.Cleanup(w.stop)
	for n := range uint64(callers) {
		group.Go(func() {
			for random := rand.New(rand.NewPCG(seed, n)); ctx.Err() == nil; {
				w.do(replicas[random.IntN(len(replicas))], w.next(random))
				// Callers wake on a common beat, so that few calls make many races.
				time.Sleep(beat - time.Since(w.began)%beat)
			}
		})
	}
	return w
}

const beat = 25 * time.Millisecond

func (w *workload) next(random *rand.Rand) call {
	w.mu.Lock()
	defer w.mu.Unlock()
	subject := len(w.subjects) - 1 - random.IntN(min(len(w.subjects), warmSubjects))
	if random.IntN(4) > 0 || w.subjects[subject].doubts >= subjectDoubts {
		hot := &w.hot[random.IntN(hotSubjects)]
		if s := w.subjects[*hot]; s.calls >= subjectCalls || s.doubts >= subjectDoubts {
			*hot, w.subjects = len(w.subjects), append(w.subjects, struct{ calls, doubts int }{})
		}
		subject = *hot
	}
	w.subjects[subject].calls++
	switch dice, id := random.IntN(100), 1+random.IntN(ids); {
	case dice < 30:
		return call{subject, client.OpConsume, 0}
	case dice < 65:
		return call{subject, client.OpConsume, id}
	case dice < 83:
		return call{subject, client.OpRefund, id}
	case dice < 90:
		return call{subject, client.OpReset, 0}
	}
	return call{subject, client.OpPeek, 0}
}

func (w *workload) now() int64 { return time.Since(w.began).Microseconds() }

// do makes a call, and adds it to the history.
func (w *workload) do(r *replica, c call) {
	coveredWhenSent := w.promiseCovers()
	sent := w.now()
	d, err := r.try(c.op, c.request())
	got := resultOf(c, d, err)
	if d.Degraded && (!coveredWhenSent || !w.promiseCovers()) {
		got = result{ending: inDoubt}
	}
	if !isExpected(c, err) {
		w.t.Errorf("%+v: %v\n%s", c, err, r.Output())
	}
	w.record(c, got, sent, verdict(d, err))
}

// isExpected reports whether a fault or a race can give a call this error.
func isExpected(c call, err error) bool {
	switch statusOf(err) {
	case http.StatusOK, http.StatusServiceUnavailable, 0:
		return true
	case http.StatusNotFound, http.StatusConflict:
		return c.op == client.OpRefund
	}
	return false
}

func resultOf(c call, d client.Decision, err error) result {
	switch {
	case statusOf(err) == http.StatusNotFound:
		return result{ending: unknownID}
	case err != nil:
		return result{ending: inDoubt}
	case d.Reason == client.ReasonUnavailable: // neither store answered this call, and either may have charged it
		return result{ending: inDoubt}
	case !d.Allowed && d.Degraded:
		return result{ending: refusedDegraded}
	case !d.Allowed:
		return result{ending: refused}
	}
	r := result{ending: done}
	if d.Degraded {
		r.ending = doneDegraded
	}
	if c.op == client.OpConsume || c.op == client.OpPeek {
		twin := min(1, len(d.Limits)-1)
		r.used = [2]int64{d.Limits[0].Used, d.Limits[twin].Used}
		r.limit = *d.Limits[0].Limit
	}
	return r
}

func (w *workload) record(c call, r result, sent int64, note string) {
	answered := w.now()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endings[r.ending]++
	if r.ending == inDoubt && c.op != client.OpPeek {
		w.subjects[c.subject].doubts++
	}
	r.idMayBeLost = c.subject < w.subjectsWithLostIDs
	for _, o := range operations(c, r, sent, answered) {
		o.Metadata = note + ", " + w.phase
		w.history = append(w.history, o)
	}
}

// promiseCovers reports whether a degraded answer is now held to the cap.
func (w *workload) promiseCovers() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.bothStoresFail
}

func (w *workload) setBothStoresFail(fail bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bothStoresFail = fail
}

// excuseLostIDs notes that Redis may no longer know the ids of the subjects so far.
func (w *workload) excuseLostIDs() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subjectsWithLostIDs = len(w.subjects)
}

func (w *workload) enter(phase string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.phase = phase
}

func (w *workload) count(endings ...ending) (calls int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range endings {
		calls += w.endings[e]
	}
	return calls
}

// see waits until this many more calls have ended in one of these ways.
func (w *workload) see(calls int, endings ...ending) {
	w.t.Helper()
	want := w.count(endings...) + calls
	await(w.t, func() error { return unless(w.count(endings...) >= want, "too few calls ended as %v", endings) })
}

// run waits for a stretch of calls.
func (w *workload) run() { w.see(120, anyEnding...) }

// feel waits for a call that has failed or was degraded.
func (w *workload) feel() { w.see(1, doneDegraded, refusedDegraded, inDoubt) }

var anyEnding = []ending{done, refused, doneDegraded, refusedDegraded, unknownID, inDoubt}

func (w *workload) hotRequests() (requests []client.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, subject := range w.hot {
		requests = append(requests, call{subject: subject}.request())
	}
	return requests
}

// audit stops the calls, and adds to the history what is stored of every subject in the end. It
// returns a check that no counter in Redis still refuses what the ledger would allow.
func (w *workload) audit() (healed func() error) {
	w.t.Helper()
	w.stop()
	w.enter("audit")
	awaitWhole(w.replicas...)
	r, stored := w.replicas[0], map[int]int64{}
	for subject := range w.subjects {
		policies, keys := call{subject: subject}.counters()
		sent, last := w.now(), len(keys)-1
		used := [2]int64{r.used(policies[0], keys[0]), r.used(policies[last], keys[last])}
		w.record(call{subject, client.OpPeek, 0}, result{used: used}, sent, "stored")
		stored[subject] = used[0]
	}
	return func() (err error) {
		for subjects := range slices.Chunk(slices.Sorted(maps.Keys(stored)), 100) {
			var results []client.Result
			results, err = r.batch(peeksAt(subjects))
			for i, answer := range results {
				if agreesWithLedger(answer, stored[subjects[i]]) {
					delete(stored, subjects[i])
				}
			}
		}
		return unless(len(stored) == 0, "Redis is still too high for these subjects: %v (%v)", stored, err)
	}
}

func peeksAt(subjects []int) (peeks []client.Request) {
	for _, subject := range subjects {
		request := call{subject: subject}.request()
		request.Op = client.OpPeek
		peeks = append(peeks, request)
	}
	return peeks
}

// agreesWithLedger reports whether a peek is exact, and finds a durable counter full only if the ledger's is.
func agreesWithLedger(answer client.Result, stored int64) bool {
	if answer.Decision == nil || answer.Degraded {
		return false
	}
	isFull := func(l client.Limit) bool { return l.Policy != "pace" && l.Used >= *l.Limit }
	return stored >= *answer.Limits[0].Limit || !slices.ContainsFunc(answer.Limits, isFull)
}
