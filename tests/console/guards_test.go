package console_test

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/testenv"
)

const rename = "{name: rename, action: rename, limit: 1, per: 1d, algorithm: fixed}"

func TestEveryPageNeedsASessionAndHasNothingInline(t *testing.T) {
	s := start(t, server.Config{})
	p := s.signIn(adminKey)
	inline := regexp.MustCompile(`<style|\s(style|on[a-z]+)=|<script[^>]*>[^<]|(src|href)="(https?:)?//|ZgotmplZ|are generated`)
	for _, path := range pages {
		if to := (person{site: s}).get(path).is(303).header.Get("Location"); !strings.HasPrefix(to, "/sign-in") {
			t.Errorf("%s leads a stranger to %s", path, to)
		}
		page := p.get(path).is(200)
		if csp := page.header.Get("Content-Security-Policy"); !strings.HasPrefix(csp, "default-src 'none'; script-src 'self'; style-src 'self';") {
			t.Errorf("%s has the policy %q", path, csp)
		}
		if found := inline.FindString(page.body); found != "" {
			t.Errorf("%s holds %q", path, found)
		}
	}
	home := p.get("/").is(200, "Get started")
	s.send("GET", home.find(`src="(/assets/[^"]+\.js)"`), "").is(200, "addEventListener")
	p.get("/nothing").is(404, "no page at this address")
	p.get("/v1/nothing").is(404, `"status":404`)
	s.send("GET", "/nothing", "").is(404, `"status":404`)
}

func TestRolesDecideWhatIsOfferedAndDone(t *testing.T) {
	s := start(t, server.Config{}, rename)
	person{site: s}.post("/sign-in", url.Values{"key": {s.newKey("service", "caller")}}).is(403, "has the role caller")
	for rank, role := range []string{"viewer", "support", "editor", "admin"} {
		p := s.signIn(s.newKey("a-"+role, role))
		for _, c := range []struct {
			needs             int
			page, offer, path string
			done              int
		}{
			{1, "/bans", "New ban", "/bans/set?policy=rename&key=u1", 303},
			{1, "/overrides", "New override", "/overrides/set?policy=rename&key=u1", 303},
			{2, "/policies/rename", "Switch to shadow", "/policies/rename/mode?replaces=1&mode=enforce", 303},
			{2, "/policies", "New policy", "/editor", 200},
			{2, "/audits", "Run now", "/audits/hygiene/run", 303},
			{3, "/", "API keys", "/keys/create", 200},
			{3, "/subjects?q=u9", "Erase", "/subjects/erase?subject=u9", 303},
		} {
			form := url.Values{"reason": {"why"}, "lasts": {"1h"}, "limit": {"2"}, "name": {"k"}, "role": {"viewer"}, "base": {"{}"}}
			if page, done := p.get(c.page).is(200), p.post(c.path, form); rank >= c.needs {
				page.is(200, c.offer)
				done.is(c.done)
			} else {
				page.lacks(c.offer)
				done.is(403)
			}
		}
	}
}

func TestARestrictedKeySeesOnlyItsActions(t *testing.T) {
	s := start(t, server.Config{}, rename, "{name: push, action: push.a, limit: 1, per: 1d, algorithm: fixed}")
	s.decides("rename", "u1", "ok", "limit")
	p := s.signIn(s.api("POST", "/v1/keys", `{"name": "team", "role": "admin", "actions": ["push.*"]}`).find(`"secret": ?"([^"]+)"`))
	for _, path := range append(pages, "/subjects?q=u1", "/policies/push", "/bans/set") {
		p.get(path).is(200).lacks(">rename<", "Run now")
	}
	p.get("/policies/rename").is(404)
	p.post("/editor", p.get("/editor?policy=push").form("action", "rename", "do", "save enforce")).is(200, "restricted to the actions push.*")
}

