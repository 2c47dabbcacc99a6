package policy

import (
	"regexp/syntax"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
)

// maxPatternSteps bounds the patterns of one document together. A few bytes of pattern can compile to megabytes.
const maxPatternSteps = 2_000_000

const patternsTooLarge = "the patterns of matches come to more than 2,000,000 compiled steps; use + or * in place of counts such as {1,500}"

// patternSteps weighs the patterns of matches in an expression, without compiling them. What does not parse weighs nothing.
func patternSteps(text string) (total int) {
	env, err := environment()
	if err != nil || len(text) > maxTextBytes || !strings.Contains(text, overloads.Matches) {
		return 0
	}
	parsed, issues := env.Parse(text)
	if issues.Err() != nil {
		return 0
	}
	ast.PreOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		if call := node.AsCall(); call.FunctionName() == overloads.Matches && len(call.Args()) > 0 {
			source, _ := call.Args()[len(call.Args())-1].AsLiteral().(types.String)
			if tree, err := syntax.Parse(string(source), syntax.Perl); err == nil {
				total += weigh(tree)
			}
		}
	}))
	return total
}

// weigh returns about how many steps a pattern compiles to, where eight ranges of a class count as one more.
func weigh(tree *syntax.Regexp) int {
	steps, ranges, anchored := measure(tree)
	if anchored { // Go may also make it a one-pass program, with a copy of the ranges in each of up to 1,000 steps
		return steps + min(steps, 1000)*(ranges/8)
	}
	return steps + ranges/8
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
