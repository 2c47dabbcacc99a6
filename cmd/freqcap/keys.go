package main

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
)

type keysCmd struct {
	List   keysList   `cmd:"" default:"withargs" help:"List the API keys."`
	Create keysCreate `cmd:"" help:"Make an API key, and print its secret once."`
	Revoke keysRevoke `cmd:"" help:"End an API key for good."`
}

func (*keysCmd) Help() string {
	return `Examples:

  freqcap keys create checkout --role caller
  freqcap keys create growth --role editor --action "push.*" --action "email.*"
  freqcap keys revoke checkout --reason "leaked"`
}

type keysList struct {
	output
	remote
}

func (c *keysList) Run(ctx context.Context, t *terminal) error {
	var page admin.Page[admin.Key]
	if err := c.call(ctx, http.MethodGet, "/v1/keys", nil, nil, &page); err != nil {
		return err
	}
	return c.show(t, page, func() {
		table(t, "NAME ROLE ACTIONS CREATED BY REVOKED", page.Items, func(k admin.Key) []string {
			return []string{k.Name, string(k.Role), cmp.Or(strings.Join(k.Actions, ", "), "*"), localTime(k.CreatedAt), k.Author, localTime(k.RevokedAt)}
		})
	})
}

type keysCreate struct {
	Name   string   `arg:"" help:"Who will hold it. The history shows this name."`
	Role   string   `default:"caller" enum:"caller,viewer,support,editor,admin" placeholder:"ROLE" help:"One of caller, viewer, support, editor and admin (default: ${default})."`
	Action []string `sep:"none" placeholder:"PATTERN" help:"Restrict it to these actions. May be repeated."`
	Reason string   `placeholder:"TEXT" help:"Why, for the history."`
	output
	remote
}

func (c *keysCreate) Run(ctx context.Context, t *terminal) error {
	var key admin.Key
	wanted := admin.NewKey{Name: c.Name, Role: catalog.Role(c.Role), Actions: c.Action, Reason: c.Reason}
	if err := c.call(ctx, http.MethodPost, "/v1/keys", nil, wanted, &key); err != nil {
		return err
	}
	return c.show(t, key, func() {
		t.note("Created the %s key %s. Keep its secret now; it cannot be shown again:", key.Role, key.Name)
		t.line("%s", key.Secret)
	})
}

type keysRevoke struct {
	Name   string `arg:"" help:"The key's name."`
	Reason string `placeholder:"TEXT" help:"Why, for the history."`
	output
	remote
}

func (c *keysRevoke) Run(ctx context.Context, t *terminal) error {
	var key admin.Key
	if err := c.call(ctx, http.MethodDelete, "/v1/keys/"+segment(c.Name), url.Values{"reason": {c.Reason}}, nil, &key); err != nil {
		return err
	}
	return c.show(t, key, func() { t.line("Revoked the key %s.", key.Name) })
}
