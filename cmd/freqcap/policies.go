package main

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/policy"
)

type policiesCmd struct {
	List     policiesList     `cmd:"" default:"withargs" help:"List the policies, each as a sentence."`
	Show     policiesShow     `cmd:"" help:"Print one policy."`
	Versions policiesVersions `cmd:"" help:"List the versions of a policy, newest first."`
	Diff     policiesDiff     `cmd:"" help:"Show the difference between two versions."`
	Restore  policiesRestore  `cmd:"" help:"Make an earlier version current, as a new version."`
	Delete   policiesDelete   `cmd:"" help:"Delete a policy. Its versions, overrides and bans are kept."`
}

func (*policiesCmd) Help() string {
	return `Examples:

  freqcap policies --action rename_username
  freqcap policies versions rename-daily
  freqcap policies diff rename-daily 1 3
  freqcap policies restore rename-daily 1 --reason "too strict"`
}

// policyName is the first argument of a command about one policy.
type policyName struct {
	Name string `arg:"" help:"The policy's name."`
}

func (n policyName) path(below string) string {
	return "/v1/policies/" + segment(n.Name) + below
}

type policiesList struct {
	Action string `help:"Only the policies that match this action."`
	output
	remote
}

func (c *policiesList) Run(ctx context.Context, t *terminal) error {
	var page admin.Page[admin.Policy]
	if err := c.call(ctx, http.MethodGet, "/v1/policies", url.Values{"action": {c.Action}}, nil, &page); err != nil {
		return err
	}
	return c.show(t, page, func() {
		table(t, "NAME VERSION MODE RULE", page.Items, func(p admin.Policy) []string {
			return []string{p.Name, strconv.Itoa(p.Version), string(cmp.Or(p.Spec.Mode, policy.Enforce)), p.Sentence}
		})
	})
}

type policiesShow struct {
	policyName
	Version int `arg:"" optional:"" help:"A version; the current one by default."`
	output
	remote
}

func (c *policiesShow) Run(ctx context.Context, t *terminal) error {
	var p admin.Policy
	if err := c.call(ctx, http.MethodGet, c.path(""), url.Values{"version": {strconv.Itoa(c.Version)}}, nil, &p); err != nil {
		return err
	}
	document, err := policy.FormatOne(p.Spec)
	if err != nil {
		return err
	}
	return c.show(t, p, func() {
		t.line("# %s", rule(p))
		t.line("# Version %d, by %s at %s. %s", p.Version, p.Author, localTime(p.At), p.Reason)
		for line := range strings.Lines(string(document)) {
			t.line("%s", strings.TrimSuffix(line, "\n"))
		}
	})
}

func rule(p admin.Policy) string {
	if p.Deleted {
		return "(deleted)"
	}
	return p.Sentence
}

type policiesVersions struct {
	policyName
	listFlags
}

func (c *policiesVersions) Run(ctx context.Context, t *terminal) error {
	return list(ctx, t, &c.listFlags, c.path("/versions"), url.Values{}, "VERSION AT AUTHOR REASON RULE", func(p admin.Policy) []string {
		return []string{strconv.Itoa(p.Version), localTime(p.At), p.Author, p.Reason, rule(p)}
	})
}

type policiesDiff struct {
	policyName
	From int `arg:"" optional:"" help:"A version; the one before the latest by default."`
	To   int `arg:"" optional:"" help:"Another; the latest by default."`
	output
	remote
}

func (c *policiesDiff) Run(ctx context.Context, t *terminal) error {
	var change admin.Change
	query := url.Values{"from": {strconv.Itoa(c.From)}, "to": {strconv.Itoa(c.To)}}
	if err := c.call(ctx, http.MethodGet, c.path("/diff"), query, nil, &change); err != nil {
		return err
	}
	return c.show(t, change, func() { printChange(t, change) })
}

// replaceFlags belongs to a command that replaces the current version of one policy.
type replaceFlags struct {
	Replaces int `placeholder:"VERSION" help:"Fail unless this is still the current version."`
	changeFlags
}

func (f *replaceFlags) replace(ctx context.Context, t *terminal, method string, name policyName, below string, query url.Values) error {
	if f.Replaces == 0 {
		var latest admin.Page[admin.Policy]
		if err := f.call(ctx, http.MethodGet, name.path("/versions"), url.Values{"limit": {"1"}}, nil, &latest); err != nil {
			return err
		}
		for _, p := range latest.Items {
			f.Replaces = p.Version
		}
	}
	query.Set("replaces", strconv.Itoa(f.Replaces))
	return f.change(ctx, t, method, name.path(below), query, nil)
}

type policiesRestore struct {
	policyName
	Version int `arg:"" help:"The version to restore."`
	replaceFlags
}

func (c *policiesRestore) Run(ctx context.Context, t *terminal) error {
	return c.replace(ctx, t, http.MethodPost, c.policyName, "/restore", url.Values{"version": {strconv.Itoa(c.Version)}})
}

type policiesDelete struct {
	policyName
	replaceFlags
}

func (c *policiesDelete) Run(ctx context.Context, t *terminal) error {
	return c.replace(ctx, t, http.MethodDelete, c.policyName, "", url.Values{})
}
