package policy

import (
	"fmt"
	"strings"
	"testing"

	"cel.dev/cel-go/common/types"
)

func TestAPatternWeighsAboutItsCompiledSteps(t *testing.T) {
	for _, pattern := range []string{"^test-", "(a|bc|d+){3,40}", "^[a-z0-9.]{1,64}@example[.]com$", "(?:x{30}y?){30,}", "(?i)(?:bot|crawler).*"} {
		want, err := types.RegexProgramSize(pattern)
		got := patternSteps(fmt.Sprintf("subject.matches('%s')", pattern))
		if err != nil || got < want*2/3 || got > want*3/2 {
			t.Errorf("%s weighs %d, and compiles to %d steps, %v", pattern, got, want, err)
		}
	}
}

func TestPatternsThatWouldFillTheMemoryAreRefused(t *testing.T) {
	const policy = `{name: p%d, action: a, limit: 1, per: 1s, algorithm: fixed, when: "%s"}`
	file := func(count int, when string) []byte {
		text := []byte("policies:\n")
		for i := range count {
			text = fmt.Appendf(text, "- "+policy+"\n", i, strings.ReplaceAll(when, "#", fmt.Sprint(i)))
		}
		return text
	}
	_, many := ParseFile(file(3000, "subject.matches('#(?:abcde){1000}')"))
	_, wide := ParseFile(file(30, `matches(subject, r'^#\\pL{990}$')`))
	_, one := ParseOne(fmt.Appendf(nil, policy, 1, strings.Repeat(`subject.matches(r'^\\pL{990}$') || `, 30)+"true"))
	for name, err := range map[string]error{"many": many, "wide": wide, "one": one} {
		if err == nil || !strings.Contains(err.Error(), patternsTooLarge) {
			t.Errorf("%s: %.200v", name, err)
		}
	}
	if _, err := ParseFile(file(1000, "subject.matches('(?:abcde){1000}')")); err != nil {
		t.Errorf("with one pattern that all share: %v", err)
	}
}

func TestAHugePatternIsRefusedUncompiled(t *testing.T) {
	_, err := compileExpression("subject.matches('(?:" + strings.Repeat("a", 1900) + "){1000}')")
	if err == nil || !strings.Contains(err.Error(), "about 1900000 compiled steps") {
		t.Errorf("got %.200v", err)
	}
}

func TestAMemoLetsGoOfPatterns(t *testing.T) {
	m := memo[int]{room: 100}
	for i := range 10 {
		if m.putHeavy(fmt.Sprint(i), i, maxPatternSteps/2); len(m.values) > 3 {
			t.Fatalf("it holds %d", len(m.values))
		}
	}
}
