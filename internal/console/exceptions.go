package console

import (
	"cmp"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

var lengths = []option{{"1h", "1 hour"}, {"1d", "24 hours"}, {"7d", "7 days"}, {"30d", "30 days"}, {"90d", "90 days"}, {"forever", "Until somebody ends it"}}

func (v *visit) exceptionFilter() admin.ExceptionFilter {
	return admin.ExceptionFilter{Policy: strings.TrimSpace(v.Get("policy")), Ended: v.Get("ended") != "", Paging: v.paging()}
}

func (c *Console) overrides(v *visit) error {
	page, err := c.admin.Overrides(v.ctx(), v.Caller, v.exceptionFilter())
	if err != nil {
		return err
	}
	return v.show("overrides", page)
}

func (c *Console) bans(v *visit) error {
	page, err := c.admin.Bans(v.ctx(), v.Caller, v.exceptionFilter())
	if err != nil {
		return err
	}
	return v.show("bans", page)
}

// Ended reports whether an override or ban with this end is over.
func (v *visit) Ended(until wire.Time) bool { return !until.IsZero() && !until.After(v.now) }

// lengthField offers some lengths, and first the instant that the address suggests.
func (v *visit) lengthField(usual string) field {
	f := field{Name: "lasts", Label: "For how long", Options: lengths, Value: usual}
	if until, err := time.Parse(time.RFC3339Nano, v.Get("until")); err == nil {
		f.Value = v.Get("until")
		f.Options = append([]option{{f.Value, "Until the counter is empty again, " + v.clockText(until)}}, lengths...)
	}
	return f
}

func (c *Console) exception(v *visit) (admin.Exception, error) {
	target, err := c.chosen(v)
	x := admin.Exception{Target: target, Reason: v.Get("reason"), For: v.Get("lasts")}
	if until, err := time.Parse(time.RFC3339Nano, x.For); err == nil {
		x.For, x.Until = "", wire.Time{Time: until}
	}
	return x, err
}

func (c *Console) setOverride(v *visit) (*dialog, error) {
	fields, err := c.targetFields(v)
	title, text := v.aboutTarget("Override the limit", "of"), "The override takes the place of the policy's limit and its tiers. What is used so far still counts."
	if v.Get("extra") != "" {
		title, text = v.aboutTarget("One more try", "for"), "This raises the limit to one above what is used so far, and ends by itself."
	}
	if t := v.target(); err == nil && v.r.URL.Query().Has("policy") && len(fields) == 0 {
		var present admin.Page[admin.Override]
		present, err = c.admin.Overrides(v.ctx(), v.Caller, admin.ExceptionFilter{Policy: t.Policy, Key: append(admin.Parts{}, t.Key...)})
		for _, o := range present.Items {
			text += " It replaces the present override of " + number(o.Limit) + " (" + o.Reason + "), which does not come back afterwards."
		}
	}
	limit := field{Name: "limit", Label: "Limit", Required: true, Value: v.Get("limit"), Hint: "A whole number, or unlimited."}
	return &dialog{Title: title, Text: text, Button: "Grant override", Home: "/overrides",
		Fields: append(fields, limit, v.lengthField("1d"), reasonField(true, "Ticket number, and what happened")),
		submit: func() error {
			x, targetErr := c.exception(v)
			limit, limitErr := policy.ParseAmount(v.Get("limit"))
			if err := cmp.Or(targetErr, limitErr); err != nil {
				return err
			}
			o, err := c.admin.SetOverride(v.ctx(), v.Caller, admin.Override{Exception: x, Limit: &limit})
			if err != nil {
				return err
			}
			return v.goTo(v.Back("/overrides"), "The limit under "+o.Policy+" is now "+number(limit)+" for this key.")
		}}, err
}

func (c *Console) setBan(v *visit) (*dialog, error) {
	fields, err := c.targetFields(v)
	return &dialog{Title: v.aboutTarget("Ban", ""), Button: "Ban", Danger: true, Home: "/bans",
		Text:   "While the ban lasts, the policy refuses every request with this key, whatever is left of its limit. A policy in shadow mode only reports it.",
		Fields: append(fields, v.lengthField("7d"), reasonField(true, "What you found")),
		submit: func() error {
			x, err := c.exception(v)
			if err != nil {
				return err
			}
			b, err := c.admin.SetBan(v.ctx(), v.Caller, admin.Ban{Exception: x})
			if err != nil {
				return err
			}
			return v.goTo(v.Back("/bans"), "The ban under "+b.Policy+" is in force.")
		}}, err
}

// ending completes a dialog that asks only for a reason.
func (v *visit) ending(d dialog, needsReason bool, notice string, end func(admin.Target, string) error) (*dialog, error) {
	d.Fields = []field{reasonField(needsReason, "")}
	d.submit = func() error {
		if err := end(v.target(), v.Get("reason")); err != nil {
			return err
		}
		return v.goTo(v.Back(d.Home), notice)
	}
	return &d, v.need(catalog.RoleSupport)
}

func (c *Console) removeOverride(v *visit) (*dialog, error) {
	d := dialog{Title: v.aboutTarget("Remove the override", "of"), Text: "The policy's own limit applies again at once.", Button: "Remove override", Home: "/overrides"}
	return v.ending(d, false, "The override is removed.", func(t admin.Target, reason string) error {
		return c.admin.RemoveOverride(v.ctx(), v.Caller, t, reason)
	})
}

func (c *Console) liftBan(v *visit) (*dialog, error) {
	d := dialog{Title: v.aboutTarget("Lift the ban", "on"), Text: "The limit still applies, and what is used so far still counts.", Button: "Lift ban", Home: "/bans"}
	return v.ending(d, false, "The ban is lifted.", func(t admin.Target, reason string) error {
		return c.admin.LiftBan(v.ctx(), v.Caller, t, reason)
	})
}

func (c *Console) clearCounter(v *visit) (*dialog, error) {
	d := dialog{Title: v.aboutTarget("Clear the counter", "of"), Text: "The whole limit is available again at once. Bans stay.", Button: "Clear counter", Home: "/subjects"}
	return v.ending(d, true, "The counter is cleared.", func(t admin.Target, reason string) error {
		_, err := c.admin.ClearCounter(v.ctx(), v.Caller, t, reason)
		return err
	})
}
