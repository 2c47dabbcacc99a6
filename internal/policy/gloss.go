package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

var (
	relations = map[string]string{
		operators.Equals: "is", operators.NotEquals: "is not", operators.In: "is one of",
		operators.GreaterEquals: "is at least", operators.LessEquals: "is at most",
		operators.Greater: "is more than", operators.Less: "is less than",
		"startsWith": "starts with", "endsWith": "ends with", "contains": "contains",
	}
	timeRelations = map[string]string{
		operators.GreaterEquals: "%s or later", operators.LessEquals: "%s or earlier",
		operators.Greater: "after %s", operators.Less: "before %s",
	}
	// bareWord matches text that needs no quotes to be told from a number, or from the words around it.
	bareWord = regexp.MustCompile(`^\pL[\pL\pN_-]*$`)
	// ownWords are those that a gloss gives a meaning of its own.
	ownWords = []string{"true", "false", "present", "missing", "subject", "action", "cost"}
)

// gloss puts a condition in words, such as "plan is pro and trust is at least 4". It returns ""
// unless all of the condition is tests of the request against literals.
func gloss(node ast.Expr) string {
	switch function, args := callOf(node); function {
	case operators.LogicalAnd, operators.LogicalOr:
		return glossJoined(function, operands(function, node))
	case operators.LogicalNot:
		if name := testedName(args[0]); name != "" {
			return name + " is missing"
		}
		return phrase(nameOf(args[0]), "is not true")
	case "":
		return cmp.Or(phrase(testedName(node), "is present"), phrase(nameOf(node), "is true"))
	default:
		if len(args) != 2 {
			return ""
		}
		if maker, instant := callOf(args[1]); isVariable(args[0], "now") && maker == "timestamp" {
			if text, ok := instant[0].AsLiteral().(types.String); ok && timeRelations[function] != "" {
				return "the time is " + fmt.Sprintf(timeRelations[function], text)
			}
		}
		return cmp.Or(phrase(testedName(node), "is present"), phrase(nameOf(args[0]), relations[function], glossValue(args[1])))
	}
}

// glossJoined leaves out a has() that only guards the test after it.
func glossJoined(function string, tests []ast.Expr) string {
	var parts []string
	for _, test := range tests {
		part := gloss(test)
		if part == "" {
			return ""
		}
		if inner, _ := callOf(test); inner == operators.LogicalAnd || inner == operators.LogicalOr {
			if strings.Contains(part, " and ") || strings.Contains(part, " or ") {
				part = "(" + part + ")"
			}
			parts = append(parts, part)
			continue
		}
		name, claim, _ := strings.Cut(part, " ")
		negative := strings.HasPrefix(claim, "is not ") || claim == "is missing"
		if last := len(parts) - 1; last >= 0 && (function == operators.LogicalAnd && !negative && parts[last] == name+" is present" ||
			function == operators.LogicalOr && negative && parts[last] == name+" is missing") {
			parts = parts[:last]
		}
		parts = append(parts, part)
	}
	if function == operators.LogicalAnd {
		return strings.Join(parts, " and ")
	}
	return strings.Join(parts, " or ")
}

// operands returns a, b and c for a && b && c.
func operands(function string, node ast.Expr) []ast.Expr {
	if own, args := callOf(node); own == function {
		return append(operands(function, args[0]), operands(function, args[1])...)
	}
	return []ast.Expr{node}
}

func glossValue(node ast.Expr) string {
	if node.Kind() == ast.ListKind {
		var items []string
		for _, item := range node.AsList().Elements() {
			items = append(items, glossValue(item))
		}
		if slices.Contains(items, "") {
			return ""
		}
		return strings.Join(items, ", ")
	}
	switch value := scalar(node.AsLiteral()).(type) {
	case nil:
		return ""
	case string:
		if !bareWord.MatchString(value) || slices.Contains(ownWords, value) {
			return strconv.Quote(value)
		}
		return value
	default:
		return fmt.Sprint(value)
	}
}

// phrase joins its words, or returns "" if one is missing.
func phrase(words ...string) string {
	if slices.Contains(words, "") {
		return ""
	}
	return strings.Join(words, " ")
}

// callOf returns a call's function, and its arguments with any target first. Anything else has no function.
func callOf(node ast.Expr) (function string, args []ast.Expr) {
	if node.Kind() != ast.CallKind {
		return "", nil
	}
	call := node.AsCall()
	if call.IsMemberFunction() {
		args = append(args, call.Target())
	}
	return call.FunctionName(), append(args, call.Args()...)
}

// nameOf returns "plan" for attrs.plan, the name of subject, action or cost, and otherwise "".
func nameOf(node ast.Expr) string {
	if isVariable(node, "subject") || isVariable(node, "action") || isVariable(node, "cost") {
		return node.AsIdent()
	}
	return shortName(attributePath(node))
}

// testedName returns "plan" for has(attrs.plan) or 'plan' in attrs, and otherwise "".
func testedName(node ast.Expr) string {
	var holder ast.Expr
	var name string
	if function, args := callOf(node); function == operators.In {
		holder, name = args[1], textOf(args[0].AsLiteral())
	} else if node.Kind() == ast.SelectKind && node.AsSelect().IsTestOnly() {
		holder, name = node.AsSelect().Operand(), node.AsSelect().FieldName()
	}
	// Within an attribute, `in` may look through a list.
	if name == "" || !isVariable(holder, "attrs") && (node.Kind() == ast.CallKind || attributePath(holder) == nil) {
		return ""
	}
	return shortName(append(attributePath(holder), name))
}

// shortName leaves "attrs." off an attribute's name, unless that could mislead. It is "" for no path.
func shortName(path []string) string {
	name := strings.Join(path, ".")
	if slices.Contains(ownWords, name) {
		return attributeName(path)
	}
	return name
}