func TestOtherSitesAreRefused(t *testing.T) {
	s := start(t, server.Config{}, rename)
	p := s.signIn(adminKey)
	for _, path := range []string{"/policies/rename/mode?replaces=1&mode=off", "/sign-in", "/sign-out"} {
		for _, from := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}} {
			p.post(path, url.Values{"key": {adminKey}}, from...).is(403, "came from another site")
		}
	}
	p.get("/policies/rename").is(200, "Enforced").lacks("version-2")
	for back, want := range map[string]string{"/audits": "/audits", "//other.example": "/", `/\other.example`: "/", "/\t/other.example": "/", "https://other.example": "/"} {
		if to := p.post("/sign-in", url.Values{"key": {adminKey}, "back": {back}}).header.Get("Location"); to != want {
			t.Errorf("back=%q leads to %q", back, to)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	s := start(t, server.Config{}, `{name: rename, action: rename, limit: 1, per: 1d, algorithm: fixed, message: "</textarea><img src=x>"}`)
	p := s.signIn(adminKey)
	const subject = `=cmd()"><img src=x>名字`
	s.decides("rename", subject, "ok", "limit")
	for _, path := range []string{"/bans/set", "/overrides/set"} {
		p.post(path, url.Values{"policy": {"rename"}, "key": {subject}, "reason": {subject}, "lasts": {"1h"}, "limit": {"1"}}).is(303)
	}
	eventually(func() bool { return strings.Contains(p.get("/reports").body, "名字") })
	query := url.QueryEscape(subject)
	for _, path := range []string{"/subjects?q=" + query, "/bans", "/overrides", "/history", "/reports", "/policies?q=" + query,
		"/policies/rename", "/editor?policy=rename", "/bans/lift?policy=rename&key=" + query} {
		p.get(path).is(200, "&lt;img src=x&gt;").lacks("<img src=x>")
	}
	p.get("/reports/top-refused/csv").is(200, `"'=cmd()`)
}

func TestSessionsSpanReplicasAndEnd(t *testing.T) {
	var ahead atomic.Int64
	config := server.Config{Postgres: testenv.Postgres(t), Redis: testenv.Redis(t).URL,
		Clock: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }}
	a, b := start(t, config), start(t, config)
	key := a.newKey("ann", "viewer")
	for _, end := range []func(person){
		func(p person) { p.post("/sign-out", nil).is(303) },
		func(person) { ahead.Add(int64(admin.SessionLife)) },
		func(person) { a.api("DELETE", "/v1/keys/ann", "").is(200) },
	} {
		p := a.signIn(key)
		if strings.Contains(p.cookie, strings.TrimPrefix(key, "fc_")) {
			t.Fatal("the cookie holds the key")
		}
		elsewhere := person{b, p.cookie}
		elsewhere.get("/history").is(200, "ann")
		end(p)
		elsewhere.get("/history").is(303)
		p.get("/history").is(303)
	}
}

func TestTheCookieIsSecureUnderTLS(t *testing.T) {
	p := person{site: start(t, server.Config{})}
	for scheme, want := range map[string]string{"http": "; HttpOnly; SameSite=Lax", "https": "; HttpOnly; Secure; SameSite=Lax"} {
		if cookie := p.post("/sign-in", url.Values{"key": {adminKey}}, "X-Forwarded-Proto", scheme).header.Get("Set-Cookie"); !strings.HasSuffix(cookie, want) {
			t.Errorf("over %s the cookie is %s", scheme, cookie)
		}
	}
}

func TestWrongKeysAreLimitedAndLockNobodyOut(t *testing.T) {
	now := time.Now()
	s := start(t, server.Config{Clock: func() time.Time { return now }})
	for i := range 12 {
		key := fmt.Sprint("wrong-key-", i)
		person{site: s}.post("/sign-in", url.Values{"key": {key}}).is(map[bool]int{true: 401, false: 429}[i < 10]).lacks(key)
	}
	s.signIn(adminKey).get("/").is(200)
}
