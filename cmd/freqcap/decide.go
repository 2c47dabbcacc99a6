package main

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/words"
)

// decideCmd is every decision call: the command's name is the op.
type decideCmd struct {
	Action  string   `arg:"" help:"What is being done."`
	Subject string   `arg:"" optional:"" help:"Who does it."`
	Cost    *int64   `placeholder:"N" help:"The amount to charge (default: 1)."`
	Attr    []string `short:"a" sep:"none" placeholder:"NAME=VALUE" help:"An attribute; plain numbers, true and false are typed. May be repeated."`
	Attrs   string   `placeholder:"JSON" help:"Attributes as a JSON object."`
	ID      string   `help:"Makes the call safe to repeat, and names it for settle and refund."`
	MaxWait string   `default:"0s" placeholder:"SPAN" help:"How long you would wait for a bucket, such as 2s."`
	Partial bool     `help:"Take as much of the cost as fits."`
	Policy  []string `placeholder:"NAME" help:"For reset: the policies whose counters to clear."`
	remote
	output
}

func (*decideCmd) Help() string {
	return `Exits 0 if allowed, 1 if refused and 2 on an error.

Examples:

  freqcap consume rename_username u42
  freqcap peek send_login_code u42 -a ip=203.0.113.9 -a plan=pro
  freqcap record failed_login u42
  freqcap consume chat u42 --id req-7 --cost 900
  freqcap settle chat u42 --id req-7 --cost 212
  freqcap refund chat u42 --id req-7
  freqcap reset failed_login u42 --policy login-failures`
}

func (c *decideCmd) Run(ctx context.Context, t *terminal, command *kong.Context) error {
	r, err := c.build(client.Op(command.Selected().Name))
	if err != nil {
		return err
	}
	var d client.Decision
	if err := c.call(ctx, http.MethodPost, "/v1/"+string(r.Op), nil, r, &d); err != nil {
		return err
	}
	if err := c.show(t, d, func() { printDecision(t, r, &d) }); err != nil || d.Allowed {
		return err
	}
	return exitStatus(1)
}

func (c *decideCmd) build(op client.Op) (r *client.Request, err error) {
	r = &client.Request{Op: op, Action: c.Action, Subject: c.Subject, Cost: c.Cost, ID: c.ID, Partial: c.Partial, Policy: c.Policy}
	if r.MaxWaitMS, err = policy.ParseDuration(c.MaxWait); err != nil {
		return nil, fmt.Errorf("--max-wait: %w", err)
	}
	if r.Attrs, err = request.ParseAttrs([]byte(c.Attrs)); err != nil {
		return nil, fmt.Errorf("--attrs: %w", err)
	}
	for _, attr := range c.Attr {
		name, value, found := strings.Cut(attr, "=")
		if !found {
			return nil, fmt.Errorf("--attr takes NAME=VALUE, not %q", attr)
		}
		if r.Attrs == nil {
			r.Attrs = map[string]any{}
		}
		r.Attrs[name] = request.Typed(value)
	}
	return r, request.Check(r)
}

func printDecision(t *terminal, r *client.Request, d *client.Decision) {
	t.line("%s", verdict(r, d))
	if d.Message != "" {
		t.line("%s", d.Message)
	}
	if d.Degraded {
		t.line("Degraded: a store was out of reach.")
	}
	if len(d.Limits) == 0 {
		return
	}
	t.line("")
	printLimits(t, d.Limits...)
}

func printLimits(t *terminal, limits ...client.Limit) {
	amount := func(n *int64) string {
		if n == nil {
			return "unlimited"
		}
		return whole(*n)
	}
	table(t, "POLICY KEY USED LIMIT REMAINING RESETS", limits, func(l client.Limit) []string {
		name := l.Policy
		if l.WouldRefuse != nil {
			name += map[bool]string{false: " (shadow)", true: " (shadow, would refuse)"}[*l.WouldRefuse]
		}
		return []string{name, words.Key(l.Key), whole(l.Used), amount(l.Limit), amount(l.Remaining), localTime(l.ResetAt)}
	})
}

func verdict(r *client.Request, d *client.Decision) string {
	var text string
	switch d.Reason {
	case client.ReasonNoPolicy:
		return "Allowed: no policy names the action " + r.Action + "."
	case client.ReasonNever:
		return "Refused by " + d.Policy + ", and no wait would help."
	case client.ReasonUnavailable:
		return "Refused by " + d.Policy + ": no store can decide."
	case client.ReasonBanned:
		text = "Banned by " + d.Policy
	case client.ReasonLimit:
		text = "Refused by " + d.Policy
	case client.ReasonOK:
		if text = "Allowed"; request.Adjusts(r.Op) || r.Op == client.OpRecord {
			text = "Done"
		}
	}
	if d.Granted > 0 {
		text += fmt.Sprintf(", %d granted", d.Granted)
	}
	if d.WaitMS > 0 {
		text += "; wait " + policy.FormatDuration(d.WaitMS) + " before acting"
	}
	if d.RetryAfterMS > 0 {
		text += "; try again in " + roughly(d.RetryAfterMS)
	}
	return text + "."
}

// roughly spells a wait in at most two units, rounded up.
func roughly(ms int64) string {
	step := time.Millisecond
	switch wait := time.Duration(min(ms, math.MaxInt32)) * time.Millisecond; {
	case wait >= 24*time.Hour:
		step = time.Hour
	case wait >= time.Hour:
		step = time.Minute
	case wait >= 10*time.Second:
		step = time.Second
	}
	unit := step.Milliseconds()
	return policy.FormatDuration((ms + unit - 1) / unit * unit)
}
