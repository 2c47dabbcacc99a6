// Package service tests the main job on the real binary, as a user would run it.
package service

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const adminKey = "a-key-for-the-service-tests"

// The caps are long, so that no window ends during a test.
const caps = `policies:
  - {name: fixed, action: fixed, limit: 37, per: 30d, algorithm: fixed}
  - {name: calendar, action: calendar, limit: 37, per: year, algorithm: calendar}
  - {name: sliding, action: sliding, limit: 37, per: 30d, algorithm: sliding}
  - {name: bucket, action: bucket, limit: 37, per: 300d, algorithm: token_bucket}
  - {name: volatile, action: volatile, limit: 37, per: 30d, algorithm: sliding, durable: false}
`

var durableActions = []string{"fixed", "calendar", "sliding", "bucket"}

type replica struct {
	*testenv.Process
	t   *testing.T
	url string
}

func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testenv.Binary(t), args...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}
	return cmd
}

// serve starts a replica on the caps above, with a deadline that a busy machine keeps.
func serve(t *testing.T, args ...string) *replica {
	t.Helper()
	address := testenv.FreeAddr(t)
	cmd := command(t, append([]string{"serve", "--listen", address, "--admin-key", adminKey, "--deadline", "5s", "--bootstrap", "-"}, args...)...)
	cmd.Stdin = strings.NewReader(caps)
	r := &replica{Process: testenv.Start(t, cmd), t: t, url: "http://" + address}
	r.Await(t, func() error { return r.expect(http.StatusOK, http.MethodGet, "/readyz", "", "") })
	return r
}

var web = &http.Client{Transport: &http.Transport{MaxConnsPerHost: 200, MaxIdleConnsPerHost: 200}}

func (r *replica) call(method, path, key, body string) (*http.Response, []byte, error) {
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := web.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response, answer, err
}

func (r *replica) expect(status int, method, path, key, body string) error {
	response, answer, err := r.call(method, path, key, body) //nolint:bodyclose // call has closed it
	if err == nil && response.StatusCode != status {
		err = fmt.Errorf("%s %s %.60s: got %s: %s", method, path, body, response.Status, answer)
	}
	if err == nil && status >= 400 && response.Header.Get("Content-Type") != "application/problem+json" {
		err = fmt.Errorf("%s %s %.60s: got no problem document: %s", method, path, body, answer)
	}
	return err
}

func post[T any](r *replica, path, body string) (answer T) {
	r.t.Helper()
	response, text, err := r.call(http.MethodPost, path, adminKey, body) //nolint:bodyclose // call has closed it
	if err != nil || response.StatusCode != http.StatusOK || json.Unmarshal(text, &answer) != nil {
		r.t.Errorf("POST %s: %v: %s", path, err, text)
	}
	return answer
}

// race sends consumes to the replicas all at once, and returns how many were allowed.
func race(calls int, action string, replicas ...*replica) int64 {
	var (
		allowed atomic.Int64
		all     sync.WaitGroup
	)
	for i := range calls {
		r := replicas[i%len(replicas)]
		all.Go(func() {
			d := post[client.Decision](r, "/v1/consume", `{"action":"`+action+`","subject":"u1"}`)
			if d.Degraded {
				r.t.Errorf("an answer was degraded:\n%s", r.Output())
			}
			if d.Allowed {
				allowed.Add(1)
			}
		})
	}
	all.Wait()
	return allowed.Load()
}

func TestTheQuickStartIsAllowedAndThenRefused(t *testing.T) {
	testenv.Program(t, "curl")
	cmd := command(t, "serve", "--listen", "127.0.0.1:0", "--bootstrap", filepath.Join(testenv.Root(t), "examples", "policies.yaml"))
	process := testenv.Start(t, cmd)
	var line string
	process.Await(t, func() error {
		if _, line, _ = strings.Cut(process.Output(), "  curl "); !strings.HasSuffix(line, "\n") {
			return errors.New("it has printed no curl line")
		}
		return nil
	})
	for _, want := range []string{`"allowed":true`, `"allowed":false`} {
		if out, err := exec.Command("sh", "-c", "curl -s --noproxy '*' "+line).CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("got %s (%v), want %s", out, err, want)
		}
	}
	for _, name := range []string{"admin-key", "freqcap.db"} {
		if info, err := os.Stat(filepath.Join(cmd.Dir, "freqcap-data", name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not private: %v", name, err)
		}
	}
	second := command(t, "serve", "--listen", "127.0.0.1:0", "--data", filepath.Join(cmd.Dir, "freqcap-data"))
	if out, err := second.CombinedOutput(); err == nil || !strings.Contains(string(out), "another freqcap is using") {
		t.Errorf("a second server on the same folder said: %s", out)
	}
	if process.Signal(syscall.SIGTERM); process.Wait() != 0 {
		t.Errorf("it did not stop cleanly:\n%s", process.Output())
	}
}

func TestRacingReplicasAdmitExactlyTheCapAndRememberIt(t *testing.T) {
	redis, postgres := testenv.Redis(t), testenv.Postgres(t)
	one, two := serve(t, "--redis", redis.URL, "--postgres", postgres), serve(t, "--redis", redis.URL, "--postgres", postgres)
	for _, action := range append([]string{"volatile"}, durableActions...) {
		if got := race(1000, action, one, two); got != 37 {
			t.Errorf("%s: %d of 1,000 racing calls were allowed, want 37", action, got)
		}
	}
	if err := redis.Client().FlushAll(t.Context()).Err(); err != nil {
		t.Fatal(err)
	}
	// A new replica has no flood in its memory to answer from.
	three := serve(t, "--redis", redis.URL, "--postgres", postgres)
	for _, action := range durableActions {
		if got := race(100, action, three, one, two); got != 0 {
			t.Errorf("%s: %d calls were allowed after FLUSHALL", action, got)
		}
	}
	if got := race(1, "volatile", three); got != 1 {
		t.Error("FLUSHALL did not empty the counter that is not durable")
	}
}

