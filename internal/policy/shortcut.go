package policy

import (
	"cmp"
	"net/netip"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
)

// shortcut works out a simple expression of attributes and literals several times faster than CEL.
// It returns nil, which leaves the answer to CEL, if a value is missing or not of the plainest type.
type shortcut func(attrs map[string]any) any

// orders holds, for each comparison, its result where the left side is less, equal and greater.
var orders = map[string][3]bool{
	operators.Equals: {false, true, false}, operators.NotEquals: {true, false, true},
	operators.Less: {true, false, false}, operators.LessEquals: {true, true, false},
	operators.Greater: {false, false, true}, operators.GreaterEquals: {false, true, true},
}

func shortcutOf(node ast.Expr) shortcut {
	if path := attributePath(node); path != nil || isVariable(node, "attrs") {
		return func(attrs map[string]any) any { return lookUp(attrs, path) }
	}
	if node.Kind() == ast.SelectKind && node.AsSelect().IsTestOnly() {
		return presence(shortcutOf(node.AsSelect().Operand()), node.AsSelect().FieldName())
	}
	function, args := callOf(node)
	order, compares := orders[function]
	switch size := subnetOf(node); {
	case compares:
		return comparison(shortcutOf(args[0]), shortcutOf(args[1]), order)
	case function == operators.LogicalAnd, function == operators.LogicalOr:
		return junction(shortcutOf(args[0]), shortcutOf(args[1]), function == operators.LogicalOr)
	case function == operators.LogicalNot:
		return negation(shortcutOf(args[0]))
	case size != nil:
		return network(shortcutOf(args[0]), *size)
	}
	literal := scalar(node.AsLiteral()) // nil for anything else
	return func(map[string]any) any { return literal }
}

// lookUp returns nil if the attribute is missing.
func lookUp(value any, path []string) any {
	for _, name := range path {
		holder, _ := value.(map[string]any)
		value = holder[name]
	}
	return value
}

func presence(holder shortcut, name string) shortcut {
	return func(attrs map[string]any) any {
		if values, ok := holder(attrs).(map[string]any); ok {
			_, present := values[name]
			return present
		}
		return nil
	}
}

func comparison(left, right shortcut, order [3]bool) shortcut {
	return func(attrs map[string]any) any {
		switch a := left(attrs).(type) {
		case string:
			if b, ok := right(attrs).(string); ok {
				return order[1+cmp.Compare(a, b)]
			}
		case int64:
			if b, ok := right(attrs).(int64); ok {
				return order[1+cmp.Compare(a, b)]
			}
		}
		return nil
	}
}

// junction is || if true decides it, and && if false does.
func junction(left, right shortcut, decides bool) shortcut {
	return func(attrs map[string]any) any {
		holds, ok := left(attrs).(bool)
		if ok && holds != decides {
			holds, ok = right(attrs).(bool)
		}
		if ok {
			return holds
		}
		return nil
	}
}

func negation(operand shortcut) shortcut {
	return func(attrs map[string]any) any {
		if holds, ok := operand(attrs).(bool); ok {
			return !holds
		}
		return nil
	}
}

func network(address shortcut, size subnetSize) shortcut {
	return func(attrs map[string]any) any {
		if text, ok := address(attrs).(string); ok {
			if parsed, err := netip.ParseAddr(text); err == nil {
				return size.of(parsed)
			}
		}
		return nil
	}
}
