package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
)

// policyRow is a policy in a list, with its traffic.
type policyRow struct {
	*policy.Policy
	Traffic audit.Series
}

func (c *Console) policies(v *visit) error {
	inForce, err := c.admin.Snapshot(v.ctx(), v.Caller)
	if err != nil {
		return err
	}
	traffic, err := c.admin.Traffic(v.ctx(), v.Caller, v.trafficQuery("", true))
	if err != nil {
		return err
	}
	var list struct {
		Rows             []policyRow
		All, Found, Page int
		More             bool
	}
	list.All = len(inForce.Policies)
	words := strings.Fields(strings.ToLower(v.Get("q")))
	found := slices.DeleteFunc(inForce.Policies, func(p *policy.Policy) bool {
		return v.Get("mode") != "" && v.Get("mode") != string(p.Mode) || len(words) > 0 && !mentions(p, words)
	})
	list.Found, list.Page = len(found), max(1, min(v.number("page"), (len(found)+pageSize-1)/pageSize))
	found = found[(list.Page-1)*pageSize:]
	list.More = len(found) > pageSize
	for _, p := range first(found, pageSize) {
		row := policyRow{Policy: p}
		if i := slices.IndexFunc(traffic.Policies, func(s audit.Series) bool { return s.Policy == p.Name }); i >= 0 {
			row.Traffic = traffic.Policies[i]
		}
		list.Rows = append(list.Rows, row)
	}
	return v.show("policies", list)
}

// mentions reports whether each word is in the policy's text, or is an action that it matches.
func mentions(p *policy.Policy, words []string) bool {
	text := strings.ToLower(strings.Join(append([]string{p.Name, p.Sentence(), p.Spec.Description, p.Spec.Message}, p.Spec.Action...), "\n"))
	return !slices.ContainsFunc(words, func(word string) bool {
		return !strings.Contains(text, word) && !slices.ContainsFunc(p.Spec.Action, func(pattern string) bool { return policy.MatchAction(pattern, word) })
	})
}

func (c *Console) exportPolicies(v *visit) error {
	file, err := c.admin.Export(v.ctx(), v.Caller)
	if err != nil {
		return err
	}
	return v.download("policies.yaml", "application/yaml", file)
}

type policyPage struct {
	admin.Policy
	YAML     string
	Traffic  audit.Traffic
	Versions []version
	Older    string
}

// version is a version of a policy, with what it changed.
type version struct {
	admin.Policy
	Change admin.Change
}

const versionsShown = 10

func (c *Console) policy(v *visit) error {
	name := v.r.PathValue("name")
	latest, err := c.admin.Versions(v.ctx(), v.Caller, name, admin.Paging{Limit: 1})
	if err != nil {
		return err
	}
	page := policyPage{Policy: latest.Items[0]}
	text, err := policy.FormatOne(page.Spec)
	if page.YAML = string(text); err == nil && !page.Deleted {
		page.Traffic, err = c.admin.Traffic(v.ctx(), v.Caller, v.trafficQuery(name, false))
	}
	versions, listErr := c.admin.Versions(v.ctx(), v.Caller, name, admin.Paging{Cursor: v.Get("cursor"), Limit: versionsShown})
	if err := cmp.Or(err, listErr); err != nil {
		return err
	}
	page.Older = versions.Next
	for _, p := range versions.Items {
		change, err := c.admin.Difference(v.ctx(), v.Caller, name, 0, p.Version)
		if err != nil && fault.KindOf(err) != fault.NotFound { // a restricted key may not see the version before
			return err
		}
		page.Versions = append(page.Versions, version{p, change})
	}
	return v.show("policy", page)
}

func (c *Console) setMode(v *visit) error {
	p, err := c.admin.Policy(v.ctx(), v.Caller, v.r.PathValue("name"), v.number("replaces"))
	if err != nil {
		return err
	}
	mode := policy.Mode(v.Get("mode"))
	outcome, err := c.admin.PutPolicy(v.ctx(), v.Caller, inMode(p.Spec, mode), v.number("replaces"), v.options())
	return v.clicked(outcome, mode, err)
}

func (c *Console) restore(v *visit) error {
	p, err := c.admin.Policy(v.ctx(), v.Caller, v.r.PathValue("name"), v.number("version"))
	if err != nil {
		return err
	}
	outcome, err := c.admin.Restore(v.ctx(), v.Caller, p.Name, v.number("version"), v.number("replaces"), v.options())
	return v.clicked(outcome, modeOf(p.Spec), err)
}

// clicked answers a change that was made in one click. It asks again only where recent requests would fail.
func (v *visit) clicked(outcome admin.Outcome, mode policy.Mode, err error) error {
	home := "/policies/" + v.r.PathValue("name")
	switch f, _ := errors.AsType[*fault.Error](err); {
	case err == nil:
		return v.saved(outcome, mode)
	case fault.KindOf(err) == fault.Conflict:
		return v.goTo(home, "Nothing was saved: somebody else has just changed this policy. This is how it stands now.")
	case f != nil && len(f.Mistakes) > 0 && f.Mistakes[0].Field == "":
		return v.showAs(http.StatusBadRequest, "dialog", &dialog{Title: "Enforce it anyway?", Button: "Enforce anyway", Danger: true, Home: home,
			Text: "Callers would get errors in place of decisions.", Mistake: f.Mistakes[0].Message, Action: link(v.Here(), "force", "yes")})
	}
	return err
}

func (c *Console) deletePolicy(v *visit) (*dialog, error) {
	name := v.r.PathValue("name")
	return &dialog{Title: "Delete " + name + "?", Button: "Delete policy", Danger: true, Home: "/policies/" + name,
		Text:   "It stops at once. Its versions are kept and can be restored, but what it has counted is dropped. To pause it instead, turn it off.",
		Fields: []field{reasonField(false, "")},
		submit: func() error {
			if _, err := c.admin.DeletePolicy(v.ctx(), v.Caller, name, v.number("replaces"), v.options()); err != nil {
				return err
			}
			return v.goTo("/policies/"+name, "The policy is deleted.")
		}}, v.need(catalog.RoleEditor)
}
