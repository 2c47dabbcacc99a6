package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/console"
	"github.com/freqcap/freqcap/internal/request"
)

// consolePage is a page, and some text that it must show. One with a form is posted.
type consolePage struct {
	path, shows string
	form        url.Values
}

func consolePages(backtest, run int64) []consolePage {
	editor := func(step, shows string) consolePage {
		return consolePage{"/editor?do=" + step, shows, url.Values{"editing": {"p2"}, "replaces": {"1"}, "base": {"{}"}, "try.subject": {"u42"},
			"yaml": {"{name: p2, action: a2, limit: 2, per: 1h, algorithm: sliding}"}}}
	}
	return []consolePage{
		{path: "/sign-in", shows: "API key"},
		{path: "/assets/0/console.css", shows: ":root"},
		{path: "/", shows: "Decisions"},
		{path: "/?span=1h", shows: "Decisions"},
		{path: "/?span=30d", shows: "Decisions"},
		{path: "/policies", shows: "Next page"},
		{path: "/policies?q=a499", shows: "p499"},
		{path: "/policies.yaml", shows: "p499"},
		{path: "/policies/bench", shows: "Next page"},
		{path: "/policies/bench/delete", shows: "Delete policy"},
		{path: "/new-policy", shows: "Once a day"},
		{path: "/editor?policy=p2", shows: "Add an action seen in traffic"},
		editor("check", "twice"),
		editor("try", "Refused"),
		editor("review", "This would have refused"),
		{path: fmt.Sprint("/backtests/", backtest), shows: "This would have refused"},
		{path: "/subjects", shows: "hammer"},
		{path: "/subjects?q=hammer", shows: "Refused now"},
		{path: "/subjects?q=" + subjectName(1), shows: "Timeline"},
		{path: "/subjects?q=" + sharedAddress, shows: "Seen together with"},
		{path: "/subjects/erase?subject=hammer", shows: "Erase for good"},
		{path: "/counters/clear?policy=bench&key=hammer", shows: "Clear counter"},
		{path: "/overrides", shows: "Next page"},
		{path: "/overrides?policy=p1", shows: "No overrides"},
		{path: "/overrides/set", shows: "p498"},
		{path: "/overrides/remove?policy=bench&key=hammer", shows: "Remove override"},
		{path: "/bans", shows: "Next page"},
		{path: "/bans/set", shows: "p498"},
		{"/bans/set?policy=p2&key=spammer", "is in force", url.Values{"lasts": {"1h"}, "reason": {"benchmark"}}},
		{path: "/bans/lift?policy=p2&key=spammer", shows: "Lift ban"},
		{path: "/reports", shows: "hammer"},
		{path: "/reports/at-cap", shows: "hammer"},
		{path: "/reports/fan-out", shows: sharedAddress},
		{path: "/reports/refunders", shows: "refunder"},
		{path: "/reports/shadow", shows: "hammer"},
		{path: "/reports/traffic", shows: "The export has more rows"},
		{path: "/reports/top-refused/csv", shows: "hammer"},
		{path: "/audits", shows: "hammer"},
		{path: "/audits/csv", shows: "hammer"},
		{path: "/audits/abuse/runs", shows: "finding"},
		{path: fmt.Sprint("/audits/abuse/runs/", run), shows: "hammer"},
		{path: "/set-webhook", shows: "Save webhook"},
		{path: "/webhooks", shows: "idle"},
		{path: "/webhooks/idle", shows: "It has had no alert"},
		{path: "/webhooks/idle/delete", shows: "Delete webhook"},
		{path: "/history", shows: "Next page"},
		{path: "/history?kind=key", shows: "key-1"},
		{path: "/history?name=p1", shows: "Policy created"},
		{path: "/history?author=nobody", shows: "No changes to show"},
		{path: "/keys", shows: "key-1"},
		{path: "/keys/create", shows: "Create key"},
		{path: "/keys/revoke?name=key-1", shows: "Revoke key"},
	}
}

var jobID = regexp.MustCompile(`\d{12,}`)

// consoleSuite times every page of the console, on Postgres and Redis, at a usual size and at ten times it.
func consoleSuite(b *bench) {
	lines := [][]string{{"", "size 1: ms", "KB", "size 10: ms", "KB"}}
	var failures []string
	for _, size := range []int{1, 10} {
		err := b.attempt(func(s *scope) {
			svc := b.freqcap("", setup{policies: consolePolicies(size)}).start(s, usualCap)
			pages := consolePages(svc.furnish(s, size))
			requireEveryPage(s, pages)
			open := svc.signIn(s)
			for i, page := range pages {
				times, bytes := make([]time.Duration, b.rounds), 0
				for turn := range times {
					times[turn], bytes = open(page)
				}
				if slices.Sort(times); i+1 == len(lines) {
					lines = append(lines, []string{page.method() + " " + jobID.ReplaceAllString(page.path, "ID")})
				}
				lines[i+1] = append(lines[i+1], ms(times[len(times)/2]), fmt.Sprint(bytes>>10))
			}
		})
		if err != nil {
			failures = append(failures, failure(fmt.Sprint("size ", size), err))
		}
	}
	printTable(os.Stdout, "Console (size 1: 500 policies, 10,000 overrides, 1,000 bans, their history, 20 API keys, 10,000 decisions)", lines, failures)
}

func (p consolePage) method() string {
	if p.form != nil {
		return http.MethodPost
	}
	return http.MethodGet
}

