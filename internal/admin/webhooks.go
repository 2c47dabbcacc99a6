package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

const (
	maxWebhooks = 20
	maxURLBytes = 2000
)

var webhookName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)

// Webhook is an address to which alerts are sent. Every call on webhooks needs an admin that is not
// restricted to some actions.
type Webhook struct {
	Name string `json:"name"`
	// URL is shown without its path, which may be a secret.
	URL string `json:"url"`
	// Events defaults to all of them.
	Events []string `json:"events,omitempty"`
	// SpikeMin is the least number of refusals by one policy in a minute that makes a spike.
	SpikeMin int64 `json:"spike_min,omitzero"`
	// Secret signs the alerts. It, Author and At are set by freqcap, and it is shown only when it is made.
	Secret string    `json:"secret,omitempty"`
	Author string    `json:"author,omitempty"`
	At     wire.Time `json:"at,omitzero"`
}

// Delivery is one alert on its way to a webhook.
type Delivery struct {
	ID    string    `json:"id"`
	Event string    `json:"event"`
	At    wire.Time `json:"at"`
	// State is pending, delivered or failed.
	State    string    `json:"state"`
	Attempts int64     `json:"attempts"`
	Next     wire.Time `json:"next,omitzero"`
	// Outcome is what came of the last attempt.
	Outcome string `json:"outcome,omitempty"`
}

func (w *Webhook) check() error {
	address, err := url.Parse(w.URL)
	switch {
	case !webhookName.MatchString(w.Name):
		return fault.Invalid.Errorf("name must be 1 to 64 of a-z, 0-9, dot, dash and underscore, and start with a letter or digit")
	case err != nil || len(w.URL) > maxURLBytes || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http":
		return fault.Invalid.Errorf("url must be an http or https URL of at most %d bytes", maxURLBytes)
	case slices.ContainsFunc(w.Events, func(event string) bool { return !slices.Contains(audit.Events, event) }):
		return fault.Invalid.Errorf("events must be among %s", strings.Join(audit.Events, ", "))
	case w.SpikeMin < 0:
		return fault.Invalid.Errorf("spike_min must be 1 or more")
	case w.Secret != "":
		return fault.Invalid.Errorf("secret is made by freqcap; leave it out")
	}
	return checkText("url", w.URL)
}

func webhookOf(row *store.Webhook) Webhook {
	w := Webhook{Name: row.Name, Events: row.Events, SpikeMin: row.SpikeMin, Author: row.Author, At: instant(row.At)}
	if address, err := url.Parse(row.URL); err == nil {
		if w.URL = address.Scheme + "://" + address.Host; w.URL != row.URL {
			w.URL += "/…"
		}
	}
	return w
}

func readWebhooks(ctx context.Context, caller *catalog.Caller, view store.View) ([]store.Webhook, error) {
	if err := requireUnrestricted(caller, catalog.RoleAdmin, "a webhook"); err != nil {
		return nil, err
	}
	return view.Webhooks(ctx)
}

func findWebhook(all []store.Webhook, name string) (*store.Webhook, error) {
	if i := slices.IndexFunc(all, func(w store.Webhook) bool { return w.Name == name }); i >= 0 {
		return &all[i], nil
	}
	return nil, fault.NotFound.Errorf("there is no webhook named %.100q", name)
}

func (a *Admin) webhook(ctx context.Context, caller *catalog.Caller, name string) (*store.Webhook, error) {
	all, err := readWebhooks(ctx, caller, a.store.View())
	if err != nil {
		return nil, err
	}
	return findWebhook(all, name)
}

// Webhooks lists them by name.
func (a *Admin) Webhooks(ctx context.Context, caller *catalog.Caller) (page Page[Webhook], err error) {
	all, err := readWebhooks(ctx, caller, a.store.View())
	for i := range all {
		page.Items = append(page.Items, webhookOf(&all[i]))
	}
	return page, err
}

// SetWebhook adds a webhook and returns it with its secret, or changes the one of that name, which keeps its own.
func (a *Admin) SetWebhook(ctx context.Context, caller *catalog.Caller, w Webhook) (set Webhook, err error) {
	if err := cmp.Or(requireUnrestricted(caller, catalog.RoleAdmin, "a webhook"), w.check()); err != nil {
		return set, err
	}
	row := store.Webhook{Name: w.Name, URL: w.URL, Events: audit.Events, SpikeMin: cmp.Or(w.SpikeMin, audit.DefaultSpikeMin), Author: caller.Name, At: a.now()}
	if len(w.Events) > 0 {
		row.Events = slices.Compact(slices.Sorted(slices.Values(w.Events)))
	}
	set = webhookOf(&row)
	err = a.store.Edit(ctx, func(e *store.Edit) error {
		all, err := e.Webhooks(ctx)
		if err != nil {
			return err
		}
		if old, _ := findWebhook(all, w.Name); old != nil {
			row.Secret = old.Secret
		} else if len(all) >= maxWebhooks {
			return fault.Invalid.Errorf("there are %d webhooks already, which is the limit", maxWebhooks)
		} else {
			row.Secret = "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text()))
			set.Secret = row.Secret
		}
		if err := e.PutWebhook(ctx, &row); err != nil {
			return err
		}
		return e.Log(ctx, store.Entry{At: row.At, Author: row.Author, Kind: store.WebhookEntry, Verb: "set", Name: row.Name,
			Detail: store.Detail{Summary: strings.Join(row.Events, ", ")}})
	})
	return set, err
}

// DeleteWebhook drops a webhook, with the alerts that wait for it.
func (a *Admin) DeleteWebhook(ctx context.Context, caller *catalog.Caller, name string) error {
	if _, err := a.webhook(ctx, caller, name); err != nil {
		return err
	}
	return a.store.Edit(ctx, func(e *store.Edit) error {
		if err := e.DeleteWebhook(ctx, name); err != nil {
			return err
		}
		return e.Log(ctx, store.Entry{At: a.now(), Author: caller.Name, Kind: store.WebhookEntry, Verb: "delete", Name: name})
	})
}

// TestWebhook queues an alert that tells of nothing.
func (a *Admin) TestWebhook(ctx context.Context, caller *catalog.Caller, name string) (Delivery, error) {
	w, err := a.webhook(ctx, caller, name)
	if err != nil {
		return Delivery{}, err
	}
	row, err := a.auditor.Ping(ctx, w)
	return deliveryOf(&row), err
}

// Deliveries lists the latest hundred alerts of a webhook, newest first.
func (a *Admin) Deliveries(ctx context.Context, caller *catalog.Caller, name string) (page Page[Delivery], err error) {
	if _, err := a.webhook(ctx, caller, name); err != nil {
		return page, err
	}
	rows, err := a.store.Deliveries(ctx, name, DefaultPageSize)
	for i := range rows {
		page.Items = append(page.Items, deliveryOf(&rows[i]))
	}
	return page, err
}

func deliveryOf(row *store.Delivery) Delivery {
	d := Delivery{ID: row.ID, Event: row.Event, At: instant(row.At), State: row.State, Attempts: row.Attempts, Outcome: row.Outcome}
	if row.State == store.Pending {
		d.Next = instant(row.Next)
	}
	return d
}
