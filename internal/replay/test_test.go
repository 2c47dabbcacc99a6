package replay

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
)

// oneTest is a file whose steps begin on line 6.
const oneTest = `policies: [{name: p, action: a, by: [subject, attrs.x], limit: 2, per: 1m, algorithm: fixed}]
defaults: {action: a, subject: 007, attrs: {x: no}}
tests:
  - name: t
    steps:
      - `

// outcomes maps steps to what their error must say, or to "" if they pass.
var outcomes = map[string]string{
	`{expect: {allowed: True, wait_ms: 0, retry_after_ms: null, limits: [{policy: p, key: [007, no], reset_at: 1m}]}}`: "",
	`{At: 2020-01-01, Expect: {limits: [{policy: p, reset_at: "2020-01-01T00:01:00Z"}]}}`:                              "",
	`{attrs: {x: null}, expect: {error: 400}}`:                                                                         "",
	`{subject: null, expect: {error: subject}}`:                                                                        "",

	`{repeat: 3, expect: {allowed: true, remaining: 1}}`: "t.yaml:6: at 2027-01-04T00:00:00Z, call 2 of 3: remaining: expected 1, got 0\n{",
	`{expect: {retry_after_ms: 0}}`:                      "retry_after_ms: expected 0, got nothing",
	`{expect: {limits: [{policy: q}]}}`:                  "q.policy: expected q, got nothing",
	`{expect: {error: 409}}`:                             "expected error 409, got a decision",
	`{cost: 0, expect: {error: 409}}`:                    "expected error 409, got error 400",
	`{attrs: null}`:                                      "expected a decision, got error 400",

	`{expect: {allowed: yes, degraded: No}}`: "",
	`{expect: {allowed: maybe}}`:             `line 6: "maybe" is not true or false`,
	`{expect: {alowed: true}}`:               `line 6: unknown field "alowed"`,
	`{user: u1}`:                             `line 6: unknown field "user"`,
	`{expect: {error: 400, allowed: true}}`:  "stands alone",
	`{expect: {limits: [{used: 1}]}}`:        "needs policy",
	`{expect: }`:                             "expect must be fields",
	`{cost: 010}`:                            "plain whole number",
	`{repeat: 0}`:                            "repeat must be at least 1",
	`{at: 5}`:                                "neither a duration",
	"{at: 1h}\n      - {at: 30m}":            "line 7: at goes back",
	"{}\n    policies_file: absent.yaml":     "line 7: open absent.yaml",
}

func TestPolicyTestsSayWhatIsWrong(t *testing.T) {
	for steps, want := range outcomes {
		tests, err := parseTests("t.yaml", []byte(oneTest+steps))
		if err == nil {
			err = tests[0].Run(t.Context(), InMemory)
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", steps, err, want)
		}
	}
}

func TestExamples(t *testing.T) {
	all := must(LoadPolicies("../../examples/policies.yaml"))
	for _, path := range must(filepath.Glob("../../examples/cookbook/*.yaml")) {
		if strings.HasSuffix(path, "_test.yaml") {
			continue
		}
		specs := must(LoadPolicies(path))
		for _, mine := range specs {
			for _, other := range all {
				if mine.Name == other.Name || overlap(mine.Action, other.Action) {
					t.Errorf("%s and %s cannot be loaded together", mine.Name, other.Name)
				}
			}
		}
		all = append(all, specs...)
		for _, test := range must(LoadTests(strings.TrimSuffix(path, ".yaml") + "_test.yaml")) {
			if err := test.Run(t.Context(), InMemory); err != nil {
				t.Errorf("%s: %v", test.Name, err)
			}
		}
	}
	if len(all) < 10 {
		t.Errorf("found only %d policies", len(all))
	}
}

func overlap(these, those []string) bool {
	for _, a := range these {
		for _, b := range those {
			if policy.MatchAction(a, b) || policy.MatchAction(b, a) {
				return true
			}
		}
	}
	return false
}

func FuzzParseTests(f *testing.F) {
	for steps := range outcomes {
		f.Add(oneTest + steps)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if strings.Contains(strings.ToLower(file), "file") {
			return // it would read whatever path the fuzzer made up
		}
		tests, err := parseTests("t.yaml", []byte(file))
		if err != nil && fault.KindOf(err) != fault.Invalid || err == nil && len(tests[0].steps) == 0 {
			t.Fatalf("got %v, %v", tests, err)
		}
	})
}
