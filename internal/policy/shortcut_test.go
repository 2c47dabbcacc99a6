package policy

import (
	"testing"

	"pgregory.net/rapid"
)

func drawExpression(t *rapid.T, depth int) string {
	operand := rapid.SampledFrom([]string{"attrs.a", "attrs.b", "attrs['a'].b", "'pro'", "2", "2.0", "2u", "true", "null", "subject", "subnet(attrs.a, 24, 64)"})
	switch rapid.IntRange(0, min(depth+2, 4)).Draw(t, "form") {
	case 0:
		return operand.Draw(t, "left") + rapid.SampledFrom([]string{"==", "!=", "<", "<=", ">", ">="}).Draw(t, "comparison") + operand.Draw(t, "right")
	case 1:
		return rapid.SampledFrom([]string{"has(attrs.a)", "has(attrs.b)", "has(attrs.a.b)"}).Draw(t, "test")
	case 2:
		return operand.Draw(t, "value")
	case 3:
		return "!(" + drawExpression(t, depth-1) + ")"
	}
	return "(" + drawExpression(t, depth-1) + rapid.SampledFrom([]string{")&&(", ")||("}).Draw(t, "junction") + drawExpression(t, depth-1) + ")"
}

func TestAShortcutAgreesWithCEL(t *testing.T) {
	values := []any{nil, true, false, "pro", "team", "", "203.0.113.9", "::ffff:203.0.113.9", "fe80::1%eth0", int64(1), int64(2), int64(3), 2.0,
		[]any{"b"}, map[string]any{}, map[string]any{"b": "pro"}, map[string]any{"b": true}}
	inputs := []map[string]any{nil}
	for _, a := range values {
		inputs = append(inputs, map[string]any{"a": a}, map[string]any{"b": a})
		for _, b := range values {
			inputs = append(inputs, map[string]any{"a": a, "b": b})
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		text := drawExpression(t, 3)
		e, err := compileExpression(text)
		if err != nil || e.attribute != nil {
			t.Skip("it is mistyped, or a bare attribute")
		}
		for _, attrs := range inputs {
			if got := e.shortcut(attrs); got != nil {
				if want, err := e.interpret(&Input{Subject: "pro", Attrs: attrs}, false); got != want {
					t.Fatalf("%s on %v is %v, but to CEL %v, %v", text, attrs, got, want, err)
				}
			}
		}
	})
}

func TestUsualExpressionsTakeTheShortcut(t *testing.T) {
	for text, want := range map[string]any{
		"!has(attrs.staff) || !attrs.staff":       true,
		"attrs.plan == 'pro' && attrs.trust >= 4": false,
		"subnet(attrs.ip, 24, 64)":                "203.0.113.0/24",
	} {
		e, err := compileExpression(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := e.shortcut(map[string]any{"plan": "pro", "trust": int64(3), "ip": "203.0.113.9"}); got != want {
			t.Errorf("%s is %v, want %v", text, got, want)
		}
	}
}
