package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/testenv"
)

// commandsSuite times each command once, on Postgres and Redis, at a usual size and at ten times it.
func commandsSuite(b *bench) {
	lines := [][]string{{"", "size 1: ms", "size 10: ms"}}
	var failures []string
	for _, size := range []int{1, 10} {
		row := 0
		err := b.attempt(func(s *scope) {
			b.runCommands(s, size, func(name string, took time.Duration) {
				if row++; row == len(lines) {
					lines = append(lines, []string{name})
				}
				lines[row] = append(lines[row], fmt.Sprint(took.Milliseconds()))
			})
		})
		if err != nil {
			failures = append(failures, failure(fmt.Sprint("size ", size), err))
		}
	}
	printTable(os.Stdout, "Commands (size 1: 500 policies, 10,000 overrides, 100,000 events to replay, 10,000 to import)", lines, failures)
}

func (b *bench) runCommands(s *scope, size int, report func(name string, took time.Duration)) {
	database := b.postgres.Database(s)
	server := b.freqcap("", setup{durable: true, stores: func(*scope) (string, string) { return b.redis.URL, database }})
	svc := server.start(s, usualCap)
	own := "policies:\n" + policyLine("bench", "bench", "limit: 5, per: day, algorithm: calendar", true)
	file := map[string]string{
		"ONE": s.file("one.yaml", own),
		"POLICIES": s.file("policies.yaml", own+repeat(500*size, func(i int) string {
			return policyLine(fmt.Sprint("p", i), fmt.Sprint("a", i), fmt.Sprintf("limit: 9, per: 1h, algorithm: sliding, when: 'attrs.n > %d'", i), false)
		})),
		"OVERRIDES": s.file("overrides.jsonl", repeat(10_000*size, func(i int) string {
			return fmt.Sprintf(`{"policy":"bench","key":%q,"limit":7,"reason":"benchmark"}`+"\n", subjectName(i))
		})),
		"EVENTS":   s.file("events.csv", eventFile(100_000*size, false)),
		"SHUFFLED": s.file("shuffled.csv", eventFile(100_000*size, true)),
		"PAST":     s.file("past.csv", eventFile(10_000*size, false)),
	}
	file["COOKBOOK"] = filepath.Join(testenv.Root(s), "examples", "cookbook", "llm-tokens_test.yaml")
	for _, line := range []string{
		"version", "apply POLICIES --dry-run", "apply POLICIES", "apply POLICIES --prune", "export", "policies list", "history",
		"overrides load OVERRIDES", "overrides list", "keys list", "import PAST", "consume bench u1", "test COOKBOOK",
		"replay --policies ONE EVENTS", "replay --policies ONE SHUFFLED",
	} {
		args := strings.Fields(line)
		for i, arg := range args {
			if file[arg] != "" {
				args[i] = file[arg]
			}
		}
		cmd := exec.Command(b.path.freqcap, args...)
		cmd.Env = []string{"FREQCAP_SERVER=http://" + svc.addr, "FREQCAP_KEY=" + adminKey}
		started := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			s.Fatalf("%s: %v: %.500s", line, err, out)
		}
		report(line, time.Since(started))
	}
	started := time.Now()
	server.start(s, usualCap)
	report("serve, until ready", time.Since(started))
}

func repeat(n int, line func(int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i))
	}
	return text.String()
}

// eventFile returns events of 100,000 subjects over the last week.
func eventFile(events int, shuffled bool) string {
	const week = 7 * 24 * time.Hour
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now().UTC().Add(-week)
	return "time,action,subject\n" + repeat(events, func(i int) string {
		if shuffled {
			i = random.IntN(events)
		}
		at := start.Add(week / time.Duration(events) * time.Duration(i))
		return at.Format("2006-01-02T15:04:05.000Z") + ",bench," + subjectName(random.IntN(subjects)) + "\n"
	})
}
