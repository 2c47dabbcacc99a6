package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/words"
)

type explainCmd struct {
	Subject string      `arg:"" help:"A subject, or any other value of a key, such as an IP address or a phone number."`
	Policy  string      `placeholder:"NAME" help:"Only this policy."`
	Before  instantFlag `placeholder:"TIME" help:"Show the timeline from before this time."`
	Max     uint16      `default:"30" placeholder:"N" help:"How long a timeline to show (default: ${default})."`
	output
	remote
}

func (*explainCmd) Help() string {
	return `Looking charges nothing. To act on what it shows, use counters clear, overrides set or bans lift.

Examples:

  freqcap explain u42
  freqcap explain 203.0.113.9 --policy sms-per-network`
}

func (c *explainCmd) Run(ctx context.Context, t *terminal) error {
	query := url.Values{"policy": {c.Policy}, "limit": {whole(int64(c.Max))}}
	c.Before.addTo(query, "before")
	if err := audit.CheckSubject(c.Subject); err != nil {
		return err
	}
	var e admin.Explanation
	if err := c.call(ctx, http.MethodGet, "/v1/subjects/"+segment(c.Subject), query, nil, &e); err != nil {
		return err
	}
	return c.show(t, e, func() { printExplanation(t, &e) })
}

func printExplanation(t *terminal, e *admin.Explanation) {
	t.line("Counters:")
	table(t, "POLICY KEY USED NOW EMPTY", e.Counters, func(s audit.Standing) []string {
		return []string{fmt.Sprintf("%s v%d", s.Policy, s.Version), words.Key(s.Key), usage(s.Used, s.Limit.Limit), outlook(s), localTime(s.ResetAt)}
	})
	for _, o := range e.Overrides {
		t.line("Override of %s for %s: limit %s %s", o.Policy, words.Key(o.Key), o.Limit, grant(o.Exception))
	}
	for _, b := range e.Bans {
		t.line("Ban from %s for %s: %s", b.Policy, words.Key(b.Key), grant(b.Exception))
	}
	t.line("")
	t.line("Timeline:")
	table(t, "AT WHAT POLICY KEY USED ACTION DETAIL", e.Timeline, func(m audit.Moment) []string { return momentRow(m, e.Subject) })
	if !e.Older.IsZero() {
		t.line("There is more: --before %s", e.Older.Format(time.RFC3339Nano))
	}
	if len(e.Related) > 0 {
		t.line("")
		t.line("Seen together:")
		table(t, "SUBJECT ATTRIBUTE VALUE DAY", e.Related, func(r audit.Relation) []string {
			return []string{r.Subject, r.Attribute, r.Value, r.Day.Format(time.DateOnly)}
		})
	}
	for _, note := range e.Notes {
		t.line("%s", note)
	}
}

func usage(used int64, limit *int64) string {
	if limit == nil {
		return whole(used)
	}
	return whole(used) + "/" + whole(*limit)
}

func outlook(s audit.Standing) string {
	switch {
	case s.Shadow:
		return "in shadow"
	case s.Reason == "":
		return "allows"
	}
	return fmt.Sprintf("refuses (%s) until %s", s.Reason, cmp.Or(localTime(s.FreesAt), "that is changed"))
}

func grant(x admin.Exception) string {
	return fmt.Sprintf("from %s until %s, by %s: %s", localTime(x.From), cmp.Or(localTime(x.Until), "lifted"), x.Author, x.Reason)
}

func momentRow(m audit.Moment, subject string) []string {
	name, key, used, detail := m.Policy, "", "", []string{m.Reason}
	if m.Version > 0 {
		name += fmt.Sprintf(" v%d", m.Version)
	}
	if m.Policy != "" {
		if key = words.Key(m.Key); m.Verb == "" {
			used = usage(m.Used, m.Limit)
		}
	}
	if by := cmp.Or(m.Author, m.Subject); by != subject && by != "" {
		detail = append(detail, "by "+by)
	}
	if m.Amount != 0 && m.Amount != 1 {
		detail = append(detail, "amount "+whole(m.Amount))
	}
	if m.Degraded {
		detail = append(detail, "degraded")
	}
	return []string{localTime(m.At), strings.TrimSpace(m.Verb + " " + m.Kind), name, key, used, m.Action, strings.TrimPrefix(strings.Join(detail, ", "), ", ")}
}
