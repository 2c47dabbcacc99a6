package console

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"reflect"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
)

// document is a policy field by field, before it is checked.
type document map[string]any

func documentOf(spec policy.Spec) document {
	var fields map[string]jsontext.Value
	_ = json.Unmarshal([]byte(specText(spec)), &fields) // it was written just now
	d := document{}
	for name, value := range fields {
		d[name] = value
	}
	return d
}

// specText is a spec as a hidden control carries it.
func specText(spec policy.Spec) string {
	text, _ := json.Marshal(spec, jsontext.AllowInvalidUTF8(true)) // nothing else in a spec can fail
	return string(text)
}

// given returns the document without the fields that are left out.
func (d document) given() document {
	maps.DeleteFunc(d, func(_ string, value any) bool { return value == nil || value == "" })
	return d
}

// with returns the document with the changes that lead from before to after. Every other field stays exactly as it is.
func (d document) with(before, after document) document {
	for _, side := range []document{before, after} {
		for name := range side {
			if !reflect.DeepEqual(before[name], after[name]) {
				d[name] = after[name]
			}
		}
	}
	return d.given()
}

func (d document) text() ([]byte, error) {
	text, err := json.Marshal(d, json.Deterministic(true))
	if err != nil {
		return nil, fault.Invalid.Errorf("the form holds text that is not valid UTF-8")
	}
	return text, nil
}

// spec checks the document. Its mistakes name their fields.
func (d document) spec() (policy.Spec, error) {
	text, err := d.text()
	if err != nil {
		return policy.Spec{}, err
	}
	return policy.ParseOne(text)
}
