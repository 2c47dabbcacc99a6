package api

import (
	"bytes"
	"cmp"
	"encoding/json" // the schemas of invopop/jsonschema are written for it
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/freqcap/freqcap/wire"
)

type object = map[string]any

// operation describes one route.
type operation struct {
	route, id, summary string
	// query lists the names of its parameters, with spaces. One that ends in ! is required.
	query string
	// body and answer are each nil, a value of the Go type that JSON carries, or a content.
	body, answer any
	// responses replaces the plain 200.
	responses object
	// open is true if it needs no key.
	open bool
}

// content maps each media type to a value of its Go type, or to nil for text or bytes.
type content map[string]any

// openAPI serves the description of every route. It needs no key.
func (a *API) openAPI() http.HandlerFunc {
	document := sync.OnceValues(describeAPI)
	return func(w http.ResponseWriter, r *http.Request) {
		if text, err := document(); err != nil {
			a.fail(w, r, err)
		} else {
			send(w, http.StatusOK, Raw{"application/json", text})
		}
	}
}

func describeAPI() ([]byte, error) {
	s, err := newSchemas()
	if err != nil {
		return nil, err
	}
	paths := map[string]object{}
	for _, op := range operations {
		method, path, _ := strings.Cut(op.route, " ")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(method)] = op.describe(s, path)
	}
	problem := object{"description": "An RFC 9457 problem.", "content": s.content(content{"application/problem+json": wire.Problem{}})}
	text, err := json.MarshalIndent(object{
		"openapi":  "3.1.0",
		"info":     object{"title": "freqcap", "version": "1", "description": "Frequency caps. A decision is always a 200, allowed or not."},
		"security": []object{{"key": []string{}}},
		"paths":    paths,
		"components": object{"schemas": s.finish(), "responses": object{"Problem": problem},
			"securitySchemes": object{"key": object{"type": "http", "scheme": "bearer"}}},
	}, "", " ")
	return bytes.ReplaceAll(text, []byte(`"#/$defs/`), []byte(`"#/components/schemas/`)), err
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func (op operation) describe(s *schemas, path string) object {
	responses := object{"default": object{"$ref": "#/components/responses/Problem"}}
	if op.answer != nil {
		responses["200"] = object{"description": "OK", "content": s.content(op.answer)}
	}
	for status, response := range op.responses {
		responses[status] = response
	}
	list := []object{}
	for _, match := range pathParameter.FindAllStringSubmatch(path, -1) {
		list = append(list, describeParameter(match[1]+map[string]string{"id": ":integer"}[match[1]], "path", true))
	}
	for name := range strings.FieldsSeq(op.query) {
		name, required := strings.CutSuffix(name, "!")
		list = append(list, describeParameter(name, "query", required))
	}
	described := object{"operationId": op.id, "summary": op.summary, "parameters": list, "responses": responses}
	if op.body != nil {
		described["requestBody"] = object{"required": true, "content": s.content(op.body)}
	}
	if op.open {
		described["security"] = []object{}
	}
	return described
}

// describeParameter reads name or name:type. The type is a JSON Schema type, time or list, and defaults to string.
func describeParameter(text, in string, required bool) object {
	name, kind, _ := strings.Cut(text, ":")
	schema := object{"type": cmp.Or(kind, "string")}
	switch kind {
	case "time":
		schema = object{"type": "string", "format": "date-time"}
	case "list":
		schema = object{"type": "array", "items": object{"type": "string"}}
	}
	return object{"name": name, "in": in, "required": required, "schema": schema}
}
