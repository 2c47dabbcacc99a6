package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExplainReportAndEraseFromTheCommandLine(t *testing.T) {
	m := startManaged(t)
	m.expect(renameFile(1), "apply -", 0)
	for _, subject := range []string{"a/b%2F", "..", "=1+1"} {
		m.expect("", "consume rename "+subject, 0)
		m.expect("", "consume rename "+subject, 1)
		m.expect("", "explain "+subject, 0, "rename v1  "+subject, "1/1", "refuses (limit) until", "charged", "refused")
	}
	m.expect("", "report", 0, "at-cap")
	m.expect("", "report top-refused --last 1h", 0, "REFUSED", "a/b%2F")
	m.expect("", "report top-refused --csv", 0, "policy,key,refused", "rename,'=1+1,1,")
	m.expect("", "report nope", 2, "there are top-refused")
	m.rest("GET /v1/reports/at-cap?format=csv&policy=rename", "", 200, "'=1+1")
	m.rest("GET /v1/reports/traffic?from=2001-01-01T00:00:00Z", "", 400, "at most 400 days")
	m.rest("GET /v1/traffic?step=1h", "", 200, `"total":{"decisions":6,"allowed":3,"refused":3`)
	m.rest("GET /v1/subjects/%00", "", 400, "NUL")

	m.expect("", "erase a/b%2F --reason asked", 0, "Erased. Counters and receipts: 1; charges: 1;")
	m.expect("", "consume rename a/b%2F", 0)
	m.expect("", "history --kind erasure", 0, "asked")
}

func TestExplainSaysHowToReadABucket(t *testing.T) {
	m := startManaged(t)
	m.expect(renameFile(1)+"  - {name: search, action: search, limit: 1, per: 1h, algorithm: token_bucket, burst: 3}\n", "apply -", 0)
	for _, action := range []string{"rename", "search", "search"} {
		m.expect("", "consume "+action+" u1", 0)
	}
	m.expect("", "explain u1", 0, "2/1", "Under search the limit is a rate.")
	if out := m.expect("", "explain u1 --policy rename", 0); strings.Contains(out, "is a rate") {
		t.Errorf("a window is explained as a bucket:\n%s", out)
	}
}

func TestBacktestFromTheCommandLine(t *testing.T) {
	m := startManaged(t)
	m.expect(renameFile(3), "apply -", 0)
	for range 3 {
		m.expect("", "consume rename u1", 0)
	}
	m.expect(renameFile(1), "apply - --dry-run", 0, "Dry run", "Newly refused: 2 events by 1 subject. Newly allowed: 0 events by 0 subjects.", "u1")
	m.expect(renameFile(1), "apply - --dry-run --json", 0, `"dry_run": true`, `"newly_refused"`)
	m.rest("POST /v1/backtests", renameFile(2), 200, `"newly_refused":{"events":1,"subjects":1}`)
	m.rest("GET /v1/backtests/7", "", 404)

	events := filepath.Join(t.TempDir(), "events.csv")
	for file, want := range map[string]string{
		"time,action,subject\n2027-01-04T10:00:00Z,rename,x\n2027-01-04T09:00:00Z,rename,x\n": "Newly refused: 1 event by",
		"time,action,subject\nsoon,rename,x\n":                                                "failed: line 2",
	} {
		if err := os.WriteFile(events, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		m.expect(renameFile(1), "backtest - --events "+events, 2*strings.Count(want, "failed"), want)
	}
}

func TestAuditsAndWebhooksFromTheCommandLine(t *testing.T) {
	m := startManaged(t)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	m.expect("", "webhooks set ops "+receiver.URL+"/token", 0, "whsec_")
	m.expect("", "webhooks set ops nowhere", 2, "http or https")
	if listed := m.expect("", "webhooks --json", 0, "ops"); strings.Contains(listed, "token") || strings.Contains(listed, "whsec_") {
		t.Errorf("a secret is listed: %s", listed)
	}
	m.expect("", "consume stray u1", 0)
	m.expect("", "audits run verify", 0, "Checked 0 charges")
	m.expect("", "audits run hygiene", 1, "No policy names the action stray")
	m.expect("", "audits", 0, "retention", "No policy names the action stray")
	m.expect("", "audits runs hygiene", 0, "done")
	m.rest("GET /v1/actions?no_policy", "", 200, `"name":"stray"`)
	m.expect("", "webhooks test ops", 0, "Queued")
	m.expect("", "webhooks deliveries ops", 0, "audit.found", "webhook.test")
	m.expect("", "webhooks delete ops", 0)
	m.expect("", "serve --listen 127.0.0.1:0 --audit verify=CRON_TZ=UTC", 2, "the schedule of verify must be")
	m.expect("", "serve postgres://u:secret@db/x", 2, "argument postgres://…@db/x")
	m.expect("", "serve --listen 127.0.0.1:0 --retention 1h", 2, "at least a day")
}
