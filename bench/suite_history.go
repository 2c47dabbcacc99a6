package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/testenv"
)

var auditNames = []string{"hygiene", "abuse", "reconcile", "verify", "retention"}

// history is freqcap in this process, on a clock that can be set, behind its real HTTP handler.
type history struct {
	*server.Server
	service
	// ahead is how far its clock is from the real one.
	ahead atomic.Int64
}

// historySuite decides five million requests over a week, through the limiter and the recorder. It
// then times explanations and reports, and decisions while each audit runs.
func historySuite(b *bench) {
	database := b.historyURL
	if database == "" {
		database = b.postgres.Database(b.scope)
	}
	with := func(run func(*scope, *history)) {
		b.scope.must(within(func(s *scope) { run(s, b.startHistory(s, database)) }))
	}
	with(func(s *scope, h *history) {
		if b.historyLoad > 0 {
			h.load(s, b.historyLoad)
		}
		if b.chosen("queries") {
			h.timeQueries(s, b.rounds)
		}
	})
	lines := [][]string{{"while", "calls", "p50 ms", "p99 ms", "max ms", "degraded", "the audit"}}
	for _, name := range append([]string{"idle"}, auditNames...) {
		if b.chosen(name) {
			with(func(s *scope, h *history) { lines = append(lines, h.decideDuring(s, name, b.duration)) })
		}
	}
	printTable(os.Stdout, "History: durable consumes, one every 2 ms or so, while an audit runs", lines, nil)
}

func (b *bench) chosen(name string) bool { return b.only == nil || b.only.MatchString(name) }

func (b *bench) startHistory(s *scope, database string) *history {
	h, settings := &history{}, audit.Settings{Retention: 3 * 24 * time.Hour, Schedules: map[string]string{}}
	for _, name := range auditNames {
		settings.Schedules[name] = audit.Off
	}
	h.setClock(historyStart.Add(historyLength))
	var err error
	h.Server, err = server.New(server.Config{Data: testenv.TempDir(s), Postgres: database, Redis: b.redis.URL, AdminKey: adminKey,
		Bootstrap: []byte(historyPolicies), Deadline: 5 * time.Second, Audit: settings,
		Clock: func() time.Time { return time.Now().Add(time.Duration(h.ahead.Load())) }})
	s.must(err)
	s.Cleanup(func() { _ = h.Close(context.Background()) })
	s.must(h.Start(s.ctx))
	web := httptest.NewServer(h.Handler)
	s.Cleanup(web.Close)
	h.addr = web.Listener.Addr().String()
	return h
}

func (h *history) setClock(t time.Time) { h.ahead.Store(int64(time.Until(t))) }

// ask makes a call, reads its answer into a value, and returns how long it took.
func (h *history) ask(s *scope, method, path, body string, into any) time.Duration {
	start := time.Now()
	answer, err := h.call(method, path, body)
	took := time.Since(start)
	s.must(err)
	s.must(json.Unmarshal(answer, into))
	return took
}

// load decides the traffic that the database has not had yet, and ends the run if that takes too long.
func (h *history) load(s *scope, patience time.Duration) {
	var story audit.Story
	h.ask(s, http.MethodGet, "/v1/subjects/hammer", "", &story)
	start, first, events := time.Now(), 0, make([]request.Event, request.MaxBatch)
	for len(story.Timeline) > 0 && historyAt(first, client.Request{}).At <= story.Timeline[0].At.UnixMilli() {
		first += len(events)
	}
	// A batch is recorded while the next is decided.
	recorded := make(chan error, 1)
	recorded <- nil
	defer func() { s.must(<-recorded) }()
	for ; first < historyDecisions; first += len(events) {
		if time.Since(start) > patience {
			s.Fatalf("%d of %d decisions are loaded; run again to go on", first, historyDecisions)
		}
		random := rand.New(rand.NewPCG(uint64(first), 1))
		for i := range events {
			events[i] = historyEvent(random, first+i)
		}
		h.setClock(time.UnixMilli(events[0].At))
		for _, answer := range h.Limiter.Batch(s.ctx, events) {
			s.must(answer.Err)
		}
		err := <-recorded
		go func() { recorded <- h.Flush(s.ctx) }()
		s.must(err)
	}
	h.setClock(historyStart.Add(historyLength))
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1e3) }

