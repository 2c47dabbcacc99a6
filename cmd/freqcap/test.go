package main

import (
	"context"
	"errors"
	"strings"

	"github.com/freqcap/freqcap/internal/replay"
)

type testCmd struct {
	Files   []string `arg:"" name:"file" help:"Files of policy tests, in YAML or JSON."`
	Verbose bool     `short:"v" help:"Also name the tests that pass."`
	output
}

func (*testCmd) Help() string {
	return `A test is a timeline of requests with the answers that they must get. It runs on the real engine with a driven clock, and needs no server. The exit status is 1 if a test fails, and 2 if a file is wrong.

  policies_file: policies.yaml
  tests:
    - name: one rename a day
      defaults: {action: rename_username, subject: u1}
      steps:
        - {expect: {allowed: true}}
        - {at: 23h, expect: {allowed: false, retry_after_ms: 3600000}}

Examples:

  freqcap test policies_test.yaml
  freqcap test -v examples/cookbook/*_test.yaml`
}

type testResult struct {
	File    string `json:"file"`
	Name    string `json:"name"`
	Passed  bool   `json:"passed"`
	Failure string `json:"failure,omitempty"`
}

func (c *testCmd) Run(ctx context.Context, t *terminal) error {
	var tests []replay.Test
	var mistakes error
	for _, path := range c.Files {
		more, err := replay.LoadTests(path)
		tests, mistakes = append(tests, more...), errors.Join(mistakes, err)
	}
	if mistakes != nil {
		return mistakes
	}
	results, failed := make([]testResult, len(tests)), 0
	for i, test := range tests {
		err := test.Run(ctx, replay.InMemory)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		results[i] = testResult{File: test.File, Name: test.Name, Passed: err == nil}
		if err != nil {
			results[i].Failure = err.Error()
			failed++
		}
	}
	err := c.show(t, results, func() {
		for _, result := range results {
			c.print(t, result)
		}
		t.line("%d passed, %d failed.", len(results)-failed, failed)
	})
	if err == nil && failed > 0 {
		return exitStatus(1)
	}
	return err
}

func (c *testCmd) print(t *terminal, result testResult) {
	switch {
	case !result.Passed:
		t.line("FAIL  %s", result.Name)
		for line := range strings.SplitSeq(result.Failure, "\n") {
			t.line("      %s", line)
		}
	case c.Verbose:
		t.line("ok    %s", result.Name)
	}
}
