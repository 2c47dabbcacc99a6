package console

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/internal/request"
)

// rule is one row of a condition, such as "plan is pro". A request that lacks the attribute
// meets only "is not" and "is missing".
type rule struct{ Attribute, Test, Value string }

// tests lists what a rule can ask.
var tests = []option{
	{"==", "is"}, {"!=", "is not"}, {"in", "is one of"}, {">=", "is at least"}, {"<=", "is at most"},
	{">", "is more than"}, {"<", "is less than"}, {"starts", "starts with"}, {"present", "is present"}, {"missing", "is missing"},
}

const (
	namePattern      = `[A-Za-z_]\w*`
	attributePattern = `(?:attrs\.` + namePattern + `|attrs\['[^'\\]+'\])`
	operandPattern   = `(` + attributePattern + `|subject)`
	guardPattern     = `(?:has\((attrs\.` + namePattern + `)\)|\(('[^'\\]+') in attrs\))`
	literalPattern   = `(?:'[^'\\]*'|"[^"\\]*"|-?[0-9.]+|true|false)`
)

var (
	identifier    = whole(namePattern)
	bareAttribute = whole(attributePattern)
	guardClause   = whole(`(!?)` + guardPattern)
	switchClause  = whole(`(!?)` + operandPattern)
	compareClause = whole(operandPattern + ` (==|!=|>=|<=|>|<) (` + literalPattern + `)`)
	listClause    = whole(operandPattern + ` (in) \[(` + literalPattern + `(?:, ?` + literalPattern + `)*)\]`)
	prefixClause  = whole(operandPattern + `\.(starts)With\((` + literalPattern + `)\)`)
	literals      = regexp.MustCompile(literalPattern)
	listedValues  = regexp.MustCompile(`"[^"]*"|[^,，\s][^,，]*`)
)

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^` + pattern + `$`) }

// attributeOf returns the name of the attribute that an expression is, if it is nothing more.
func attributeOf(expression string) (name string, ok bool) {
	if !bareAttribute.MatchString(expression) {
		return "", false
	}
	if name, ok = strings.CutPrefix(expression, "attrs."); ok {
		return name, true
	}
	return expression[len("attrs['") : len(expression)-len("']")], true
}

// attribute returns the expression that reads an attribute.
func attribute(name string) string {
	if name = strings.TrimPrefix(strings.TrimSpace(name), "attrs."); identifier.MatchString(name) {
		return "attrs." + name
	}
	return "attrs[" + quoted(name) + "]"
}

func quoted(text string) string {
	if double := strconv.Quote(text); strings.ContainsAny(double, `'\`) {
		return double
	}
	return "'" + text + "'"
}

// literal turns what was typed into CEL. Numbers, true and false are typed as in a CSV cell, unless they are in double quotes.
func literal(typed string) string {
	typed = strings.TrimSpace(typed)
	if _, isText := request.Typed(typed).(string); !isText {
		return typed
	}
	return quoted(unquoted(typed))
}

func unquoted(typed string) string {
	if len(typed) >= 2 && typed[0] == '"' && typed[len(typed)-1] == '"' {
		return typed[1 : len(typed)-1]
	}
	return typed
}

// typedAs returns what to type to get this text.
func typedAs(text string) string {
	if text == "" || literal(text) != quoted(text) || strings.ContainsAny(text, ",，") {
		return `"` + text + `"`
	}
	return text
}

func (r rule) expression() string {
	var guard string
	operand := attribute(r.Attribute)
	switch name, plainName := strings.CutPrefix(operand, "attrs."); {
	case r.Attribute == "subject":
		operand, guard = "subject", "(subject != '')"
	case plainName:
		guard = "has(" + operand + ")"
	default:
		guard = "(" + name[len("attrs["):len(name)-1] + " in attrs)"
	}
	test := operand + " " + r.Test + " " + literal(r.Value)
	switch r.Test {
	case "present":
		return guard
	case "missing":
		return "!" + guard
	case "starts":
		test = operand + ".startsWith(" + quoted(unquoted(strings.TrimSpace(r.Value))) + ")"
	case "in":
		values := listedValues.FindAllString(r.Value, -1)
		for i := range values {
			values[i] = literal(values[i])
		}
		test = operand + " in [" + strings.Join(values, ", ") + "]"
	}
	switch {
	case operand == "subject":
		return test
	case r.Test == "!=":
		return "(!" + guard + " || " + test + ")"
	}
	return guard + " && " + test
}