func TestAnEmbeddedCapOutlivesAKill(t *testing.T) {
	data := t.TempDir()
	first := serve(t, "--data", data)
	for _, action := range durableActions {
		race(30, action, first)
	}
	first.Kill()
	second := serve(t, "--data", data)
	for _, action := range durableActions {
		if got := race(100, action, second); got != 7 {
			t.Errorf("%s: %d more calls were allowed after 30 of 37, want 7", action, got)
		}
	}
}

func TestOtherReplicasLearnOfPoliciesAndKeys(t *testing.T) {
	redis, postgres := testenv.Redis(t), testenv.Postgres(t)
	one, two := serve(t, "--redis", redis.URL, "--postgres", postgres), serve(t, "--redis", redis.URL, "--postgres", postgres)
	post[any](one, "/v1/policies", `{"name": "new", "action": "new", "limit": 0, "per": "1m", "algorithm": "fixed"}`)
	key := post[map[string]any](one, "/v1/keys", `{"name": "shop", "role": "caller"}`)["secret"].(string)
	const body = `{"action":"new","subject":"u1"}`
	two.Await(t, func() error { return two.expect(http.StatusOK, http.MethodPost, "/v1/peek", key, body) })
	if d := post[client.Decision](two, "/v1/peek", body); d.Reason != client.ReasonNever {
		t.Errorf("the new policy is not in force: %+v", d)
	}
	if err := one.expect(http.StatusOK, http.MethodDelete, "/v1/keys/shop", adminKey, ""); err != nil {
		t.Fatal(err)
	}
	two.Await(t, func() error { return two.expect(http.StatusUnauthorized, http.MethodPost, "/v1/peek", key, body) })
}

func TestAWrongRequestIsAProblemAndChargesNothing(t *testing.T) {
	r := serve(t)
	const good = `{"action":"fixed","subject":"u1"}`
	for _, c := range []struct {
		status                  int
		method, path, key, body string
	}{
		{401, "POST", "/v1/consume", "", good},
		{401, "POST", "/v1/consume", "wrong", good},
		{401, "GET", "/metrics", "", ""},
		{404, "POST", "/v1/consumes", adminKey, good},
		{405, "GET", "/v1/consume", adminKey, good},
		{400, "POST", "/v1/consume", adminKey, `{"action":"fixed"}`},
		{400, "POST", "/v1/consume", adminKey, good + good},
		{400, "POST", "/v1/consume?dry_run=true", adminKey, good},
		{400, "POST", "/v1/consume", adminKey, `{"action":"fixed","subject":"u1","costs":2}`},
		{400, "POST", "/v1/peek", adminKey, `{"action":"fixed","subject":"u1","op":"consume"}`},
		{404, "POST", "/v1/refund", adminKey, `{"action":"fixed","subject":"u1","id":"never-sent"}`},
		{413, "POST", "/v1/consume", adminKey, good + strings.Repeat(" ", 64<<10)},
		{400, "POST", "/v1/batch", adminKey, `{"requests":[` + good + `,{]}`},
		{413, "POST", "/v1/batch", adminKey, `{"requests":[` + strings.Repeat(good+",", 1000) + good + `]}`},
	} {
		if err := r.expect(c.status, c.method, c.path, c.key, c.body); err != nil {
			t.Error(err)
		}
	}
	results := post[struct {
		Results []client.Result `json:"results"`
	}](r, "/v1/batch", `{"requests":[`+good+`,{"action":"fixed"},{"cost":"x"},{"op":"peek","action":"fixed","subject":"u1"}]}`).Results
	if len(results) != 4 || *results[0].Remaining != 36 || results[1].Error.Status != 400 || results[2].Error.Status != 400 || *results[3].Remaining != 36 {
		t.Errorf("the batch was answered %+v", results)
	}
	_, metrics, _ := r.call(http.MethodGet, "/metrics", adminKey, "") //nolint:bodyclose // call has closed it
	if text := string(metrics); !strings.Contains(text, `freqcap_decisions_total{op="consume",reason="ok"} 1`+"\n") || strings.Contains(text+r.Output(), "u1") {
		t.Errorf("the metrics miss the one consume, or they or the log name its subject:\n%s", text)
	}
}

func TestTheCommandsExitByTheDecision(t *testing.T) {
	r := serve(t)
	for _, c := range []struct {
		line   string
		status int
		says   string
	}{
		{"consume fixed u1 --id a --cost 30", 0, "Allowed."},
		{"peek fixed u1 --cost 8", 1, "Refused by fixed; try again in"},
		{"consume fixed u1 --cost 8 --partial --json", 0, `"granted": 7`},
		{"settle fixed u1 --id a --cost 10 --json", 0, `"remaining": 20`},
		{"refund fixed u1 --id a --json", 0, `"remaining": 30`},
		{"record fixed u1 --cost 99 -a plan=pro", 0, "Done."},
		{"consume fixed u1 --cost 38", 1, "no wait would help"},
		{"reset fixed u1 --policy fixed --json", 0, `"remaining": 37`},
		{"consume fixed", 2, "subject"},
		{"version", 0, "freqcap "},
	} {
		cmd := command(t, strings.Fields(c.line)...)
		cmd.Env = append(cmd.Env, "FREQCAP_SERVER="+r.url, "FREQCAP_KEY="+adminKey)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != c.status || !strings.Contains(string(out), c.says) {
			t.Errorf("%s: exit %d, want %d and %q:\n%s", c.line, cmd.ProcessState.ExitCode(), c.status, c.says, out)
		}
	}
}
