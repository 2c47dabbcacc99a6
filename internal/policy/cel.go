package policy

import (
	"net/netip"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/checker"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
)

// environment declares what expressions can use.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("action", cel.StringType),
		cel.Variable("subject", cel.StringType),
		cel.Variable("cost", cel.IntType),
		cel.Variable("now", cel.TimestampType),
		cel.Variable("attrs", cel.MapType(cel.StringType, cel.DynType)),
		cel.Function("subnet", cel.Overload(subnetOverload,
			[]*cel.Type{cel.StringType, cel.IntType, cel.IntType}, cel.StringType, cel.FunctionBinding(subnet))),
		ext.Strings(),
		cel.CrossTypeNumericComparisons(true),
		cel.EnableMacroCallTracking(),
		cel.ParserRecursionLimit(100),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
	)
})

const subnetOverload = "subnet_string_int_int"

// subnet gives the network of an address as CIDR text. An IPv4 address inside IPv6 counts as IPv4.
func subnet(args ...ref.Val) ref.Val {
	text, _ := args[0].(types.String)
	address, err := netip.ParseAddr(string(text))
	if err != nil {
		return types.NewErr("subnet needs an IP address, without a port or spaces")
	}
	v4, _ := args[1].(types.Int)
	bits, _ := args[2].(types.Int)
	if v4 < 0 || v4 > 32 || bits < 0 || bits > 128 {
		return types.NewErr(subnetBits)
	}
	if address = address.Unmap(); address.Is4() {
		bits = v4
	}
	return types.String(netip.PrefixFrom(address, int(bits)).Masked().String())
}

const subnetBits = "subnet takes 0 to 32 bits for IPv4 and then 0 to 128 for IPv6, as in subnet(attrs.ip, 24, 64)"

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

func (requestSizes) EstimateSize(node checker.AstNode) *checker.SizeEstimate {
	if path := node.Path(); len(path) > 0 && largest[path[0]] > 0 {
		return &checker.SizeEstimate{Max: largest[path[0]]}
	}
	return nil
}

func (requestSizes) EstimateCallCost(_, overload string, _ *checker.AstNode, _ []checker.AstNode) *checker.CallEstimate {
	if overload != subnetOverload {
		return nil
	}
	return &checker.CallEstimate{CostEstimate: checker.FixedCostEstimate(10), ResultSize: &checker.SizeEstimate{Max: 43}}
}
