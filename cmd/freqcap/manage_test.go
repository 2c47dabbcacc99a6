package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freqcap/freqcap/internal/server"
)

// managed is an embedded server that commands reach with the admin key in its data folder.
type managed struct {
	t         *testing.T
	url, data string
}

func startManaged(t *testing.T) managed {
	data := t.TempDir()
	s, err := server.New(server.Config{Data: data})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close(context.Background()) })
	if err := s.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(s.Handler)
	t.Cleanup(web.Close)
	t.Setenv("FREQCAP_SERVER", web.URL)
	t.Setenv("FREQCAP_DATA", data)
	t.Setenv("FREQCAP_KEY", "")
	return managed{t, web.URL, data}
}

// expect runs a command, checks its status and that it printed each of wants, and returns its standard output.
func (m managed) expect(stdin, command string, status int, wants ...string) string {
	m.t.Helper()
	var out, errs strings.Builder
	got := run(m.t.Context(), strings.Split(command, " "), strings.NewReader(stdin), &out, &errs)
	m.check(command, got, status, out.String()+errs.String(), wants)
	return out.String()
}

// rest is expect for a request such as "GET /v1/keys".
func (m managed) rest(call, body string, status int, wants ...string) {
	m.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, err := (&remote{Server: m.url, Data: m.data}).request(m.t.Context(), method, "", nil, []byte(body))
	if err != nil {
		m.t.Fatal(err)
	}
	request.URL, _ = request.URL.Parse(path)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		m.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(response.Body)
	m.check(call, response.StatusCode, status, string(answer), wants)
}

func (m managed) check(what string, got, status int, printed string, wants []string) {
	m.t.Helper()
	wrong := got != status
	for _, want := range wants {
		wrong = wrong || !strings.Contains(printed, want)
	}
	if wrong {
		m.t.Errorf("%s: want status %d and %q; got %d and:\n%s", what, status, wants, got, printed)
	}
}

func renameFile(limit int) string {
	return fmt.Sprintf("policies:\n  - name: rename\n    action: rename\n    limit: %d\n    per: 1d\n    algorithm: fixed\n", limit)
}

