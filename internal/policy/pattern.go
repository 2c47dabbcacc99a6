package policy

import (
	"regexp/syntax"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
)

// maxSteps bounds one compiled pattern, and maxPatternSteps those of a document together. A few bytes can compile to megabytes.
const maxSteps, maxPatternSteps = 10_000, 2_000_000

const patternsTooLarge = "the patterns of matches come to more than 2,000,000 compiled steps; use + or * in place of counts such as {1,500}"

// patternSteps weighs the patterns in an expression. What does not parse weighs nothing.
func patternSteps(text string) int {
	env, err := environment()
	if err != nil || len(text) > maxTextBytes || !strings.Contains(text, overloads.Matches) {
		return 0
	}
	parsed, issues := env.Parse(text)
	if issues.Err() != nil {
		return 0
	}
	total, _ := weighPatterns(parsed.NativeRep().Expr())
	return total
}

// weighPatterns estimates, without compiling, the steps of the patterns of matches: of all together,
// where eight ranges of a class count as one more, and of the largest.
func weighPatterns(root ast.Expr) (total, largest int) {
	ast.PreOrderVisit(root, ast.NewExprVisitor(func(node ast.Expr) {
		args := node.AsCall().Args()
		if node.AsCall().FunctionName() != overloads.Matches || len(args) == 0 {
			return
		}
		source, _ := args[len(args)-1].AsLiteral().(types.String)
		tree, err := syntax.Parse(string(source), syntax.Perl)
		if err != nil {
			return
		}
		steps, ranges, anchored := measure(tree)
		copies := 1
		if anchored { // Go may also make it a one-pass program, with the ranges in each of up to 1,000 steps
			copies = min(steps, 1000)
		}
		total, largest = total+steps+copies*(ranges/8), max(largest, steps)
	}))
	return total, largest
}

func measure(tree *syntax.Regexp) (steps, ranges int, anchored bool) {
	anchored = tree.Op == syntax.OpBeginText
	for _, part := range tree.Sub {
		s, r, a := measure(part)
		steps, ranges, anchored = steps+s, ranges+r, anchored || a
	}
	switch tree.Op {
	case syntax.OpLiteral:
		steps = len(tree.Rune)
	case syntax.OpCharClass:
		steps, ranges = 1, len(tree.Rune)/2
	case syntax.OpRepeat:
		copies := max(tree.Min, tree.Max, 1)
		steps = steps*copies + copies - tree.Min
	case syntax.OpAlternate, syntax.OpCapture:
		steps += max(len(tree.Sub)-1, 2)
	case syntax.OpConcat:
	default:
		steps++
	}
	return steps, ranges, anchored
}
