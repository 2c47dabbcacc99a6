package console

import (
	"cmp"
	"slices"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
)

// overviewRows is the length of each list in the overview.
const overviewRows = 6

func first[T any](items []T, n int) []T { return items[:min(n, len(items))] }

func (c *Console) overview(v *visit) error {
	traffic, trafficErr := c.admin.Traffic(v.ctx(), v.Caller, v.trafficQuery("", false))
	policies, policiesErr := c.admin.Policies(v.ctx(), v.Caller, "")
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
	address := "http://" + v.r.Host
	if v.r.TLS != nil {
		address = "https://" + v.r.Host
	}
	action := "rename_username"
	if len(policies.Items) > 0 {
		action = policies.Items[0].Spec.Action[0]
	}
	return v.show("overview", struct {
		Traffic         audit.Traffic
		Busiest         []audit.Series
		Uncapped        []audit.Action
		Findings        []audit.Finding
		Policies, Open  int
		Health          Health
		Address, Action string
	}{traffic, first(traffic.Policies, overviewRows), first(uncapped.Items, overviewRows), first(findings, overviewRows-1),
		len(policies.Items), len(findings), c.config.Health(), address, action})
}
