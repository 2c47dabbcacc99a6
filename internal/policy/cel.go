package policy

import (
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
)

// environment declares what expressions can use.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(append([]cel.EnvOption{
		cel.Variable("action", cel.StringType),
		cel.Variable("subject", cel.StringType),
		cel.Variable("cost", cel.IntType),
		cel.Variable("now", cel.TimestampType),
		cel.Variable("attrs", cel.MapType(cel.StringType, cel.DynType)),
		ext.Strings(),
		cel.CrossTypeNumericComparisons(true),
		cel.EnableMacroCallTracking(),
		cel.ParserRecursionLimit(100),
		cel.RegexProgramSizeLimit(maxSteps),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
	}, functions()...)...)
})

// activation shows an Input to a program.
type activation struct {
	Input
	readSubject bool
}

var activations = sync.Pool{New: func() any { return new(activation) }}

func (a *activation) Parent() cel.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	switch name {
	case "attrs":
		return a.Attrs, true
	case "subject":
		a.readSubject = true
		return types.String(a.Subject), true
	case "action":
		return types.String(a.Action), true
	case "cost":
		return types.Int(a.Cost), true
	case "now":
		return types.Timestamp{Time: time.UnixMilli(a.Now).UTC()}, true
	}
	return nil, false
}

// requestSizes tells the cost estimate how large a request can be.
type requestSizes struct{}

var largest = map[string]uint64{"action": maxActionBytes, "subject": 512, "attrs": 16 << 10}

func (requestSizes) EstimateSize(node cost.AstNode) *cost.SizeEstimate {
	if path := node.Path(); len(path) > 0 && largest[path[0]] > 0 {
		return &cost.SizeEstimate{Max: largest[path[0]]}
	}
	return nil
}

func (requestSizes) EstimateCallCost(_, overload string, _ *cost.AstNode, _ []cost.AstNode) *cost.CallEstimate {
	if overload != subnetOverload {
		return nil
	}
	return &cost.CallEstimate{CostEstimate: cost.FixedCostEstimate(10), ResultSize: &cost.SizeEstimate{Max: 43}}
}

// listSearches prices `in` by the length of its list. CEL does so only where it knows beforehand
// that it is a list, which of an attribute it never does.
type listSearches struct{}

func (listSearches) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	if function != operators.In {
		return nil
	}
	list, ok := args[1].(traits.Lister)
	if !ok {
		return nil
	}
	length, _ := list.Size().ConvertToType(types.UintType).(types.Uint)
	return new(uint64(length))
}
