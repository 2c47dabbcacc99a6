// Package console_test uses the console as people do: in a browser, and over plain HTTP.
package console_test

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const adminKey = "the-admin-key-of-the-tests"

// pages lists what an admin can open on any installation.
var pages = []string{"/", "/?span=1h", "/policies", "/new-policy", "/editor", "/editor?template=plans", "/subjects", "/subjects?q=nobody",
	"/overrides", "/bans", "/reports", "/reports/at-cap", "/reports/fan-out", "/reports/refunders", "/reports/shadow",
	"/reports/traffic?span=30d", "/audits", "/audits/abuse/runs", "/history", "/keys", "/keys/create"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for what is recorded behind an answer. What follows it must check that it came.
func eventually(recorded func() bool) {
	for deadline := time.Now().Add(patience); !recorded() && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
}

// site is a running replica.
type site struct {
	t                 testing.TB
	address, adminKey string
}

func start(t testing.TB, config server.Config, policies ...string) site {
	config.Data, config.AdminKey, config.Deadline = t.TempDir(), adminKey, server.MaxDeadline
	if policies != nil {
		config.Bootstrap = []byte("policies: [" + strings.Join(policies, ",\n") + "]")
	}
	s := must(server.New(config))
	web := httptest.NewServer(s.Handler)
	t.Cleanup(func() { web.Close(); succeeds(t, s.Close(context.Background())) })
	succeeds(t, s.Start(t.Context()))
	return site{t, web.URL, adminKey}
}

type answer struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// send follows no redirect. The headers are names and values in turn.
func (s site) send(method, path, body string, headers ...string) answer {
	r := must(http.NewRequest(method, s.address+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	succeeds(s.t, err)
	defer response.Body.Close()
	return answer{s.t, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (s site) api(method, path, body string) answer {
	return s.send(method, path, body, "Authorization", "Bearer "+s.adminKey, "Content-Type", "application/json")
}

func (s site) newKey(name, role string) string {
	return s.api("POST", "/v1/keys", fmt.Sprintf(`{"name": %q, "role": %q}`, name, role)).find(`"secret": ?"([^"]+)"`)
}

// decides consumes once for each reason, which must be the answer's.
func (s site) decides(action, subject string, reasons ...string) {
	s.t.Helper()
	for _, reason := range reasons {
		body := fmt.Sprintf(`{"action": %q, "subject": %q, "attrs": {"trust": 0}}`, action, subject)
		s.api("POST", "/v1/consume", body).is(200, `"reason":"`+reason+`"`)
	}
}

func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("status %d, want %d:\n%s", a.status, status, a.main())
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Fatalf("no %q in:\n%s", text, a.main())
		}
	}
	return a
}

func (a answer) lacks(texts ...string) {
	a.t.Helper()
	for _, text := range texts {
		if strings.Contains(a.body, text) {
			a.t.Errorf("%q is in:\n%s", text, a.main())
		}
	}
}

func (a answer) main() string { return a.body[max(0, strings.Index(a.body, "<main")):] }

func (a answer) find(pattern string) string {
	a.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(a.body)
	if match == nil {
		a.t.Fatalf("nothing matches %s in:\n%s", pattern, a.main())
	}
	return match[1]
}

var control = regexp.MustCompile(`(?s)<input[^>]* name="([^"]+)" value="([^"]*)"([^>]*)>|<textarea[^>]* name="([^"]+)"[^>]*>\n(.*?)</textarea>|<select name="([^"]+)"(.*?)</select>`)

// form returns what a browser would send of the page's controls, with some replaced: names and values in turn.
func (a answer) form(typed ...string) url.Values {
	values := url.Values{}
	add := func(name, value string) {
		values.Add(name, strings.ReplaceAll(html.UnescapeString(value), "\n", "\r\n"))
	}
	for _, m := range control.FindAllStringSubmatch(a.body, -1) {
		switch {
		case m[4] != "":
			add(m[4], m[5])
		case m[6] != "":
			chosen := regexp.MustCompile(`value="([^"]*)" selected|$`).FindStringSubmatch(m[7])
			add(m[6], chosen[1])
		case !strings.Contains(m[0], `type="radio"`) || strings.Contains(m[3], "checked"):
			add(m[1], m[2])
		}
	}
	for i := 0; i < len(typed); i += 2 {
		values.Set(typed[i], typed[i+1])
	}
	return values
}

// person is somebody with a cookie.
type person struct {
	site
	cookie string
}

func (s site) signIn(key string) person {
	s.t.Helper()
	a := person{site: s}.post("/sign-in", url.Values{"key": {key}}).is(303)
	cookie, _, _ := strings.Cut(a.header.Get("Set-Cookie"), ";")
	return person{s, cookie}
}

func (p person) get(path string) answer {
	return p.send("GET", path, "", "Cookie", p.cookie, "Accept", "text/html")
}

func (p person) post(path string, form url.Values, headers ...string) answer {
	return p.send("POST", path, form.Encode(), append([]string{"Cookie", p.cookie, "Content-Type", "application/x-www-form-urlencoded"}, headers...)...)
}
