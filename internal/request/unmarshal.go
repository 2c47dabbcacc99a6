package request

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"

	"github.com/freqcap/freqcap/internal/fault"
)

// maxTokens bounds the memory that a short text can ask for: each {} in a list becomes a whole struct.
const maxTokens = 500_000

// Unmarshal reads the JSON object of a management call, and refuses unknown fields. An error is a
// fault that names none of Go's types, and calls the text what, such as "the body".
func Unmarshal(what string, text []byte, into any) error {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	for count := 0; ; count++ {
		if _, err := tokens.ReadToken(); err != nil {
			break
		} else if count == maxTokens {
			return fault.TooLarge.Errorf("%s holds more than %d names and values", what, maxTokens)
		}
	}
	err := json.Unmarshal(text, into, json.RejectUnknownMembers(true))
	e, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case err == nil:
		return nil
	case !ok:
		return fault.Invalid.Errorf("%s is not valid JSON: %.300s", what, err.Error())
	case errors.Is(e.Err, json.ErrUnknownName):
		return fault.Invalid.Errorf("unknown field %.100s", e.JSONPointer)
	case e.Err != nil:
		return fault.Invalid.Errorf("the field %.100s is wrong: %.300s", e.JSONPointer, e.Err.Error())
	case e.JSONPointer == "":
		return fault.Invalid.Errorf("%s must be a JSON object", what)
	}
	return fault.Invalid.Errorf("the field %.100s cannot be a JSON %s", e.JSONPointer, map[jsontext.Kind]string{
		'"': "string", '0': "number", '{': "object", '[': "array", 't': "boolean", 'f': "boolean", 'n': "null"}[e.JSONKind])
}