func TestPoliciesFromTheCommandLine(t *testing.T) {
	m := startManaged(t)
	m.expect(m.expect("", "export", 0), "apply -", 0, "0 created")
	m.expect(renameFile(1), "apply -", 0, "+ rename (version 1)", "1 created")
	m.expect(renameFile(2), "apply - --dry-run", 0, "limit: 1 → 2", "Usage is kept.", "nothing saved")
	m.expect(renameFile(2), "apply - --reason generous", 0, "~ rename (version 1 → 2)")
	m.expect(m.expect("", "export", 0), "apply - --prune", 0, "1 unchanged")

	wrong := filepath.Join(t.TempDir(), "wrong.yaml")
	if err := os.WriteFile(wrong, []byte(strings.Replace(renameFile(3), "limit", "limti", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	m.expect("", "apply "+wrong, 2, wrong+":4: policy rename")

	m.expect("", "policies --action rename", 0, "rename  2", "twice")
	m.expect("", "policies show rename 1", 0, "limit: 1\n")
	m.expect("", "policies diff rename", 0, "limit: 1 → 2")
	m.expect("", "policies delete rename --replaces 1", 2, "saved by admin", "generous")
	m.expect("", "policies delete rename --dry-run --json", 0, `"usage": "afresh"`)
	m.expect("", "policies delete rename", 0, "1 deleted", "Usage is dropped")
	m.expect("", "policies restore rename 1", 0, "+ rename (version 4)")
	m.expect("", "policies versions rename --max 2", 0, "(deleted)", "There are more")
	m.expect("", "history --kind policy --from 2020-01-01 --json", 0, "first use; restores version 1")
}

func TestSupportFromTheCommandLine(t *testing.T) {
	m := startManaged(t)
	m.expect(renameFile(1), "apply -", 0)
	const subject = "a/b%&\x1b[2J"
	m.expect("", "consume rename "+subject, 0)
	m.expect("", "counters show rename "+subject, 0, `a/b%&\x1b[2J  1     1      0`)
	m.expect("", "overrides set rename "+subject+" --limit 2 --for 1h --reason ticket", 0, "ticket")
	m.expect("", "consume rename "+subject, 0)
	m.expect("", "overrides remove rename "+subject, 0, "Removed")
	m.expect("", "counters clear rename "+subject+" --reason bug --json", 0, `"used": 0`)
	m.expect("", "bans set rename "+subject+" --until 2150-01-01 --reason spam", 0, "2150-01-01 00:00:00")
	m.expect("", "bans", 0, "manual", "spam")
	m.expect("", "consume rename "+subject+" --json", 1, "banned")
	m.expect("", "bans lift rename "+subject, 0, "Lifted")
	m.expect("", "consume rename "+subject, 0)
	if out := m.expect("", "history rename "+subject, 0, "set override", "clear counter", "lift ban"); strings.Contains(out, "\x1b") {
		t.Errorf("the history printed an escape: %q", out)
	}
}

func TestKeysFromTheCommandLine(t *testing.T) {
	m := startManaged(t)
	secret := strings.TrimSpace(m.expect("", "keys create ann+ro@example.com --role viewer --action push.*", 0))
	m.expect("", "keys", 0, "viewer  push.*")
	m.expect("", "policies --key "+secret, 0)
	m.expect("", "keys --key "+secret, 2, "needs the role admin")
	m.expect("", "keys revoke ann+ro@example.com", 0)
	m.expect("", "policies --key "+secret, 2, "revoked")
	m.expect("", "keys revoke admin", 2, "last admin key")
	m.expect("", "migrate", 0, "up to date")

	if _, key, err := (&remote{Server: "https://freqcap.example", Data: m.data}).connection(); err == nil {
		t.Errorf("the local admin key %q would go to another machine", key)
	}
}

func TestManagementOverREST(t *testing.T) {
	m := startManaged(t)
	const apply = `{"name": "apply", "action": "a", "limit": 1, "per": "1h", "algorithm": "fixed"}`
	m.rest("GET /v1/policies", "", 200, `{"items":[]}`)
	m.rest("POST /v1/policies?dryrun=true", apply, 400, "dry_run")
	m.rest("POST /v1/policies?dry_run", apply, 200, `"dry_run":true`)
	m.rest("PUT /v1/policies/other", apply, 400, "the body names apply")
	m.rest("PUT /v1/policies/apply", apply, 200, `"verb":"create"`)
	m.rest("PUT /v1/policies/apply", apply, 409, "replaces=1")
	m.rest("PUT /v1/policies/apply?replaces=1", "name: apply\naction: a\nlimit: 2\nper: 1h\nalgorithm: fixed", 200, `"version":2`)
	m.rest("GET /v1/policies/apply?version=1", "", 200, `"limit":1`)
	m.rest("GET /v1/policies/apply/versions?limit=5000", "", 400, "limit")
	m.rest("GET /v1/policies/%00", "", 400, "NUL")
	m.rest("DELETE /v1/policies/apply", "", 409, "replaces=2")
	m.rest("POST /v1/policies/apply/restore?replaces=2", "", 400, "version is required")
	m.rest("POST /v1/policies/apply?prune=true", "", 400)
	m.rest("POST /v1/overrides?dry_run=true", `{"policy": "apply", "key": 7, "limit": 3, "reason": "r"}`, 400, "dry_run")
	m.rest("POST /v1/overrides", `{"policy": "apply", "key": 7, "limit": -1, "reason": "r"}`, 400, "/limit")
	m.rest("POST /v1/overrides", `{"policy": "apply", "key": 7, "limit": 3, "reason": "r"}`, 200, `"key":["7"]`)
	m.rest("POST /v1/overrides/bulk", `{"items": [`+strings.Repeat("{},", 1<<20)+"{}]}", 413, "names and values")
	m.rest("GET /v1/counters?policy=apply&key=7", "", 200, `"remaining":3`)
	m.rest("GET /v1/history?from=yesterday", "", 400, "from must be a time")
	m.rest("PUT /v1/bans", "", 405, "GET or POST or DELETE")
	m.rest("GET /v1/policies.schema.json", "", 200, "$schema")
}
