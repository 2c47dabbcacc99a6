package console_test

import (
	"fmt"
	"html"
	"net/url"
	"strings"
	"testing"

	"github.com/freqcap/freqcap/internal/server"
)

func TestTheFormChangesOnlyWhatWasTyped(t *testing.T) {
	policies := []string{
		`{name: p0, action: ["a,b", c], limit: 7, per: 1h30m, algorithm: sliding, slices: 6, shards: 4, durable: false, mode: enforce, by: [subject],
			message: "one\r\ntwo\nthree", when: "attrs.n > 1 &&\n attrs.m < 2", tiers: [{when: "attrs.trust >= 4", limit: unlimited}]}`,
		`{name: p1, action: a, limit: 7, per: 1d, algorithm: calendar, timezone_from: attrs.tz, by: [], distinct: "attrs.x + 'y'", on_error: allow,
			ban: {after: 3, for: [1h, forever]}, when: "!has(attrs.staff) || !attrs.staff"}`,
		`{name: p2, action: a, limit: 7, per: minute, algorithm: token_bucket, warmup: 10s, cost: 1, by: ["subnet(attrs.ip, 16, 48)", action]}`,
	}
	s := start(t, server.Config{}, policies...)
	p := s.signIn(adminKey)
	before := s.api("GET", "/v1/policies.yaml", "").body
	for i := range policies {
		page := p.get(fmt.Sprint("/editor?policy=p", i)).is(200, "The form leaves that as it is")
		page = p.post("/editor", page.form("limit", "8", "do", "review")).is(200, "Counters are kept")
		for _, step := range []string{"yaml", "form"}[:i] {
			page = p.post("/editor", page.form("do", step)).is(200)
		}
		p.post("/editor", page.form("do", "save enforce")).is(303)
	}
	if after := s.api("GET", "/v1/policies.yaml", "").body; after != strings.ReplaceAll(before, "limit: 7", "limit: 8") {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestEveryTemplateIsAPolicy(t *testing.T) {
	p := start(t, server.Config{}).signIn(adminKey)
	for _, name := range []string{"daily", "rolling", "plans", "api", "login", "network", "once", "jobs"} {
		p.post("/editor", p.get("/editor?template="+name).form("do", "save shadow")).is(303)
	}
	p.get("/policies").is(200, "8 policies", "500 where plan is pro", "Each IP network may")
	p.get("/policies?mode=shadow&q=NETWORK").is(200, "1 policy", "sign-ups-per-network")
	p.post("/policies/api-rate/mode?replaces=1&mode=enforce", nil).is(303)
	p.get("/policies?mode=enforce").is(200, "1 policy", "api-rate")
	p.post("/editor", p.get("/editor?template=daily").form("do", "review")).is(200, "Taken by another policy")
}

func TestMistakesStandBesideTheirFields(t *testing.T) {
	p := start(t, server.Config{}).signIn(adminKey)
	page := p.post("/editor", p.get("/editor").form("name", "Bad Name", "message", "typed", "do", "review"))
	page.is(200, `data-live="name">Must be up to`, `data-live="action">Required`, "typed").lacks("Before you save")
	p.post("/editor", page.form("do", "yaml")).is(200, "message: typed", "Line ")
	p.post("/editor", url.Values{"message": {strings.Repeat("x", 1<<20)}}).is(413)
}

func TestASecondEditorLosesNothing(t *testing.T) {
	s := start(t, server.Config{}, rename)
	ann, bob := s.signIn(s.newKey("ann", "editor")), s.signIn(s.newKey("bob", "editor"))
	hers, his := ann.get("/editor?policy=rename"), bob.get("/editor?policy=rename")
	ann.post("/editor", hers.form("limit", "5", "do", "save enforce")).is(303)
	told := bob.post("/editor", his.form("message", "明天再试", "reason", "wording", "do", "save enforce"))
	told.is(200, "ann saved version 2 while you were editing")
	bob.post("/editor", told.form("do", "save enforce")).is(303)
	s.api("GET", "/v1/policies/rename", "").is(200, `"version":3`, `"limit":5`, "明天再试", `"reason":"wording"`)

	ann.post("/policies/rename/mode?replaces=2&mode=off", nil).is(303)
	ann.post("/policies/rename/delete?replaces=3", nil).is(303)
	ann.get("/policies/rename").is(200, "Deleted").lacks("version-5")
	ann.post("/policies/rename/restore?version=3&replaces=4", nil).is(303)
	s.decides("rename", "u1", "ok")
}

func TestEnforcingWhatWouldFailAsksFirst(t *testing.T) {
	s := start(t, server.Config{}, "{name: sms, action: sms, by: [attrs.phone], limit: 1, per: 1d, algorithm: fixed, mode: shadow}")
	p := s.signIn(adminKey)
	s.api("POST", "/v1/consume", `{"action": "sms", "subject": "u1"}`).is(200)
	review := p.get("/editor?policy=sms").form("do", "review")
	eventually(func() bool { return strings.Contains(p.post("/editor", review).body, "Enforce it all the same") })
	asked := p.post("/policies/sms/mode?replaces=1&mode=enforce", nil).is(400, "Enforce it anyway?", "phone")
	p.post(html.UnescapeString(asked.find(`data-sheet method="post" action="([^"]+)"`)), nil).is(303)
	p.get("/policies/sms").is(200, "Enforced")
}
