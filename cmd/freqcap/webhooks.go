package main

import (
	"context"
	"net/http"
	"strings"

	"github.com/freqcap/freqcap/internal/admin"
)

type webhooksCmd struct {
	List       webhooksList       `cmd:"" default:"withargs" help:"List the webhooks."`
	Set        webhooksSet        `cmd:"" help:"Add a webhook and print its secret, or change one."`
	Test       webhooksTest       `cmd:"" help:"Send a webhook a test alert."`
	Deliveries webhooksDeliveries `cmd:"" help:"List a webhook's latest alerts, and what came of them."`
	Delete     webhooksDelete     `cmd:"" help:"Delete a webhook, with the alerts that wait for it."`
}

func (*webhooksCmd) Help() string {
	return `Examples:

  freqcap webhooks set on-call https://alerts.example.com/freqcap --event audit.found
  freqcap webhooks deliveries on-call`
}

type webhooksList struct {
	output
	remote
}

func (c *webhooksList) Run(ctx context.Context, t *terminal) error {
	var page admin.Page[admin.Webhook]
	if err := c.call(ctx, http.MethodGet, "/v1/webhooks", nil, nil, &page); err != nil {
		return err
	}
	return c.show(t, page, func() {
		table(t, "NAME URL EVENTS SPIKE-MIN AUTHOR", page.Items, func(w admin.Webhook) []string {
			return []string{w.Name, w.URL, strings.Join(w.Events, ", "), whole(w.SpikeMin), w.Author}
		})
	})
}

// oneWebhook belongs to the commands on a single webhook.
type oneWebhook struct {
	Name string `arg:"" help:"The webhook's name."`
	output
	remote
}

func (c *oneWebhook) path() string { return "/v1/webhooks/" + segment(c.Name) }

type webhooksSet struct {
	oneWebhook
	URL      string   `arg:"" help:"Where to post alerts."`
	Event    []string `placeholder:"TYPE" help:"Only ban.started, refusals.spiked or audit.found; all by default."`
	SpikeMin int64    `placeholder:"N" help:"The least number of refusals by one policy in a minute that makes a spike; 100 by default."`
}

func (c *webhooksSet) Run(ctx context.Context, t *terminal) error {
	var w admin.Webhook
	if err := c.call(ctx, http.MethodPost, "/v1/webhooks", nil, admin.Webhook{Name: c.Name, URL: c.URL, Events: c.Event, SpikeMin: c.SpikeMin}, &w); err != nil {
		return err
	}
	return c.show(t, w, func() {
		if t.note("The webhook %s hears of %s.", w.Name, strings.Join(w.Events, ", ")); w.Secret != "" {
			t.note("Its signing secret is shown only now:")
			t.line("%s", w.Secret)
		}
	})
}

type webhooksTest struct{ oneWebhook }

func (c *webhooksTest) Run(ctx context.Context, t *terminal) error {
	var d admin.Delivery
	if err := c.call(ctx, http.MethodPost, c.path()+"/test", nil, nil, &d); err != nil {
		return err
	}
	return c.show(t, d, func() { t.line("Queued %s; freqcap webhooks deliveries %s shows what comes of it.", d.ID, c.Name) })
}

type webhooksDeliveries struct{ oneWebhook }

func (c *webhooksDeliveries) Run(ctx context.Context, t *terminal) error {
	var page admin.Page[admin.Delivery]
	if err := c.call(ctx, http.MethodGet, c.path()+"/deliveries", nil, nil, &page); err != nil {
		return err
	}
	return c.show(t, page, func() {
		table(t, "AT EVENT STATE ATTEMPTS OUTCOME NEXT ID", page.Items, func(d admin.Delivery) []string {
			return []string{localTime(d.At), d.Event, d.State, whole(d.Attempts), d.Outcome, localTime(d.Next), d.ID}
		})
	})
}

type webhooksDelete struct{ oneWebhook }

func (c *webhooksDelete) Run(ctx context.Context, t *terminal) error {
	var nothing struct{}
	if err := c.call(ctx, http.MethodDelete, c.path(), nil, nil, &nothing); err != nil {
		return err
	}
	return c.show(t, nothing, func() { t.line("Deleted the webhook %s.", c.Name) })
}
