package main

import (
	"context"
	"net/http"
	"net/url"

	"github.com/freqcap/freqcap/client"
)

type countersCmd struct {
	Show  countersShow  `cmd:"" help:"Show how one key stands, without charging it."`
	Clear countersClear `cmd:"" help:"Empty one key's counter. Bans stay."`
}

func (*countersCmd) Help() string {
	return `Examples:

  freqcap counters show rename-daily u42
  freqcap counters clear rename-daily u42 --reason "our bug spent it"`
}

type countersShow struct {
	target
	output
	remote
}

func (c *countersShow) Run(ctx context.Context, t *terminal) error {
	return c.standing(ctx, t, http.MethodGet, c.query())
}

func (c *countersShow) standing(ctx context.Context, t *terminal, method string, query url.Values) error {
	var limit client.Limit
	if err := c.call(ctx, method, "/v1/counters", query, nil, &limit); err != nil {
		return err
	}
	return c.show(t, limit, func() { printLimits(t, limit) })
}

type countersClear struct {
	countersShow
	Reason string `required:"" placeholder:"TEXT" help:"Why, for the history."`
}

func (c *countersClear) Run(ctx context.Context, t *terminal) error {
	query := c.query()
	query.Set("reason", c.Reason)
	return c.standing(ctx, t, http.MethodDelete, query)
}
