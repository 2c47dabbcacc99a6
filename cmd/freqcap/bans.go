package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/freqcap/freqcap/internal/admin"
)

type bansCmd struct {
	List bansList `cmd:"" default:"withargs" help:"List the bans that hold now or will."`
	Set  bansSet  `cmd:"" help:"Refuse one key a policy's actions."`
	Lift bansLift `cmd:"" help:"End a key's ban, whether a person or the policy's ladder started it."`
	Load bansLoad `cmd:"" help:"Set many bans from a file."`
}

func (*bansCmd) Help() string {
	return `Examples:

  freqcap bans set sms-per-network 203.0.113.0/24 --for 7d --reason "SMS pumping"
  freqcap bans list sms-per-network
  freqcap bans lift sms-per-network 203.0.113.0/24 --reason "a university"`
}

const banHeader = "POLICY KEY KIND " + exceptionHeader

func banRow(b admin.Ban) []string {
	kind := "manual"
	if b.Rung > 0 {
		kind = fmt.Sprintf("rung %d", b.Rung)
	}
	if b.Shadow {
		kind += " (shadow)"
	}
	return exceptionRow(b.Exception, kind)
}

type bansList struct{ exceptionsList }

func (c *bansList) Run(ctx context.Context, t *terminal) error {
	return list(ctx, t, &c.listFlags, "/v1/bans", c.query(), banHeader, banRow)
}

type bansSet struct {
	target
	setFlags
}

func (c *bansSet) Run(ctx context.Context, t *terminal) error {
	var stored admin.Ban
	if err := c.call(ctx, http.MethodPost, "/v1/bans", nil, admin.Ban{Exception: c.exception(c.target)}, &stored); err != nil {
		return err
	}
	return c.show(t, stored, func() { table(t, banHeader, []admin.Ban{stored}, banRow) })
}

type bansLift struct{ exceptionsEnd }

func (c *bansLift) Run(ctx context.Context, t *terminal) error {
	return c.end(ctx, t, "/v1/bans", "Lifted the ban")
}

type bansLoad struct{ exceptionsLoad }

func (*bansLoad) Help() string {
	return loadHelp + `

  policy,key,for,reason
  sms-per-network,203.0.113.0/24,7d,SMS pumping

  {"policy": "sms-per-network", "key": "203.0.113.0/24", "for": "7d", "reason": "SMS pumping"}`
}

func (c *bansLoad) Run(ctx context.Context, t *terminal) error {
	return load(ctx, t, &c.exceptionsLoad, "/v1/bans/bulk", func(b *admin.Ban) *admin.Exception { return &b.Exception })
}
