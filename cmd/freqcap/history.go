package main

import (
	"context"
	"fmt"
	"net/url"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/words"
)

type historyCmd struct {
	Name   string      `arg:"" optional:"" help:"Only changes to this policy, or this API key."`
	Values []string    `arg:"" optional:"" name:"value" help:"Only those that concern this key of the policy."`
	Kind   string      `placeholder:"KIND" help:"Only one of policy, override, ban, counter, key, erasure and webhook."`
	Author string      `placeholder:"NAME" help:"Only changes made with this API key."`
	From   instantFlag `placeholder:"TIME" help:"Only from this time, such as 2027-01-04."`
	Until  instantFlag `placeholder:"TIME" help:"Only before this time."`
	listFlags
}

func (*historyCmd) Help() string {
	return `Examples:

  freqcap history --kind policy --from 2027-01-04
  freqcap history rename-daily u42`
}

func (c *historyCmd) Run(ctx context.Context, t *terminal) error {
	query := url.Values{"name": {c.Name}, "key": c.Values, "kind": {c.Kind}, "author": {c.Author}}
	c.From.addTo(query, "from")
	c.Until.addTo(query, "until")
	return list(ctx, t, &c.listFlags, "/v1/history", query, "AT AUTHOR DID TO REASON DETAIL", func(e admin.Entry) []string {
		to := e.Name
		if e.Key != nil {
			to += ": " + words.Key(e.Key)
		} else if e.Version != 0 {
			to += fmt.Sprintf(" v%d", e.Version)
		}
		return []string{localTime(e.At), e.Author, e.Deed(), to, e.Reason, e.Summary}
	})
}