// requireEveryPage fails if the console has a page that is not among these.
func requireEveryPage(s *scope, pages []consolePage) {
	mux, missing := http.NewServeMux(), console.New(console.Config{}).Routes()
	for _, pattern := range missing {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	for _, page := range pages {
		r, err := http.NewRequest(page.method(), page.path, nil)
		s.must(err)
		_, timed := mux.Handler(r)
		missing = slices.DeleteFunc(missing, func(pattern string) bool { return pattern == timed || !strings.HasPrefix(pattern, "GET ") })
	}
	if len(missing) > 0 {
		s.Fatalf("these pages are not timed: %s", strings.Join(missing, ", "))
	}
}

// signIn returns a function that opens a page as the admin, and says how long that took and how large it was.
func (svc *service) signIn(s *scope) func(consolePage) (time.Duration, int) {
	jar, err := cookiejar.New(nil)
	s.must(err)
	browser := http.Client{Jar: jar}
	open := func(page consolePage) (time.Duration, int) {
		r, err := http.NewRequest(page.method(), "http://"+svc.addr+page.path, strings.NewReader(page.form.Encode()))
		s.must(err)
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		started := time.Now()
		response, err := browser.Do(r)
		s.must(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		took := time.Since(started)
		if s.must(err); response.StatusCode != http.StatusOK || !strings.Contains(string(body), page.shows) {
			_, main, _ := strings.Cut(string(body), "<main")
			s.Fatalf("%s: %s without %q: %.1000s", page.path, response.Status, page.shows, cmp.Or(main, string(body)))
		}
		return took, len(body)
	}
	open(consolePage{"/sign-in", "Overview", url.Values{"key": {adminKey}}})
	return open
}

func benchPolicy(limit int) string {
	return policyLine("bench", "bench", fmt.Sprintf("limit: %d, per: day, algorithm: calendar", limit), true)
}

// consolePolicies makes every tenth policy durable and by two things, and every tenth by network.
func consolePolicies(size int) string {
	return benchPolicy(100) + policyLine("strict", "bench", "limit: 1, per: day, algorithm: calendar, mode: shadow", false) +
		repeat(500*size, func(i int) string {
			by := cmp.Or(map[int]string{0: "subject, attrs.plan", 1: "'subnet(attrs.ip, 24, 64)'"}[i%10], "subject")
			rule := fmt.Sprintf(`limit: 3, per: 1h, algorithm: sliding, by: [%s], when: "attrs.plan != 'plan%d'"`, by, i)
			return policyLine(fmt.Sprint("p", i), fmt.Sprint("a", i), rule, i%10 == 0)
		})
}

// furnish gives the pages something to show, and returns the IDs of a back-test and of an audit's run.
func (svc *service) furnish(s *scope, size int) (backtest, run int64) {
	post := func(path, body string) []byte {
		answer, err := svc.call(http.MethodPost, path, body)
		s.must(err)
		return answer
	}
	for limit := range 20 {
		post("/v1/policies/apply", "policies:\n"+benchPolicy(24-limit))
	}
	bulk := func(path string, first, n int, fields string) {
		items := repeat(n, func(i int) string {
			return fmt.Sprintf(`,{"policy":"bench","key":%q,"reason":"benchmark"%s}`, subjectName(first+i), fields)
		})
		post(path, `{"items":[`+items[1:]+"]}")
	}
	for i := range size {
		bulk("/v1/overrides/bulk", i*admin.MaxBulk, admin.MaxBulk, `,"limit":7`)
	}
	bulk("/v1/bans/bulk", 9_000_000, 1000*size, "")
	for i := range 20 * size {
		post("/v1/keys", fmt.Sprintf(`{"name":"key-%d","role":"caller"}`, i))
	}
	post("/v1/webhooks", fmt.Sprintf(`{"name":"idle","url":"http://%s/healthz","events":[%q],"spike_min":1000000}`, svc.addr, audit.SpikeEvent))
	for batch := range slices.Chunk(consoleTraffic(size), request.MaxBatch/2) {
		body, err := json.Marshal(map[string]any{"requests": batch})
		s.must(err)
		post("/v1/batch", string(body))
	}
	finish := func(path, body string) int64 {
		var job audit.Job
		s.must(json.Unmarshal(post(path, body), &job))
		for job.State == audit.Running {
			time.Sleep(100 * time.Millisecond)
			answer, err := svc.call(http.MethodGet, fmt.Sprint(path, "/", job.ID), "")
			s.must(err)
			s.must(json.Unmarshal(answer, &job))
		}
		return job.ID
	}
	finish("/v1/audits/hygiene/runs", "")
	return finish("/v1/backtests", "policies:\n"+benchPolicy(2)), finish("/v1/audits/abuse/runs", "")
}

// consoleTraffic reaches every policy, some far more than others, and has an abuser for each report.
func consoleTraffic(size int) []client.Request {
	random, all := rand.New(rand.NewPCG(1, 2)), make([]client.Request, 10_000*size)
	for i := range all {
		user := random.IntN(1000 * size)
		r := client.Request{Action: fmt.Sprint("a", int(float64(500*size)*random.Float64()*random.Float64())),
			Subject: subjectName(user), Attrs: map[string]any{"plan": "free", "ip": addressOf(user)}}
		switch i % 100 {
		case 0, 1:
			r.Action, r.Subject, r.ID = "bench", "refunder", fmt.Sprint(i/100)
			r.Op, r.Attrs = []client.Op{client.OpConsume, client.OpRefund}[i%100], nil
		case 2:
			r.Attrs["ip"] = sharedAddress
		case 3:
			r.Action = "uncapped"
		default:
			switch i % 5 {
			case 0:
				r.Action, r.Subject, r.Attrs = "bench", "hammer", nil
			case 1:
				r.Action = "bench"
			}
		}
		all[i] = r
	}
	return all
}