func expressionOf(rules []rule) string {
	clauses := make([]string, len(rules))
	for i, r := range rules {
		clauses[i] = r.expression()
	}
	return strings.Join(clauses, " && ")
}

// rulesOf returns the rows that say what an expression does, or nil if rows cannot.
func rulesOf(expression string) (rules []rule) {
	clauses := strings.Split(expression, " && ")
	for _, clause := range clauses {
		r, ok := ruleOf(clause)
		if either, or, found := strings.Cut(clause, " || "); found {
			if strings.HasPrefix(either, "(") && strings.HasSuffix(or, ")") {
				either, or = either[1:], or[:len(or)-1]
			} else if len(clauses) > 1 {
				return nil
			}
			r, ok = negativeRule(either, or)
		}
		if !ok {
			return nil
		}
		if n := len(rules); n > 0 && rules[n-1] == (rule{r.Attribute, "present", ""}) && r.Test != "!=" && r.Test != "missing" {
			rules = rules[:n-1]
		}
		rules = append(rules, r)
	}
	return rules
}

// negativeRule reads the two sides of "it is missing, or it is not that".
func negativeRule(either, or string) (rule, bool) {
	missing, _ := ruleOf(either)
	r, ok := ruleOf(or)
	return r, ok && r.Test == "!=" && missing == rule{r.Attribute, "missing", ""}
}

func ruleOf(clause string) (r rule, ok bool) {
	name := func(operand string) (string, bool) {
		if name, ok := attributeOf(operand); ok {
			return name, name != "subject" && attribute(name) == operand
		}
		return operand, true
	}
	if m := guardClause.FindStringSubmatch(clause); m != nil {
		if m[3] != "" {
			m[2] = "attrs[" + m[3] + "]"
		}
		r.Attribute, ok = name(m[2])
		r.Test = map[string]string{"": "present", "!": "missing"}[m[1]]
		return r, ok
	}
	if m := switchClause.FindStringSubmatch(clause); m != nil {
		r.Attribute, ok = name(m[2])
		r.Test, r.Value = map[string]string{"": "==", "!": "!="}[m[1]], "true"
		return r, ok
	}
	for _, pattern := range []*regexp.Regexp{compareClause, listClause, prefixClause} {
		if m := pattern.FindStringSubmatch(clause); m != nil {
			r.Attribute, ok = name(m[1])
			values := literals.FindAllString(m[3], -1)
			for i, value := range values {
				if value[0] == '\'' || value[0] == '"' {
					text := value[1 : len(value)-1]
					values[i], ok = typedAs(text), ok && !strings.ContainsAny(text, "\"\r\n")
				} else {
					ok = ok && literal(value) == value
				}
			}
			r.Test, r.Value = m[2], strings.Join(values, ", ")
			return r, ok
		}
	}
	return r, false
}

// describe puts rules into words.
func describe(rules []rule) string {
	phrases := make([]string, len(rules))
	for i, r := range rules {
		test := tests[slices.IndexFunc(tests, func(o option) bool { return o.Value == r.Test })].Label
		phrases[i] = strings.TrimSpace(r.Attribute + " " + test + " " + r.Value)
	}
	return strings.Join(phrases, " and ")
}

// condition is a policy's or a tier's condition in the form: rows, or else CEL.
type condition struct {
	// Text is the expression as it was loaded or, where Raw, as it is typed.
	Text  string
	Raw   bool
	Rules []rule
}

func conditionOf(expression string) condition {
	rules := rulesOf(expression)
	return condition{Text: expression, Rules: rules, Raw: rules == nil && expression != ""}
}

// expression returns the condition in CEL. Rows that were not touched keep the spelling that they came from.
func (c condition) expression() string {
	rules := slices.DeleteFunc(slices.Clone(c.Rules), func(r rule) bool { return r.Attribute == "" && r.Value == "" })
	if c.Raw || slices.Equal(rules, rulesOf(c.Text)) {
		return c.Text
	}
	return expressionOf(rules)
}

// incomplete says what a row lacks, or returns "".
func (c condition) incomplete() string {
	for _, r := range c.Rules {
		switch needsValue := r.Test != "present" && r.Test != "missing"; {
		case r.Attribute == "" && r.Value != "":
			return "choose the attribute to look at"
		case r.Attribute != "" && r.Value == "" && needsValue:
			return "give a value to compare " + r.Attribute + " with"
		}
	}
	return ""
}
