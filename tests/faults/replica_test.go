package faults_test

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

const adminKey = "only-for-the-fault-tests-on-loopback"

// replica is a freqcap process. It keeps its address when it is started again.
type replica struct {
	*testenv.Process
	t    *testing.T
	addr string
	url  string
	web  *http.Client
	args []string
}

// defaultDeadline is freqcap's own, for the tests that show what fits within it.
const defaultDeadline = "500ms"

// launch starts a replica without waiting for it. Its deadline is generous, unless flags say otherwise.
func launch(t *testing.T, postgres, redis, policies string, flags ...string) *replica {
	t.Helper()
	r := &replica{t: t, addr: testenv.FreeAddr(t), web: &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}}
	t.Cleanup(r.web.CloseIdleConnections)
	file := filepath.Join(t.TempDir(), "policies.yaml")
	must(t, os.WriteFile(file, []byte(policies), 0o600))
	r.url = "http://" + r.addr
	r.args = append([]string{"serve", "--listen", r.addr, "--postgres", postgres, "--redis", redis, "--data", t.TempDir(),
		"--admin-key", adminKey, "--bootstrap", file, "--deadline", "5s"}, flags...)
	r.start()
	return r
}

// serve starts a replica, and waits until it is ready.
func serve(t *testing.T, postgres, redis, policies string, flags ...string) *replica {
	t.Helper()
	return launch(t, postgres, redis, policies, flags...).ready()
}

func freqcap(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testenv.Binary(t), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FREQCAP_") })
	return cmd
}

func (r *replica) start() { r.Process = testenv.Start(r.t, freqcap(r.t, r.args...)) }

// kill ends the replica's present process with kill -9. Unlike the method value r.Kill, r.kill
// can be kept for later: it is not tied to the process that ran when it was taken.
func (r *replica) kill() { r.Kill() }

// stop sends SIGTERM, and expects a clean exit.
func (r *replica) stop() {
	r.t.Helper()
	r.Signal(syscall.SIGTERM)
	code := r.Wait()
	if code != 0 {
		r.t.Errorf("exit status %d after SIGTERM:\n%s", code, r.Output())
	}
}

// restartSkewed replaces the process with one whose clock is wrong.
func (r *replica) restartSkewed(s skewed) {
	r.Kill()
	s.Listen = r.addr
	settings, err := json.Marshal(s)
	must(r.t, err)
	program, err := os.Executable()
	must(r.t, err)
	cmd := exec.Command(program)
	cmd.Env = append(os.Environ(), skewedEnv+"="+string(settings))
	r.Process = testenv.Start(r.t, cmd)
}

func (r *replica) ready() *replica {
	r.t.Helper()
	r.Await(r.t, func() error { return r.call(http.MethodGet, "/readyz", nil, nil) })
	return r
}

// refusesToStart expects the process to end in failure, having said each of these things.
func (r *replica) refusesToStart(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		r.awaitLog(text)
	}
	if code := r.Wait(); code != 2 {
		r.t.Fatalf("exit status %d, want 2:\n%s", code, r.Output())
	}
}

func (r *replica) awaitLog(text string) {
	r.t.Helper()
	await(r.t, func() error {
		return unless(strings.Contains(r.Output(), text), "the log lacks %q:\n%s", text, r.Output())
	})
}

// statusError is an answer other than 200.
type statusError struct {
	status int
	body   string
}

func (e statusError) Error() string { return fmt.Sprintf("%d %s", e.status, e.body) }

// statusOf returns the HTTP status behind an error of call, or 0 if no answer came.
func statusOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	e, _ := err.(statusError) //nolint:errorlint // call never wraps it
	return e.status
}

// call reads the answer into a *string as it is, and into anything else as JSON.
func (r *replica) call(method, path string, body []byte, answer any) error {
	request, err := http.NewRequest(method, r.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+adminKey)
	response, err := r.web.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch raw, isRaw := answer.(*string); {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		return statusError{response.StatusCode, string(text)}
	case isRaw:
		*raw = string(text)
	case answer != nil:
		return json.Unmarshal(text, answer)
	}
	return nil
}

func (r *replica) post(path string, body, answer any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return r.call(http.MethodPost, path, text, answer)
}

func (r *replica) try(op client.Op, request client.Request) (d client.Decision, err error) {
	err = r.post("/v1/"+string(op), request, &d)
	return d, err
}

type (
	batch struct {
		Requests []client.Request `json:"requests"`
	}
	batchAnswer struct {
		Results []client.Result `json:"results"`
	}
)

func (r *replica) batch(requests []client.Request) ([]client.Result, error) {
	var answer batchAnswer
	err := r.post("/v1/batch", batch{requests}, &answer)
	return answer.Results, err
}

// expect makes a call for each word of want, such as "ok ok* limit": a reason, starred if the
// answer is degraded, or the status of a problem.
func (r *replica) expect(op client.Op, request client.Request, want string) {
	r.t.Helper()
	var got []string
	for range strings.Fields(want) {
		got = append(got, verdict(r.try(op, request)))
	}
	if strings.Join(got, " ") != want {
		r.t.Fatalf("%s %+v: got %q, want %q; the log says:\n%s", op, request, got, want, r.Output())
	}
}

func verdict(d client.Decision, err error) string {
	switch {
	case err != nil:
		return strconv.Itoa(statusOf(err))
	case d.Degraded:
		return string(d.Reason) + "*"
	}
	return string(d.Reason)
}

// counter returns how a key stands: in the ledger, if its policy is durable.
func (r *replica) counter(policy string, key ...string) (limit client.Limit, err error) {
	query := url.Values{"policy": {policy}, "key": key}
	err = r.call(http.MethodGet, "/v1/counters?"+query.Encode(), nil, &limit)
	return limit, err
}

// used waits until the counter can be read.
func (r *replica) used(policy, key string) int64 {
	r.t.Helper()
	var limit client.Limit
	await(r.t, func() (err error) {
		limit, err = r.counter(policy, key)
		return err
	})
	return limit.Used
}

func (r *replica) metrics() (text string) {
	r.t.Helper()
	must(r.t, r.call(http.MethodGet, "/metrics", nil, &text))
	return text
}

// awaitMetric waits for a line of /metrics, such as "freqcap_replicas 2".
func (r *replica) awaitMetric(line string) {
	r.t.Helper()
	await(r.t, func() error { return unless(strings.Contains(r.metrics(), "\n"+line+"\n"), "/metrics lacks %q", line) })
}

// awaitWhole waits until every replica says that either store may now fail: both answer, and neither
// lacks a charge that the other has.
func awaitWhole(replicas ...*replica) {
	for _, r := range replicas {
		r.t.Helper()
		r.awaitMetric("freqcap_ledger_owed 0")
		await(r.t, func() error {
			return unless(!strings.Contains(r.metrics(), "\nfreqcap_stores_whole 0\n"), "the stores are not whole")
		})
	}
}
