package main

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/words"
)

// target is the arguments that name one key of one policy.
type target struct {
	Policy string   `arg:"" help:"The policy's name."`
	Values []string `arg:"" optional:"" name:"value" help:"The key: a value for each part of the policy's by, usually just the subject."`
}

func (a target) query() url.Values { return url.Values{"policy": {a.Policy}, "key": a.Values} }

// setFlags belongs to the commands that set an override or a ban.
type setFlags struct {
	From   instantFlag `placeholder:"TIME" help:"When it starts, such as \"2027-01-04 09:00\"; now by default."`
	Until  instantFlag `placeholder:"TIME" help:"When it ends; never by default."`
	For    string      `placeholder:"SPAN" help:"How long it lasts, such as 2h or 30d, in place of --until."`
	Reason string      `required:"" placeholder:"TEXT" help:"Why, for the history."`
	output
	remote
}

func (f *setFlags) exception(a target) admin.Exception {
	return admin.Exception{Target: admin.Target{Policy: a.Policy, Key: a.Values}, From: f.From.at, Until: f.Until.at, For: f.For, Reason: f.Reason}
}

const exceptionHeader = "FROM UNTIL AUTHOR REASON"

func exceptionRow(x admin.Exception, own string) []string {
	return []string{x.Policy, words.Key(x.Key), own, localTime(x.From), cmp.Or(localTime(x.Until), "forever"), x.Author, x.Reason}
}

// exceptionsList is what listing overrides and listing bans share.
type exceptionsList struct {
	Policy string   `arg:"" optional:"" help:"Only those of this policy."`
	Values []string `arg:"" optional:"" name:"value" help:"Only those of this key."`
	Ended  bool     `help:"Include those that have ended."`
	listFlags
}

func (c *exceptionsList) query() url.Values {
	return url.Values{"policy": {c.Policy}, "key": c.Values, "ended": {strconv.FormatBool(c.Ended)}}
}

// exceptionsEnd is what removing an override and lifting a ban share.
type exceptionsEnd struct {
	target
	Reason string `placeholder:"TEXT" help:"Why, for the history."`
	output
	remote
}

func (c *exceptionsEnd) end(ctx context.Context, t *terminal, path, done string) error {
	query := c.query()
	query.Set("reason", c.Reason)
	var answer struct{}
	if err := c.call(ctx, http.MethodDelete, path, query, nil, &answer); err != nil {
		return err
	}
	return c.show(t, answer, func() { t.line("%s of %s under %s.", done, words.Key(c.Values), c.Policy) })
}
