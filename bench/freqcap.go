package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/bench/load"
	"github.com/freqcap/freqcap/internal/testenv"
)

const (
	adminKey  = "only-for-the-benchmark-on-loopback"
	plainItem = `{"action":"bench","subject":"u#######"}`
	daily     = "limit: CAP, per: day, algorithm: calendar"
)

// setup is one way to run freqcap. Its zero value is a calendar day that is not
// durable, on Redis and Postgres.
type setup struct {
	durable  bool
	embedded bool
	grpc     bool
	throttle int    // if set, the bytes a second that may reach Postgres
	rule     string // the policy "bench", as YAML fields with commas; CAP stands for the cap
	policies string // the whole list of policies, in place of that one
	item     string // one request, as in load.Wire

	stores  func(s *scope) (redis, postgres string) // their URLs, if not the run's own
	prepare func(s *scope, svc *service, limit int) // runs once it is ready
}

func (b *bench) freqcap(name string, how setup) contender {
	c := contender{name: name, start: b.starter(&b.path.freqcap, how)}
	if b.path.earlier != "" {
		c.startEarlier = b.starter(&b.path.earlier, how)
	}
	return c
}

// starter returns the function that starts the freqcap at a path, which it builds if the path is empty.
func (b *bench) starter(path *string, how setup) func(s *scope, limit int) *service {
	wire := load.Wire{
		Header:  "Authorization: Bearer " + adminKey + "\r\n",
		Item:    cmp.Or(how.item, plainItem),
		Single:  load.Envelope{Path: "/v1/consume"},
		Batch:   load.Envelope{Path: "/v1/batch", Open: `{"requests":[`, Close: "]}"},
		Verdict: `"allowed":`, Yes: "true", Taint: `"degraded"`, Shed: `"status":503`,
	}
	return func(s *scope, limit int) *service {
		svc := &service{addr: testenv.FreeAddr(s)}
		policies := cmp.Or(how.policies, policyLine("bench", "bench", cmp.Or(how.rule, daily), how.durable))
		file := s.file("policies.yaml", "policies:\n"+strings.ReplaceAll(policies, "CAP", fmt.Sprint(limit)))
		cmd := exec.Command(b.built(s, path, "cmd/freqcap"),
			"serve", "--listen", svc.addr, "--admin-key", adminKey, "--bootstrap", file, "--data", testenv.TempDir(s))
		cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FREQCAP_") })
		if how.stores != nil {
			redis, postgres := how.stores(s)
			cmd.Args = append(cmd.Args, "--redis", redis, "--postgres", postgres)
		} else if !how.embedded {
			database := b.postgres.Database(s)
			if how.throttle > 0 {
				proxy := testenv.NewProxy(s, database)
				proxy.Throttle(how.throttle)
				database = proxy.URL
			}
			cmd.Args = append(cmd.Args, "--redis", b.redis.URL, "--postgres", database)
		}
		if how.grpc {
			svc.grpcAddr = testenv.FreeAddr(s)
			cmd.Args = append(cmd.Args, "--grpc-listen", svc.grpcAddr)
		}
		svc.Process = testenv.Start(s, cmd)
		svc.Await(s, svc.isWhole)
		svc.dial = load.HTTP(svc.addr, wire)
		svc.remaining = func(subject int) int { return svc.peek(s, subject) }
		svc.profile = func(seconds int) ([]byte, error) {
			return svc.call(http.MethodGet, fmt.Sprintf("/debug/pprof/profile?seconds=%d", seconds), "")
		}
		if how.prepare != nil {
			how.prepare(s, svc, limit)
		}
		return svc
	}
}

// isWhole returns an error until freqcap is ready and has refilled Redis, which would otherwise fall into the turn.
func (svc *service) isWhole() error {
	if _, err := svc.call(http.MethodGet, "/readyz", ""); err != nil {
		return err
	}
	metrics, err := svc.call(http.MethodGet, "/metrics", "")
	if bytes.Contains(metrics, []byte("\nfreqcap_stores_whole 0")) {
		return errors.New("the stores are not whole")
	}
	return err
}

func policyLine(name, action, rule string, durable bool) string {
	return fmt.Sprintf("- {name: %s, action: %q, durable: %t, %s}\n", name, action, durable, rule)
}

// subjectName is what plainItem calls the subject.
func subjectName(subject int) string { return fmt.Sprintf("u%07d", subject) }

// peek returns what remains to the subject of the action "bench".
func (svc *service) peek(s *scope, subject int) int {
	answer, err := svc.call(http.MethodPost, "/v1/peek", fmt.Sprintf(`{"action":"bench","subject":%q}`, subjectName(subject)))
	s.must(err)
	var decision struct{ Remaining int }
	s.must(json.Unmarshal(answer, &decision))
	return decision.Remaining
}

// call makes one request of freqcap as its admin. Any status but 2xx is an error.
func (svc *service) call(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, "http://"+svc.addr+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+adminKey)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %.300s", method, path, response.Status, answer)
	}
	return answer, err
}
