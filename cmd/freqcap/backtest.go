package main

import (
	"bytes"
	"context"
	"errors"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/words"
)

// shownSubjects is how many of those affected are printed for people.
const shownSubjects = 10

type backtestCmd struct {
	File   string `arg:"" help:"A policy file with the draft, or - for standard input."`
	Events string `placeholder:"FILE" help:"Replay this event file, of up to 64 MB, in place of recorded traffic."`
	spanFlags
	Timezone string `placeholder:"ZONE" help:"The zone of the file's times that have no offset; UTC by default."`
	Prune    bool   `help:"Leave out the policies that the file does not have."`
	output
	remote
}

func (*backtestCmd) Help() string {
	return `The server replays past traffic under today's policies and under the draft, and saves nothing.
Ctrl-C cancels it.

Examples:

  freqcap backtest draft.yaml --last 14d
  freqcap backtest draft.yaml --events renames.csv`
}

func (c *backtestCmd) Run(ctx context.Context, t *terminal) error {
	query, err := c.query()
	if err != nil {
		return err
	}
	query["timezone"], query["prune"] = []string{c.Timezone}, []string{strconv.FormatBool(c.Prune)}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, path := range map[string]string{"policies": c.File, "events": c.Events} {
		if path == "" {
			continue
		}
		file, err := t.readFile(path)
		if err := errors.Join(err, form.WriteField(name, string(file))); err != nil {
			return err
		}
	}
	if err := form.Close(); err != nil {
		return err
	}
	b, err := c.backtest(ctx, t, query, typed{form.FormDataContentType(), body.Bytes()})
	if err != nil {
		return inFile(c.File, err)
	}
	return c.show(t, b, func() { printBacktest(t, b) })
}

// backtest starts one and follows it until it is done. If ctx ends first, it cancels it.
func (r *remote) backtest(ctx context.Context, t *terminal, query url.Values, body any) (*audit.Backtest, error) {
	b := &audit.Backtest{}
	err := r.call(ctx, http.MethodPost, "/v1/backtests", query, body, b)
	path := "/v1/backtests/" + whole(b.ID)
	for shown := -1; err == nil && b.State == audit.Running; {
		if b.Percent/10 != shown {
			shown = b.Percent / 10
			t.note("Back-test: %d%%, %d events so far.", b.Percent, b.Events)
		}
		method := http.MethodGet
		select {
		case <-ctx.Done():
			method = http.MethodDelete
		case <-time.After(pollEvery):
		}
		err = r.call(context.WithoutCancel(ctx), method, path, nil, nil, b)
	}
	if err == nil && b.State != audit.Done {
		err = unfinished("back-test", b.Job)
	}
	return b, err
}

func shareText(s audit.Share) string {
	return words.Count(s.Events, "event") + " by " + words.Count(int64(s.Subjects), "subject")
}

func printBacktest(t *terminal, b *audit.Backtest) {
	r := b.Result
	t.line("Back-test of %s: %s, from %s until %s.", strings.Join(b.Policies, ", "), shareText(audit.Share{Events: b.Events, Subjects: r.Subjects}), localTime(b.From), localTime(b.Until))
	if b.Events > 0 {
		t.line("    Today's policies refuse %s; the draft refuses %s.", shareText(r.Today), shareText(r.Draft))
		t.line("    Newly refused: %s. Newly allowed: %s.", shareText(r.NewlyRefused), shareText(r.NewlyAllowed))
	}
	for _, failure := range r.Failures {
		t.line("    %s would fail, such as: %s", words.Count(r.Failed, "event"), failure)
	}
	for _, note := range r.Notes {
		t.line("    %s", note)
	}
	if len(r.Policies) > 1 && b.Events > 0 {
		t.line("")
		table(t, "POLICY MATCHED REFUSES-TODAY IN-THE-DRAFT", r.Policies, func(p audit.PolicyResult) []string {
			return []string{p.Name, whole(p.Matched), whole(p.Today), whole(p.Draft)}
		})
	}
	if len(r.Who) > 0 {
		t.line("")
		table(t, "SUBJECT EVENTS REFUSED-TODAY IN-THE-DRAFT", r.Who[:min(len(r.Who), shownSubjects)], func(a audit.Affected) []string {
			return []string{a.Subject, whole(a.Events), whole(a.Today), whole(a.Draft)}
		})
	}
}
