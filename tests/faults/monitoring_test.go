package faults_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freqcap/freqcap/internal/testenv"
)

var (
	// A selector is a metric's name, and perhaps its labels.
	selectors = regexp.MustCompile(`\b((?:freqcap|process)_[a-z_]+)(\{[^}]*\})?`)
	labels    = regexp.MustCompile(`(\w+)!?=("[^"]*")`)
)

func TestTheAlertsDashboardAndManualNameRealMetrics(t *testing.T) {
	s := newStores(t)
	r := s.serve()
	// Some series appear only once there is something to count.
	r.expect(consume, askWithID("local", "1"), "ok")
	do(t, s.redis, "ACL", "SETUSER", "default", "-evalsha")
	r.expect(consume, ask("local"), "500")
	s.toRedis.Cut()
	r.expect(refund, askWithID("local", "1"), "503")
	metrics := r.metrics()

	for _, name := range []string{"examples/monitoring/alerts.yaml", "examples/monitoring/dashboard.json", "docs/operations.md"} {
		file, err := os.ReadFile(filepath.Join(testenv.Root(t), name))
		must(t, err)
		found := selectors.FindAllStringSubmatch(strings.ReplaceAll(string(file), `\"`, `"`), -1)
		if len(found) == 0 {
			t.Errorf("%s names no metric", name)
		}
		for _, selector := range found {
			series := strings.Join(regexp.MustCompile(`(?m)^(# TYPE )?`+selector[1]+`[ {].*`).FindAllString(metrics, -1), "\n")
			if series == "" {
				t.Errorf("%s: there is no metric %s", name, selector[1])
			}
			for _, label := range labels.FindAllStringSubmatch(selector[2], -1) {
				if label[1] != "job" && !strings.Contains(series, label[1]+"="+label[2]) {
					t.Errorf("%s: %s has no series with %s", name, selector[1], label[0])
				}
			}
		}
	}
}

func TestEveryReplicaReportsTheChargesThatWaitAndWhetherTheStoresAreWhole(t *testing.T) {
	s := newStores(t)
	a, b := s.serve(), s.serve()
	awaitOnBoth := func(line string) {
		t.Helper()
		a.awaitMetric(line)
		b.awaitMetric(line)
	}
	awaitWhole(a, b)

	s.toPostgres.Cut()
	a.expect(consume, ask("durable"), "ok* ok*")
	b.expect(consume, ask("durable"), "ok* limit")
	awaitOnBoth("freqcap_ledger_owed 3")
	awaitOnBoth("freqcap_stores_whole 0")
	s.toPostgres.Restore()
	awaitOnBoth("freqcap_ledger_owed 0")
	awaitOnBoth("freqcap_stores_whole 1")

	s.toRedis.Cut()
	awaitOnBoth("freqcap_stores_whole 0")
	s.toRedis.Restore()
	awaitOnBoth("freqcap_stores_whole 1")
}
