package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/testenv"
)

// ban follows the Ban button in the report's row for a key, and returns the dialog's address.
func (p person) ban(report, key string) string {
	p.t.Helper()
	return html.UnescapeString(p.get(report).find(`<bdi>` + key + `</bdi>.*?href="(/bans/set[^"]+)"`))
}

func TestAReportOffersBanUntilTheKeyIsBanned(t *testing.T) {
	s := start(t, server.Config{}, rename)
	p := s.signIn(adminKey)
	s.decides("rename", "u1", "ok", "limit")
	p.post(p.ban("/reports", "u1"), url.Values{"lasts": {"1h"}, "reason": {"why"}}).is(303)
	for _, path := range []string{"/reports", "/subjects"} {
		p.get(path).is(200, ">Banned<").lacks(">Ban<")
	}
	p.post("/bans/lift?policy=rename&key=u1", nil).is(303)
	p.get("/reports").is(200, ">Ban<").lacks(">Banned<")
	p.post("/policies/rename/delete?replaces=1", nil).is(303)
	p.get("/reports").is(200, "u1").lacks(">Ban<")
}

func TestFanOutBansAnAddressOrASubject(t *testing.T) {
	s := start(t, server.Config{}, "{name: person, action: a, limit: 99, per: 1d, algorithm: fixed}",
		"{name: address, action: a, by: [attrs.ip], limit: 99, per: 1d, algorithm: fixed}",
		"{name: network, action: a, by: ['subnet(attrs.ip, 24, 64)'], limit: 99, per: 1d, algorithm: fixed}")
	consume := func(subject, address string) answer {
		return s.api("POST", "/v1/consume", fmt.Sprintf(`{"action": "a", "subject": %q, "attrs": {"ip": %q}}`, subject, address))
	}
	for i := range 3 {
		consume(fmt.Sprint("puppet", i), "203.0.113.9")
		consume("hopper", fmt.Sprint("198.51.100.", i))
	}
	p := s.signIn(adminKey)
	under := func(policy string) url.Values {
		return url.Values{"policy": {policy}, "lasts": {"1h"}, "reason": {"why"}}
	}

	dialog := p.ban("/reports/fan-out", "203.0.113.9")
	p.get(dialog).is(200, ">address<", ">network, for all of 203.0.113.0/24<").lacks(">person<")
	p.post(dialog, under("person")).is(400, "does not count by this attribute")
	p.post(dialog, under("network")).is(303)
	consume("new", "203.0.113.10").is(200, `"reason":"banned"`)

	dialog = p.ban("/reports/fan-out", "hopper")
	p.get(dialog).is(200, ">person<").lacks(">address<")
	p.post(dialog, under("person")).is(303)
	consume("hopper", "192.0.2.1").is(200, `"reason":"banned"`)
	p.get("/reports/fan-out").is(200, ">Banned<").lacks(">Ban<")
}

func TestPastRunsKeepTheirFindings(t *testing.T) {
	s := start(t, server.Config{}, rename)
	p := s.signIn(adminKey)
	s.decides("stray", "u1", "no_policy")
	p.post("/audits/hygiene/run", nil).is(303)
	eventually(func() bool { return strings.Contains(p.get("/audits").body, "stray") })
	runs := p.get(p.get("/audits").find(`href="(/audits/hygiene/[^"]+)">Past runs`)).is(200, "admin")
	p.get(runs.find(`href="(/audits/hygiene/runs/\d+)"`)).is(200, "stray")
	p.get("/audits/hygiene/runs/x").is(404)
	p.get("/audits/other/runs").is(404)
}

func TestAWebhookIsSetTestedAndDeleted(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	p := start(t, server.Config{}).signIn(adminKey)
	form := func(spike string) url.Values {
		return p.get("/set-webhook").form("name", "on-call", "url", receiver.URL+"/token", "spike", spike)
	}
	p.post("/set-webhook", form("many")).is(400, "whole number", "on-call")
	p.post("/set-webhook", form("")).is(200, "whsec_")
	p.post("/set-webhook", form("7")).is(303)
	p.get("/webhooks").is(200, "on-call", "at least 7 refusals").lacks("/token", "whsec_")
	p.post("/webhooks/on-call/test", nil).is(303)
	eventually(func() bool { return strings.Contains(p.get("/webhooks/on-call").body, "Delivered") })
	p.get("/webhooks/on-call").is(200, "Delivered")
	p.get("/history").is(200, "on-call").lacks("/policies/on-call")
	p.post("/webhooks/on-call/delete", nil).is(303)
	p.get("/webhooks").is(200, "No webhooks")
}

func TestWithPostgresOutOfReachTheConsoleSaysSo(t *testing.T) {
	proxy := testenv.NewProxy(t, testenv.Postgres(t))
	s := start(t, server.Config{Postgres: proxy.URL, Redis: testenv.Redis(t).URL}, rename)
	p := s.signIn(adminKey)
	const says = "The database is out of reach"
	for _, fail := range []func(){proxy.Cut, proxy.Hang} {
		leaving := s.signIn(adminKey)
		fail()
		p.get("/").is(503, says)
		person{site: s}.post("/sign-in", url.Values{"key": {adminKey}}).is(503, says)
		if cookie := leaving.post("/sign-out", nil).is(503, says).header.Get("Set-Cookie"); !strings.Contains(cookie, "Max-Age=0") {
			t.Errorf("after signing out, the cookie is %q", cookie)
		}
		proxy.Restore()
		eventually(func() bool { return p.get("/").status == 200 && !strings.Contains(p.get("/").body, "Out of reach") })
		p.get("/policies/rename").is(200)
	}
}
