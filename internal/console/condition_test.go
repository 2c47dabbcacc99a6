package console

import (
	"slices"
	"testing"

	"github.com/freqcap/freqcap/internal/policy"
)

func TestRowsMeanWhatTheySay(t *testing.T) {
	attrs := map[string]any{"plan": "pro", "trust": int64(3), "zip": "42", "staff": true, "套餐": "专业, 版"}
	for r, want := range map[rule]bool{
		{"plan", "==", "pro"}: true, {"plan", "!=", "pro"}: false, {"absent", "==", "x"}: false, {"absent", "!=", "x"}: true,
		{"trust", ">=", "3"}: true, {"trust", "<", "2.5"}: false, {"zip", "==", `"42"`}: true, {"zip", "==", "42"}: false,
		{"staff", "==", "true"}: true, {"plan", "in", "free, pro"}: true, {"plan", "starts", "pr"}: true, {"plan", "==", "it's"}: false,
		{"plan", "present", ""}: true, {"plan", "missing", ""}: false, {"套餐", "in", `a, "专业, 版"`}: true, {"名", "!=", "x"}: true,
		{"subject", "==", "u1"}: true,
	} {
		rules := []rule{{"trust", ">", "0"}, r}
		when := expressionOf(rules)
		p, err := policy.Compile(policy.Spec{Name: "p", Action: []string{"a"}, Per: "1d", Algorithm: policy.Fixed, When: when}, policy.Stamp{})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := p.Evaluate(&policy.Input{Action: "a", Subject: "u1", Cost: 1, Attrs: attrs}, &policy.Terms{}); got != want || err != nil {
			t.Errorf("%s is %v, %v", when, got, err)
		}
		if back := rulesOf(when); !slices.Equal(back, rules) {
			t.Errorf("%s reads back as %v", when, back)
		}
	}
}

func TestWhatRowsCannotSayStaysCEL(t *testing.T) {
	for _, when := range []string{"attrs.a == 1 || attrs.b == 2", "attrs.c && !has(attrs.a) || attrs.a != 1", "attrs.a == 'x && y'",
		"attrs.user.plan == 'pro'", "attrs.subject == 'x'", "now.getHours() > 8", "attrs.a == 007"} {
		if c := conditionOf(when); !c.Raw || c.expression() != when {
			t.Errorf("%s is shown as %v", when, c.Rules)
		}
	}
}
