package admin_test

import (
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/wire"
)

type attempt struct {
	needs catalog.Role
	err   error
}

// attemptOnPolicy makes every call that concerns one policy, which must be at version 1.
func (r *replica) attemptOnPolicy(c *catalog.Caller, name string) map[string]attempt {
	ctx, x := r.t.Context(), exception(name, "u1")
	o, b := override(x, 2), admin.Ban{Exception: x}
	events := []request.Event{{At: r.now.UnixMilli(), Request: wire.Request{Action: name, Subject: "u1"}}}
	draft := audit.Draft{Policies: []policy.Spec{spec(name + " limit: 9")}}
	trial := must(r.StartBacktest(ctx, root, draft))
	return map[string]attempt{
		"Explain":        {catalog.RoleViewer, errOf(r.Explain(ctx, c, audit.ExplainQuery{Subject: "u1", Policy: name}))},
		"Report":         {catalog.RoleViewer, errOf(r.Report(ctx, c, audit.ReportQuery{Name: "fan-out", Policy: name}))},
		"Traffic":        {catalog.RoleViewer, errOf(r.Traffic(ctx, c, audit.TrafficQuery{Policy: name}))},
		"StartBacktest":  {catalog.RoleEditor, errOf(r.StartBacktest(ctx, c, draft))},
		"Backtest":       {catalog.RoleViewer, errOf(r.Backtest(ctx, c, trial.ID))},
		"CancelBacktest": {catalog.RoleEditor, errOf(r.CancelBacktest(ctx, c, trial.ID))},
		"Policy":         {catalog.RoleViewer, errOf(r.Policy(ctx, c, name, 0))},
		"Versions":       {catalog.RoleViewer, errOf(r.Versions(ctx, c, name, admin.Paging{}))},
		"Difference":     {catalog.RoleViewer, errOf(r.Difference(ctx, c, name, 0, 0))},
		"Counter":        {catalog.RoleViewer, errOf(r.Counter(ctx, c, x.Target))},
		"ClearCounter":   {catalog.RoleSupport, errOf(r.ClearCounter(ctx, c, x.Target, "why"))},
		"SetOverride":    {catalog.RoleSupport, errOf(r.SetOverride(ctx, c, o))},
		"SetOverrides":   {catalog.RoleSupport, errOf(r.SetOverrides(ctx, c, admin.Bulk[admin.Override]{Items: []admin.Override{o}}))},
		"RemoveOverride": {catalog.RoleSupport, r.RemoveOverride(ctx, c, x.Target, "")},
		"SetBan":         {catalog.RoleSupport, errOf(r.SetBan(ctx, c, b))},
		"SetBans":        {catalog.RoleSupport, errOf(r.SetBans(ctx, c, admin.Bulk[admin.Ban]{Items: []admin.Ban{b}}))},
		"LiftBan":        {catalog.RoleSupport, r.LiftBan(ctx, c, x.Target, "")},
		"Import":         {catalog.RoleEditor, errOf(r.Import(ctx, c, events))},
		"PutPolicy":      {catalog.RoleEditor, errOf(r.PutPolicy(ctx, c, spec(name), 1, none))},
		"Restore":        {catalog.RoleEditor, errOf(r.Restore(ctx, c, name, 1, 1, none))},
		"Apply":          {catalog.RoleEditor, errOf(r.Apply(ctx, c, file(name), false, admin.Options{DryRun: true}))},
		"DeletePolicy":   {catalog.RoleEditor, errOf(r.DeletePolicy(ctx, c, name, 1, none))},
	}
}

