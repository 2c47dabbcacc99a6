package main

import (
	"strings"
	"testing"
)

func TestCompletion(t *testing.T) {
	for typed, want := range map[string]string{
		"over":                          "overrides",
		"overrides l":                   "list load",
		"overrides --en":                "--ended",
		"apply p.yaml --dry-run --pr":   "--prune",
		"serve --log-format ":           "text json",
		"serve --log-format = j":        "json",
		"serve --data completion --dea": "--deadline",
		"keys create k --role ed":       "editor",
		"completion ":                   "bash zsh fish",
		"completion bash ":              "",
		"apply ":                        "",
		"apply --reason --pr":           "",
	} {
		var out strings.Builder
		run(t.Context(), strings.Split(completeWord+" "+typed, " "), nil, &out, &out)
		var offers []string
		for line := range strings.Lines(out.String()) {
			word, _, _ := strings.Cut(line, "\t")
			offers = append(offers, word)
		}
		if got := strings.Join(offers, " "); got != want {
			t.Errorf("%q: offered %q, want %q", typed, got, want)
		}
	}
}
