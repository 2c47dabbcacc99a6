package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/policy"
)

type overridesCmd struct {
	List   overridesList   `cmd:"" default:"withargs" help:"List the overrides that hold now or will."`
	Set    overridesSet    `cmd:"" help:"Give one key its own limit."`
	Remove overridesRemove `cmd:"" help:"Return a key to the policy's limit."`
	Load   overridesLoad   `cmd:"" help:"Set many overrides from a file."`
}

func (*overridesCmd) Help() string {
	return `Examples:

  freqcap overrides set rename-daily u42 --limit 2 --for 1d --reason "ticket 981"
  freqcap overrides list rename-daily
  freqcap overrides remove rename-daily u42`
}

const overrideHeader = "POLICY KEY LIMIT " + exceptionHeader

func overrideRow(o admin.Override) []string {
	limit := fmt.Sprint(o.Limit)
	if o.Burst != 0 {
		limit += fmt.Sprintf(" (burst %d)", o.Burst)
	}
	return exceptionRow(o.Exception, limit)
}

type overridesList struct{ exceptionsList }

func (c *overridesList) Run(ctx context.Context, t *terminal) error {
	return list(ctx, t, &c.listFlags, "/v1/overrides", c.query(), overrideHeader, overrideRow)
}

type overridesSet struct {
	target
	Limit string `required:"" placeholder:"N" help:"A whole number, or unlimited."`
	Burst int64  `placeholder:"N" help:"What a token bucket holds."`
	setFlags
}

func (c *overridesSet) Run(ctx context.Context, t *terminal) error {
	limit, err := policy.ParseAmount(c.Limit)
	if err != nil {
		return fmt.Errorf("--limit: %w", err)
	}
	var stored admin.Override
	wanted := admin.Override{Exception: c.exception(c.target), Limit: &limit, Burst: c.Burst}
	if err := c.call(ctx, http.MethodPost, "/v1/overrides", nil, wanted, &stored); err != nil {
		return err
	}
	return c.show(t, stored, func() { table(t, overrideHeader, []admin.Override{stored}, overrideRow) })
}

type overridesRemove struct{ exceptionsEnd }

func (c *overridesRemove) Run(ctx context.Context, t *terminal) error {
	return c.end(ctx, t, "/v1/overrides", "Removed the override")
}

type overridesLoad struct{ exceptionsLoad }

func (*overridesLoad) Help() string {
	return loadHelp + `

  policy,key,limit,for,reason
  api-calls,acme,5000,90d,contract

  {"policy": "api-calls", "key": "acme", "limit": 5000, "for": "90d", "reason": "contract"}`
}

func (c *overridesLoad) Run(ctx context.Context, t *terminal) error {
	return load(ctx, t, &c.exceptionsLoad, "/v1/overrides/bulk", func(o *admin.Override) *admin.Exception { return &o.Exception })
}
