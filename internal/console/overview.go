package console

import (
	"cmp"
	"encoding/json/v2"
	"slices"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/words"
	"github.com/freqcap/freqcap/wire"
)

// overviewRows is the length of each list in the overview.
const overviewRows = 6

func first[T any](items []T, n int) []T { return items[:min(n, len(items))] }

func (c *Console) overview(v *visit) error {
	traffic, trafficErr := c.admin.Traffic(v.ctx(), v.Caller, v.trafficQuery("", false))
	inForce, policiesErr := c.admin.Snapshot(v.ctx(), v.Caller)
	uncapped, actionsErr := c.admin.Actions(v.ctx(), v.Caller, admin.ActionFilter{Span: v.span(), NoPolicy: true})
	audits, auditsErr := c.admin.Audits(v.ctx(), v.Caller)
	if err := cmp.Or(trafficErr, policiesErr, actionsErr, auditsErr); err != nil {
		return err
	}
	var findings []audit.Finding
	for _, a := range audits.Items {
		findings = append(findings, a.Open...)
	}
	gravity := []string{audit.Critical, audit.Warning, audit.Notice}
	slices.SortStableFunc(findings, func(a, b audit.Finding) int {
		return slices.Index(gravity, a.Severity) - slices.Index(gravity, b.Severity)
	})
	return v.show("overview", struct {
		Traffic        audit.Traffic
		Busiest        []audit.Series
		Uncapped       []audit.Action
		Findings       []audit.Finding
		Policies, Open int
		Health         Health
		Command        string
	}{traffic, first(traffic.Policies, overviewRows), first(uncapped.Items, overviewRows), first(findings, overviewRows-1),
		len(inForce.Policies), len(findings), c.config.Health(), v.firstCall(inForce.Policies)})
}

// firstCall returns a command that asks for a decision, to paste into a shell.
func (v *visit) firstCall(policies []*policy.Policy) string {
	request, address := wire.Request{Action: "rename_username", Subject: "u42"}, "http://"+v.r.Host
	if len(policies) > 0 {
		request.Action = policies[0].Spec.Action[0]
	}
	if v.secure() {
		address = "https://" + v.r.Host
	}
	body, _ := json.Marshal(request) // a policy's action is valid text
	return "curl " + words.ShellQuote(address+"/v1/consume") + " -H \"Authorization: Bearer $KEY\" \\\n  -d " + words.ShellQuote(string(body))
}
