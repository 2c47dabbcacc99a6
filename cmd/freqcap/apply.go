package main

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/policy"
)

type applyCmd struct {
	File       string `arg:"" help:"A policy file in YAML or JSON, or - for standard input."`
	Prune      bool   `help:"Delete the policies that the file leaves out."`
	NoBacktest bool   `help:"With --dry-run, do not replay the last week's traffic."`
	changeFlags
}

func (*applyCmd) Help() string {
	return `All of the file is applied, or none. A policy that has not changed keeps its version.
A dry run also back-tests the change on the last week's traffic.

Examples:

  freqcap apply policies.yaml --dry-run
  freqcap apply policies.yaml --prune --reason "release 42"`
}

func (c *applyCmd) Run(ctx context.Context, t *terminal) error {
	file, err := t.readFile(c.File)
	if err != nil {
		return err
	}
	query := url.Values{"prune": {strconv.FormatBool(c.Prune)}}
	var result struct {
		admin.Outcome
		Backtest *audit.Backtest `json:"backtest,omitzero"`
	}
	if result.Outcome, err = c.send(ctx, http.MethodPost, "/v1/policies/apply", maps.Clone(query), file); err != nil {
		return inFile(c.File, err)
	}
	if !c.JSON {
		printOutcome(t, result.Outcome)
	}
	if c.DryRun && !c.NoBacktest && slices.ContainsFunc(result.Changes, func(c admin.Change) bool { return c.Verb != admin.Unchanged }) {
		if result.Backtest, err = c.backtest(ctx, t, query, file); err != nil { // the preview stands without it
			result.Backtest = nil
			t.note("There is no back-test: %v", err)
		}
	}
	return c.show(t, result, func() {
		if result.Backtest != nil {
			t.line("")
			printBacktest(t, result.Backtest)
		}
	})
}

// changeFlags belongs to every command that changes policies.
type changeFlags struct {
	DryRun bool   `help:"Show what would change, and save nothing."`
	Force  bool   `help:"Enforce a policy even if it would have failed recent requests."`
	Reason string `placeholder:"TEXT" help:"Why, for the history."`
	output
	remote
}

// change makes a call that changes policies, and prints its outcome.
func (f *changeFlags) change(ctx context.Context, t *terminal, method, path string, query url.Values, body []byte) error {
	outcome, err := f.send(ctx, method, path, query, body)
	if err != nil {
		return err
	}
	return f.show(t, outcome, func() { printOutcome(t, outcome) })
}

func (f *changeFlags) send(ctx context.Context, method, path string, query url.Values, body []byte) (outcome admin.Outcome, err error) {
	query.Set("dry_run", strconv.FormatBool(f.DryRun))
	query.Set("force", strconv.FormatBool(f.Force))
	query.Set("reason", f.Reason)
	err = f.call(ctx, method, path, query, body, &outcome)
	return outcome, err
}

func printOutcome(t *terminal, outcome admin.Outcome) {
	count := map[string]int{}
	for _, change := range outcome.Changes {
		if count[change.Verb]++; change.Verb != admin.Unchanged {
			printChange(t, change)
			t.line("")
		}
	}
	format := "%d created, %d updated, %d deleted, %d unchanged."
	if outcome.DryRun {
		format = "Dry run, nothing saved: %d to create, %d to update, %d to delete, %d unchanged."
	}
	t.line(format, count[admin.Create], count[admin.Update], count[admin.Delete], count[admin.Unchanged])
}

func printChange(t *terminal, c admin.Change) {
	switch c.Verb {
	case admin.Unchanged:
		t.line("%s: no difference", c.Name)
	case admin.Create:
		t.line("+ %s (version %d)", c.Name, c.Version)
		t.line("    %s", c.Sentence)
	case admin.Delete:
		t.line("- %s", c.Name)
		t.line("    was: %s", c.Was)
		t.line("    Usage is dropped: restoring the policy does not bring it back.")
	default:
		t.line("~ %s (version %d → %d)", c.Name, c.Replaces, c.Version)
		for _, field := range c.Fields {
			t.line("    %s", admin.DescribeField(field))
		}
		t.line("    now: %s", c.Sentence)
		t.line("    %s", usageText(c))
	}
	for _, flip := range c.Flips {
		t.line("    %s", flip)
	}
	for _, failure := range c.Failures {
		t.line("    Only with --force, as %s", failure)
	}
}

func usageText(c admin.Change) string {
	switch {
	case c.Usage == policy.Kept:
		return "Usage is kept."
	case c.Usage == policy.Afresh:
		return "Usage starts afresh: every counter is empty again."
	case c.ChargesFrom.IsZero():
		return "Usage is recounted from any charges still retained."
	}
	return "Usage is recounted from the charges since " + localTime(c.ChargesFrom) + "."
}
