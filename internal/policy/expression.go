package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// maxExpressionCost bounds one evaluation, in CEL's units of about one step or ten bytes of text.
const maxExpressionCost = 200_000

// expression is compiled CEL. It never changes, and policies share it.
type expression struct {
	// normal is the source with its spacing and quotes made uniform.
	normal  string
	output  *cel.Type
	program cel.Program
	// constant is the value of a literal, and attribute the names in a bare attrs.x.y. Neither needs the program.
	constant  any
	attribute []string
	// subnet is set for a bare call of subnet, and gloss for a condition that can be put in words.
	subnet *subnetSize
	gloss  string
	// attributes lists the paths under attrs that are spelled out.
	attributes   [][]string
	readsCost    bool
	testsSubject bool // it compares subject with ''
	patternSteps int
}

// is reports whether the expression is there and is just this variable.
func (e *expression) is(variable string) bool { return e != nil && e.normal == variable }

type compiled struct {
	expression *expression
	err        error
}

var expressions = memo[compiled]{room: 16_384}

// compileExpression returns the expression for this text, or an error that is meant for its author.
func compileExpression(text string) (*expression, error) {
	c, ok := expressions.get(text)
	if !ok {
		c.expression, c.err = newExpression(text)
		if c.err != nil {
			expressions.put(text, c)
		} else {
			expressions.putHeavy(text, c, c.expression.patternSteps)
		}
	}
	return c.expression, c.err
}

func newExpression(text string) (*expression, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(text)
	if issues.Err() != nil {
		return nil, explain(text, issues.Errors()[0])
	}
	if err := checkShape(parsed.NativeRep().Expr()); err != nil {
		return nil, err
	}
	steps, largest := weighPatterns(parsed.NativeRep().Expr())
	if largest > 20*maxSteps { // CEL finds the exact size by compiling, which for this one could take hundreds of megabytes
		return nil, fmt.Errorf("%.60q has a pattern of about %d compiled steps; the most is %d", text, largest, maxSteps)
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, explain(text, issues.Errors()[0])
	}
	e := &expression{output: checked.OutputType(), patternSteps: steps}
	if e.normal, err = cel.AstToString(checked); err != nil {
		e.normal = text
	}
	if err := e.inspect(checked.NativeRep().Expr()); err != nil {
		return nil, err
	}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	// Tracking is slow, so it is left out where no request could reach the limit. The estimate
	// overlooks lists within lists, which one loop after another can make huge.
	loops := ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.ComprehensionKind))
	if estimate, err := env.EstimateCost(checked, requestSizes{}); err != nil || estimate.Max > maxExpressionCost || len(loops) > 1 {
		options = append(options, cel.CostTracking(listSearches{}), cel.CostLimit(maxExpressionCost), cel.MemoryLimit(maxBuiltBytes))
	}
	if e.program, err = env.Program(checked, options...); err != nil {
		return nil, fmt.Errorf("%.60q cannot be worked out: %.200s", text, printable(err.Error()))
	}
	return e, nil
}

// maxCollections bounds the lists, maps and loops that an expression spells out.
const maxCollections = 64

// checkShape refuses what would take the type checker very long: types that nest deeply, and types
// that double at each step, as a map does whose keys are themselves maps.
func checkShape(root ast.Expr) (err error) {
	collections := 0
	ast.PreOrderVisit(root, ast.NewExprVisitor(func(node ast.Expr) {
		if kind := node.Kind(); kind == ast.ListKind || kind == ast.MapKind || kind == ast.ComprehensionKind ||
			kind == ast.CallKind && node.AsCall().FunctionName() == "type" {
			if collections++; collections > maxCollections {
				err = errors.New("has too many lists, maps and loops; simplify it")
			}
		}
		if node.Kind() == ast.MapKind && slices.ContainsFunc(node.AsMap().Entries(), hasComputedKey) {
			err = errors.New("the keys of a map must be written out, as in {'pro': 2, 'team': 5}")
		}
	}))
	return err
}

func hasComputedKey(entry ast.EntryExpr) bool {
	return entry.AsMapEntry().Key().Kind() != ast.LiteralKind
}

