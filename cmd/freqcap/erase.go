package main

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/words"
)

type eraseCmd struct {
	Subject string `arg:"" help:"The subject to forget."`
	AnyKey  bool   `help:"Also erase it where it is another part of a key, as a phone number is."`
	Reason  string `required:"" placeholder:"TEXT" help:"Why, for the history. Do not name the subject in it."`
	output
	remote
}

func (*eraseCmd) Help() string {
	return `This cannot be undone. The subject gets a fresh allowance, and its bans are gone.

Example:

  freqcap erase u42 --reason "request 1187"`
}

func (c *eraseCmd) Run(ctx context.Context, t *terminal) error {
	if err := audit.CheckSubject(c.Subject); err != nil {
		return err
	}
	var e audit.Erased
	query := url.Values{"reason": {c.Reason}, "any_key": {strconv.FormatBool(c.AnyKey)}}
	if err := c.call(ctx, http.MethodDelete, "/v1/subjects/"+segment(c.Subject), query, nil, &e); err != nil {
		return err
	}
	return c.show(t, e, func() {
		t.line("Erased. Counters and receipts: %d; charges: %d; overrides and bans: %d; records: %d; live keys: %d.", e.Counters, e.Charges, e.Exceptions, e.Records, e.LiveKeys)
		if e.Anonymised > 0 {
			t.line("Shared counters keep %s, now naming nobody.", words.Count(e.Anonymised, "charge"))
		}
	})
}