func (h *history) timeQueries(s *scope, rounds int) {
	lines := [][]string{{"", "calls", "median ms", "max ms", "first"}}
	measure := func(name string, calls int, call func(int) (time.Duration, string)) {
		var times []time.Duration
		var first string
		for i := range calls {
			took, top := call(i)
			times, first = append(times, took), top
		}
		slices.Sort(times)
		lines = append(lines, []string{name, fmt.Sprint(calls), ms(times[calls/2]), ms(times[calls-1]), first})
	}
	explain := func(subject string) (time.Duration, string) {
		var story audit.Story
		took := h.ask(s, http.MethodGet, "/v1/subjects/"+subject, "", &story)
		if len(story.Timeline)+len(story.Related) == 0 {
			s.Fatalf("nothing is known of %s", subject)
		}
		return took, ""
	}
	measure("explain, 200 subjects", 200, func(i int) (time.Duration, string) { return explain(subjectName(97 * i)) })
	measure("explain, 200 addresses", 200, func(i int) (time.Duration, string) { return explain(addressOf(97 * i)) })
	measure("explain, the busiest subject", rounds, func(int) (time.Duration, string) { return explain("hammer") })
	for _, planted := range [][]string{{"top-refused", "hammer"}, {"at-cap"}, {"at-cap?policy=likes", "capper"}, {"fan-out", sharedAddress, "hopper"},
		{"refunders", "refunder"}, {"shadow", "scraper"}, {"traffic"}} {
		measure("report "+planted[0], rounds, func(int) (time.Duration, string) {
			var report audit.Report
			took := h.ask(s, http.MethodGet, "/v1/reports/"+planted[0], "", &report)
			for i, abuser := range planted[1:] {
				if report.Rows[i].Subject != abuser {
					s.Fatalf("%s does not top %s: %v", abuser, planted[0], report.Rows[:3])
				}
			}
			return took, strings.Join(report.Rows[0].Texts(), " ")
		})
	}
	var traffic audit.Traffic
	h.ask(s, http.MethodGet, "/v1/traffic?from="+historyStart.Format(time.RFC3339), "", &traffic)
	printTable(os.Stdout, fmt.Sprintf("History: %d decisions on Postgres, asked over HTTP", traffic.Overall.Total.Decisions), lines, nil)
}

// decideDuring times decisions until an audit has ended, or for as long as a turn lasts.
func (h *history) decideDuring(s *scope, name string, turn time.Duration) []string {
	start, outcome := time.Now(), make(chan string, 1)
	go func() {
		var run audit.Run
		for method, path := http.MethodPost, "/v1/audits/"+name+"/runs"; name != "idle" && s.ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if answer, err := h.call(method, path, ""); err != nil || json.Unmarshal(answer, &run) != nil || run.State != audit.Running {
				outcome <- fmt.Sprintf("%s in %.1f s, %d found. %s", run.State, time.Since(start).Seconds(), run.Found, run.Summary+run.Error)
				return
			}
			method, path = http.MethodGet, fmt.Sprintf("/v1/audits/%s/runs/%d", name, run.ID)
		}
	}()
	var times []time.Duration
	degraded := 0
	for len(times) == 0 || len(outcome) == 0 && time.Since(start) < turn {
		var decision struct{ Degraded bool }
		body := fmt.Sprintf(`{"action":"like","subject":%q}`, subjectName(rand.IntN(subjects)))
		if times = append(times, h.ask(s, http.MethodPost, "/v1/consume", body, &decision)); decision.Degraded {
			degraded++
		}
		time.Sleep(time.Millisecond)
	}
	state := map[bool]string{false: "still running"}[name == "idle"]
	if len(outcome) > 0 {
		state = <-outcome
	}
	slices.Sort(times)
	n := len(times)
	return []string{name, fmt.Sprint(n), ms(times[n/2]), ms(times[n*99/100]), ms(times[n-1]), fmt.Sprint(degraded), state}
}