func TestEveryCallNeedsItsRole(t *testing.T) {
	ctx, r := t.Context(), start(t, storetest.SQLite(t))
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	for rank, role := range catalog.Roles {
		c := &catalog.Caller{Name: "x", Role: role}
		equal(t, c.CanDecide(), role != catalog.RoleViewer)
		r.apply(string(role))
		attempts := r.attemptOnPolicy(c, string(role))
		attempts["Policies"] = attempt{catalog.RoleViewer, errOf(r.Policies(ctx, c, ""))}
		attempts["Try"] = attempt{catalog.RoleViewer, errOf(r.Try(ctx, c, spec("a"), admin.Trial{Request: wire.Request{Action: "a", Subject: "u1"}, Times: 1}))}
		attempts["Export"] = attempt{catalog.RoleViewer, errOf(r.Export(ctx, c))}
		attempts["Snapshot"] = attempt{catalog.RoleViewer, errOf(r.Snapshot(ctx, c))}
		attempts["Overrides"] = attempt{catalog.RoleViewer, errOf(r.Overrides(ctx, c, admin.ExceptionFilter{}))}
		attempts["Bans"] = attempt{catalog.RoleViewer, errOf(r.Bans(ctx, c, admin.ExceptionFilter{}))}
		attempts["History"] = attempt{catalog.RoleViewer, errOf(r.History(ctx, c, admin.HistoryFilter{}))}
		attempts["Reports"] = attempt{catalog.RoleViewer, errOf(r.Reports(ctx, c))}
		attempts["Actions"] = attempt{catalog.RoleViewer, errOf(r.Actions(ctx, c, admin.ActionFilter{}))}
		attempts["Audits"] = attempt{catalog.RoleViewer, errOf(r.Audits(ctx, c))}
		attempts["AuditRuns"] = attempt{catalog.RoleViewer, errOf(r.AuditRuns(ctx, c, "abuse", admin.Paging{}))}
		attempts["AuditRun"] = attempt{catalog.RoleViewer, errOf(r.AuditRun(ctx, c, "abuse", must(r.RunAudit(ctx, root, "abuse")).ID))}
		attempts["RunAudit"] = attempt{catalog.RoleEditor, errOf(r.RunAudit(ctx, c, "hygiene"))}
		attempts["Backtests"] = attempt{catalog.RoleViewer, errOf(r.Backtests(ctx, c, admin.Paging{}))}
		attempts["Erase"] = attempt{catalog.RoleAdmin, errOf(r.Erase(ctx, c, audit.Erasure{Subject: "u1", Reason: "asked"}))}
		attempts["SetWebhook"] = attempt{catalog.RoleAdmin, errOf(r.SetWebhook(ctx, c, admin.Webhook{Name: "w", URL: receiver.URL}))}
		attempts["Webhooks"] = attempt{catalog.RoleAdmin, errOf(r.Webhooks(ctx, c))}
		attempts["TestWebhook"] = attempt{catalog.RoleAdmin, errOf(r.TestWebhook(ctx, c, "w"))}
		attempts["Deliveries"] = attempt{catalog.RoleAdmin, errOf(r.Deliveries(ctx, c, "w"))}
		attempts["DeleteWebhook"] = attempt{catalog.RoleAdmin, r.DeleteWebhook(ctx, c, "w")}
		attempts["Keys"] = attempt{catalog.RoleAdmin, errOf(r.Keys(ctx, c))}
		attempts["CreateKey"] = attempt{catalog.RoleAdmin, errOf(r.CreateKey(ctx, c, admin.NewKey{Name: "k", Role: catalog.RoleCaller}))}
		attempts["RevokeKey"] = attempt{catalog.RoleAdmin, errOf(r.RevokeKey(ctx, c, "k", ""))}
		for name, a := range attempts {
			if allowed := rank >= slices.Index(catalog.Roles, a.needs); allowed && a.err != nil || !allowed && fault.KindOf(a.err) != fault.Forbidden {
				t.Errorf("%s by a %s: %v", name, role, a.err)
			}
		}
		for method := range reflect.TypeOf(r.Admin).Methods() {
			if _, tried := attempts[method.Name]; !tried && slices.Contains(slices.Collect(method.Type.Ins()), reflect.TypeOf(c)) {
				t.Fatalf("%s takes a caller, and is missing from this test", method.Name)
			}
		}
	}
}

func TestARestrictedKeyKeepsToItsActions(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		ctx, team := t.Context(), &catalog.Caller{Name: "team", Role: catalog.RoleAdmin, Actions: []string{"push.*"}}
		r.apply("login", "both action: [push.a, login]", "push.a", "push.b", "moved action: login", "gone")
		r.apply("moved action: push.c")
		must(r.DeletePolicy(ctx, root, "gone", 1, none))
		must(r.CreateKey(ctx, root, admin.NewKey{Name: "wide", Role: catalog.RoleCaller}))
		for _, name := range []string{"login", "both"} {
			must(r.SetOverride(ctx, root, override(exception(name, "u1"), 5)))
			must(r.SetBan(ctx, root, admin.Ban{Exception: exception(name, "u1")}))
			for call, a := range r.attemptOnPolicy(team, name) {
				if kind := fault.KindOf(a.err); kind != fault.NotFound && kind != fault.Forbidden {
					t.Errorf("%s on %s: %v", call, name, a.err)
				}
			}
		}
		equal(t, r.history(team, admin.HistoryFilter{Paging: admin.Paging{Limit: 2}}), []string{"root create policy push.a", "root create policy push.b"})
		equal(t, []int{
			len(must(r.Policies(ctx, team, "")).Items),
			len(must(r.Versions(ctx, team, "moved", admin.Paging{})).Items),
			len(must(r.Overrides(ctx, team, admin.ExceptionFilter{})).Items),
			len(must(r.Bans(ctx, team, admin.ExceptionFilter{Policy: "login"})).Items),
			len(must(r.Keys(ctx, team)).Items),
		}, []int{3, 1, 0, 0, 0})

		for _, grab := range []string{"login action: push.x", "gone action: push.x", "push.a action: 'push*'"} {
			fails(t, errOf(r.Apply(ctx, team, file(grab), false, none)), fault.Forbidden, "restricted to the actions push.*")
		}
		fails(t, errOf(r.Restore(ctx, team, "moved", 1, 2, none)), fault.NotFound, "no version 1")
		fails(t, errOf(r.RevokeKey(ctx, team, "wide", "")), fault.NotFound, "wide")
		fails(t, errOf(r.CreateKey(ctx, team, admin.NewKey{Name: "k", Role: catalog.RoleCaller})), fault.Forbidden, "new key")
		must(r.CreateKey(ctx, team, admin.NewKey{Name: "k", Role: catalog.RoleCaller, Actions: []string{"push.a"}}))

		for call, a := range r.attemptOnPolicy(team, "push.a") {
			if a.err != nil {
				t.Errorf("%s on its own policy: %v", call, a.err)
			}
		}
		equal(t, verbs(must(r.Apply(ctx, team, file("push.b"), true, none))), []string{"unchanged push.b 1", "delete moved 3"})
	})
}
