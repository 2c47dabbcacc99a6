package gateways

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/freqcap/freqcap/freqcaptest"
)

type answer struct {
	status int
	header http.Header
	body   string
}

// send makes one request. Headers are written "Name: value".
func send(t *testing.T, method, url, body string, headers ...string) answer {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	check(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	response, err := http.DefaultClient.Do(r)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return answer{response.StatusCode, response.Header, string(text)}
}

// expect checks the status, and that each text is in the body or, as "Name: value", in the headers.
func (a answer) expect(t *testing.T, status int, texts ...string) {
	t.Helper()
	ok := a.status == status
	for _, text := range texts {
		name, value, isHeader := strings.Cut(text, ": ")
		ok = ok && (isHeader && a.header.Get(name) == value || !isHeader && strings.Contains(a.body, text))
	}
	if !ok {
		t.Errorf("got %v\nwant %d with %q", a, status, texts)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestGate(t *testing.T) {
	s := freqcaptest.New(t, `policies:
- {name: rename, action: rename, limit: 2, per: day, algorithm: calendar, message: "Wait.\r\nSet-Cookie: a=b",
   tiers: [{when: "has(attrs.level) && attrs.level > 1", limit: 9}]}`)
	gate := func(query string, headers ...string) answer {
		return send(t, http.MethodGet, s.URL+"/v1/gate?"+query, "", append(headers, "Authorization: Bearer "+s.Key)...)
	}
	gate("action=rename&subject=u1&cost=2").expect(t, 204, `RateLimit-Policy: "rename";q=2;w=86400`, `RateLimit: "rename";r=0;t=43200`, "Retry-After: ")
	s.Advance(500 * time.Millisecond)
	gate("action=rename&subject=u1", "X-User: u2").expect(t, 429, "Retry-After: 43200", "Freqcap-Reason: limit", "Cache-Control: no-store", "Wait.", "Set-Cookie: ")
	gate("action=rename&subject=u1&refusal=403").expect(t, 403, "Retry-After: 43200")
	gate("action=rename&subject=u2&cost=3").expect(t, 429, "Retry-After: ", "Freqcap-Reason: never")
	gate("action=rename&subject=u1&attrs.level=2").expect(t, 204, `RateLimit: "rename";r=6;t=43200`)
	gate("action_header=A&subject_header=S&cost_header=C&attrs_header.level=L", "A: rename", "S: u1", "C: 2", "L: 2").
		expect(t, 204, `RateLimit: "rename";r=4;t=43200`)
	gate("action=other").expect(t, 204, "RateLimit: ", "Freqcap-Reason: no_policy")

	gate("action=rename&subject_header=S", "S: a", "S: b").expect(t, 400, "more than once")
	gate("action=rename&subject_header=S").expect(t, 400, "subject")
	gate("action=rename&subject=a&subject=b").expect(t, 400, "more than once")
	gate("action=rename&subject=a&attrs.x=1&attrs_header.x=X").expect(t, 400, "not both")
	gate("action=rename&subject=%ff").expect(t, 400, "UTF-8")
	gate("action=rename&subjet=a").expect(t, 400, "subjet")
	gate("action=rename&subject=a&cost=many").expect(t, 400, "whole number")
	gate("action=rename&subject=a&refusal=200").expect(t, 400, "429 or 403")
	send(t, http.MethodGet, s.URL+"/v1/gate?action=rename", "").expect(t, 401)
	send(t, http.MethodGet, s.URL+"/v1/gate?action=rename&refusal=403", "").expect(t, 500, "API key")
}