func explain(text string, issue *cel.Error) error {
	message, _, _ := strings.Cut(issue.Message, " (in container")
	hint := ""
	switch {
	case strings.HasPrefix(message, "undeclared reference"):
		hint = "; an expression reads action, subject, cost, now and attrs.NAME, and text in it needs 'quotes'"
	case strings.Count(text, "(") != strings.Count(text, ")"):
		hint = `; check the brackets, and in a YAML [list] put "quotes" around an expression that holds commas`
	case strings.Contains(message, "at: '= "):
		hint = "; compare with =="
	case strings.Contains(strings.ToLower(message), "input 'and'"), strings.Contains(strings.ToLower(message), "input 'or'"):
		hint = "; write && for and, and || for or"
	case strings.Contains(message, "invalid timestamp"):
		hint = "; write a date with its time and zone, as in timestamp('2027-03-01T00:00:00Z')"
	}
	return fmt.Errorf("%.60q does not compile, at character %d: %.200s%s", text, max(0, issue.Location.Column())+1, printable(message), hint)
}

// inspect notes what the expression reads, and refuses literal arguments that could never work.
func (e *expression) inspect(root ast.Expr) (err error) {
	e.attribute, e.subnet, e.gloss = attributePath(root), subnetOf(root), gloss(root)
	if root.Kind() == ast.LiteralKind {
		e.constant = scalar(root.AsLiteral())
	}
	ast.PreOrderVisit(root, ast.NewExprVisitor(func(node ast.Expr) {
		if path := attributePath(node); path != nil {
			e.attributes = append(e.attributes, path)
		}
		e.readsCost = e.readsCost || isVariable(node, "cost")
		if node.Kind() != ast.CallKind {
			return
		}
		switch name, args := node.AsCall().FunctionName(), node.AsCall().Args(); {
		case name == operators.Equals || name == operators.NotEquals:
			e.testsSubject = e.testsSubject || isVariable(args[0], "subject") && args[1].AsLiteral() == types.String("") ||
				isVariable(args[1], "subject") && args[0].AsLiteral() == types.String("")
		case name == "matches" && args[len(args)-1].Kind() != ast.LiteralKind:
			// CEL prices a pattern by its length, and a short one from a caller can take half a second.
			err = errors.New("the pattern of matches must be written out, as in subject.matches('^test-'); otherwise use contains, startsWith or ==")
		case name == "subnet" && (exceeds(args[1], 32) || exceeds(args[2], 128)):
			err = errors.New(subnetBits)
		case clockFunctions[name] != "" && len(args) == 1:
			if zone, ok := args[0].AsLiteral().(types.String); ok && types.IsError(inZone(name)(types.Timestamp{}, zone)) {
				err = fmt.Errorf("%.60q is not %s", zone, zoneOrOffset)
			}
		}
	}))
	return err
}

func isVariable(node ast.Expr, name string) bool {
	return node.Kind() == ast.IdentKind && node.AsIdent() == name
}

func exceeds(node ast.Expr, most types.Int) bool {
	n, _ := node.AsLiteral().(types.Int)
	return n < 0 || n > most
}

// attributePath returns x and y for attrs.x.y or attrs['x'].y, and nil for anything else.
func attributePath(node ast.Expr) (path []string) {
	for !isVariable(node, "attrs") {
		switch {
		case node.Kind() == ast.SelectKind && !node.AsSelect().IsTestOnly():
			path, node = append(path, node.AsSelect().FieldName()), node.AsSelect().Operand()
		case node.Kind() == ast.CallKind && node.AsCall().FunctionName() == operators.Index:
			args := node.AsCall().Args()
			name, ok := args[1].AsLiteral().(types.String)
			if !ok {
				return nil
			}
			path, node = append(path, string(name)), args[0]
		default:
			return nil
		}
	}
	slices.Reverse(path)
	return path
}

// yield is what a field needs of its expression.
type yield struct {
	what  string
	kinds []types.Kind
}

var (
	scalarKinds  = []types.Kind{types.StringKind, types.IntKind, types.UintKind, types.DoubleKind, types.BoolKind}
	yieldsBool   = yield{"true or false", []types.Kind{types.BoolKind}}
	yieldsText   = yield{"text", []types.Kind{types.StringKind}}
	yieldsNumber = yield{"a whole number from 0 to 1,000,000,000,000", []types.Kind{types.IntKind, types.UintKind, types.DoubleKind}}
	yieldsScalar = yield{"text, a number, or true or false", scalarKinds}
	yieldsKey    = yield{"text, a number, true or false, or a list of those", append([]types.Kind{types.ListKind}, scalarKinds...)}
)

func (y yield) accepts(t *cel.Type) bool {
	if t.Kind() == types.ListKind && !yieldsScalar.accepts(t.Parameters()[0]) {
		return false
	}
	return t.Kind() == types.DynKind || slices.Contains(y.kinds, t.Kind())
}
