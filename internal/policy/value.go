package policy

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// lack is the error for a subject or an attribute that the request does not have.
type lack string

func (l lack) Error() string { return fmt.Sprintf("needs %.100s, which the request lacks", string(l)) }

// value evaluates the expression to one of the types in Input.Attrs, or to a uint64 or nil.
// In a key, an absent subject is an error unless the expression tests for it.
func (e *expression) value(in *Input, inKey bool) (any, error) {
	if e.constant != nil {
		return e.constant, nil
	}
	if e.attribute != nil {
		if value, _ := in.follow(e.attribute); value != nil {
			return value, nil
		}
		return nil, lack(attributeName(e.attribute))
	}
	a, _ := activations.Get().(*activation)
	a.Input = *in
	result, _, err := e.program.Eval(a)
	lacksSubject := inKey && a.readSubject && in.Subject == "" && !e.testsSubject
	*a = activation{}
	activations.Put(a)
	switch {
	case lacksSubject:
		return nil, lack("a subject")
	case err != nil:
		return nil, e.failure(in, err)
	}
	return native(result), nil
}

// follow returns the attribute at a path, or nil and the name at which the path ends early.
func (in *Input) follow(path []string) (value any, missing string) {
	value = in.Attrs
	for _, name := range path {
		holder, _ := value.(map[string]any)
		if value = holder[name]; value == nil {
			return nil, name
		}
	}
	return value, ""
}

func attributeName(path []string) string { return "attrs." + strings.Join(path, ".") }

func (e *expression) failure(in *Input, err error) error {
	if key, ok := strings.CutPrefix(err.Error(), "no such key: "); ok {
		for _, path := range e.attributes {
			if value, missing := in.follow(path); value == nil && missing == key {
				return lack(attributeName(path))
			}
		}
	}
	cause := printable(err.Error())
	if strings.HasPrefix(cause, "no such overload") {
		cause = "a value has the wrong type, such as text where a number is needed"
	} else if _, ok := errors.AsType[interpreter.EvalCancelledError](err); ok {
		cause = "it is over the cost limit for one expression; simplify it, or send less"
	}
	return fmt.Errorf("cannot work out %.200s: %.200s", e.normal, cause)
}

// maxListLength is more than any list in a request holds.
const maxListLength = 4096

// native returns a scalar, a list of them, or nil in place of anything else.
func native(value ref.Val) any {
	lister, ok := value.(traits.Lister)
	if !ok {
		return scalar(value)
	}
	var list []any
	for it := lister.Iterator(); it.HasNext() == types.True; {
		if list = append(list, scalar(it.Next())); len(list) > maxListLength {
			return nil
		}
	}
	return list
}

func scalar(value ref.Val) any {
	switch value.(type) {
	case types.Bool, types.String, types.Int, types.Uint, types.Double:
		return value.Value()
	}
	return nil
}
