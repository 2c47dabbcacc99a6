package console

import (
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
)

var roles = []option{
	{string(catalog.RoleViewer), "Viewer: reads everything here"},
	{string(catalog.RoleSupport), "Support: also overrides, bans and clearing counters"},
	{string(catalog.RoleEditor), "Editor: also changes policies"},
	{string(catalog.RoleAdmin), "Admin: also API keys and erasure"},
	{string(catalog.RoleCaller), "Caller: for a service; asks for decisions, and cannot sign in"},
}

func (c *Console) keys(v *visit) error {
	page, err := c.admin.Keys(v.ctx(), v.Caller)
	if err != nil {
		return err
	}
	var working, revoked []admin.Key
	for _, k := range slices.Backward(page.Items) {
		if k.RevokedAt.IsZero() {
			working = append(working, k)
		} else {
			revoked = append(revoked, k)
		}
	}
	return v.show("keys", append(working, revoked...))
}

func (c *Console) createKey(v *visit) (*dialog, error) {
	return &dialog{Title: "Create an API key", Button: "Create key", Home: "/keys",
		Text: "Give each person and each service a key of their own. The history names the key behind every change.",
		Fields: []field{
			{Name: "name", Label: "Name", Required: true, Placeholder: "checkout-service", Hint: "Small letters, digits and . _ @ + -"},
			{Name: "role", Label: "Role", Options: roles},
			{Name: "actions", Label: "Only these actions", Lines: 2, Value: strings.Join(v.Caller.Actions, "\n"),
				Hint: "One a line; * matches anything. Leave it empty for every action."},
			reasonField(false, ""),
		},
		submit: func() error {
			key, err := c.admin.CreateKey(v.ctx(), v.Caller, admin.NewKey{Name: strings.TrimSpace(v.Get("name")),
				Role: catalog.Role(v.Get("role")), Actions: split(v.Get("actions"), "\n"), Reason: v.Get("reason")})
			if err != nil {
				return err
			}
			return v.show("secret", secret{Title: "The key " + key.Name + " is ready", Secret: key.Secret, Home: "/keys",
				Text: "Copy it now. Only its hash is kept, so it cannot be shown again."})
		}}, v.need(catalog.RoleAdmin)
}

func (c *Console) revokeKey(v *visit) (*dialog, error) {
	name := v.Get("name")
	return &dialog{Title: "Revoke " + name + "?", Button: "Revoke key", Danger: true, Home: "/keys",
		Text:   "Calls with this key fail within a second, and whoever signed in with it is signed out. This cannot be undone.",
		Fields: []field{reasonField(false, "")},
		submit: func() error {
			if _, err := c.admin.RevokeKey(v.ctx(), v.Caller, name, v.Get("reason")); err != nil {
				return err
			}
			return v.goTo("/keys", "The key "+name+" is revoked.")
		}}, v.need(catalog.RoleAdmin)
}
