package main

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/words"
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
	amount := func(n *int64) string {
		if n == nil {
			return "unlimited"
		}
		return strconv.FormatInt(*n, 10)
	}
	return c.show(t, limit, func() {
		table(t, "POLICY KEY USED LIMIT REMAINING RESETS", []client.Limit{limit}, func(l client.Limit) []string {
			return []string{l.Policy, words.Key(l.Key), amount(&l.Used), amount(l.Limit), amount(l.Remaining), localTime(l.ResetAt)}
		})
	})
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
