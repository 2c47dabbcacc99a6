package main

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/policy"
)

type applyCmd struct {
	File  string `arg:"" help:"A policy file in YAML or JSON, or - for standard input."`
	Prune bool   `help:"Delete the policies that the file leaves out."`
	changeFlags
}

func (*applyCmd) Help() string {
	return `All of the file is applied, or none. A policy that has not changed keeps its version.

Examples:

  freqcap apply policies.yaml --dry-run
  freqcap apply policies.yaml --prune --reason "release 42"`
}

func (c *applyCmd) Run(ctx context.Context, t *terminal) error {
	file, err := t.readFile(c.File)
	if err != nil {
		return err
	}
	return inFile(c.File, c.change(ctx, t, http.MethodPost, "/v1/policies/apply", url.Values{"prune": {strconv.FormatBool(c.Prune)}}, file))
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
	query.Set("dry_run", strconv.FormatBool(f.DryRun))
	query.Set("force", strconv.FormatBool(f.Force))
	query.Set("reason", f.Reason)
	var outcome admin.Outcome
	if err := f.call(ctx, method, path, query, body, &outcome); err != nil {
		return err
	}
	return f.show(t, outcome, func() {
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
	})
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
