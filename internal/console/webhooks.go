package console

import (
	"strings"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
)

func (c *Console) webhooks(v *visit) error {
	page, err := c.admin.Webhooks(v.ctx(), v.Caller)
	if err != nil {
		return err
	}
	return v.show("webhooks", page.Items)
}

func (c *Console) deliveries(v *visit) error {
	page, err := c.admin.Deliveries(v.ctx(), v.Caller, v.r.PathValue("name"))
	if err != nil {
		return err
	}
	return v.show("deliveries", map[string]any{"Webhook": v.r.PathValue("name"), "Deliveries": page.Items})
}

func (c *Console) testWebhook(v *visit) error {
	name := v.r.PathValue("name")
	if _, err := c.admin.TestWebhook(v.ctx(), v.Caller, name); err != nil {
		return err
	}
	return v.goTo("/webhooks/"+name, "A test alert is on its way. Reload to see what comes of it.")
}

func (c *Console) setWebhook(v *visit) (*dialog, error) {
	return &dialog{Title: "Set a webhook", Button: "Save webhook", Home: "/webhooks",
		Text: "Alerts are posted to its URL, and signed. If a webhook has this name already, it is changed and keeps its secret.",
		Fields: []field{
			{Name: "name", Label: "Name", Required: true, Placeholder: "on-call"},
			{Name: "url", Label: "URL", Required: true, Placeholder: "https://alerts.example.com/freqcap"},
			{Name: "events", Label: "Events", Lines: len(audit.Events), Value: strings.Join(audit.Events, "\n"), Hint: "One a line."},
			{Name: "spike", Label: "Least refusals in a minute that make a spike", Placeholder: number(audit.DefaultSpikeMin)},
		},
		submit: func() error {
			if v.Get("spike") != "" && v.number("spike") < 1 {
				return fault.Invalid.Errorf("a spike is a whole number of refusals, 1 or more")
			}
			w, err := c.admin.SetWebhook(v.ctx(), v.Caller, admin.Webhook{Name: strings.TrimSpace(v.Get("name")),
				URL: strings.TrimSpace(v.Get("url")), Events: split(v.Get("events"), "\n"), SpikeMin: int64(v.number("spike"))})
			switch {
			case err != nil:
				return err
			case w.Secret == "":
				return v.goTo("/webhooks", "The webhook "+w.Name+" is changed.")
			}
			return v.show("secret", secret{Title: "The webhook " + w.Name + " is ready", Secret: w.Secret, Home: "/webhooks",
				Text: "This secret signs its alerts. Copy it now, as it is not shown again."})
		}}, v.need(catalog.RoleAdmin)
}

func (c *Console) deleteWebhook(v *visit) (*dialog, error) {
	name := v.r.PathValue("name")
	return &dialog{Title: "Delete " + name + "?", Button: "Delete webhook", Danger: true, Home: "/webhooks",
		Text: "The alerts that wait for it are dropped.",
		submit: func() error {
			if err := c.admin.DeleteWebhook(v.ctx(), v.Caller, name); err != nil {
				return err
			}
			return v.goTo("/webhooks", "The webhook "+name+" is deleted.")
		}}, v.need(catalog.RoleAdmin)
}
