package api

import (
	"bytes"
	"encoding/json"
	"path"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// schemas derives JSON Schemas from Go types, and gathers the named ones.
type schemas struct {
	reflector jsonschema.Reflector
	named     object
	types     map[string]reflect.Type
}

// policyFile stands for the body that the policy schema describes.
type policyFile struct{}

func newSchemas() (*schemas, error) {
	s := &schemas{named: object{}, types: map[string]reflect.Type{}}
	s.reflector = jsonschema.Reflector{Anonymous: true, AllowAdditionalProperties: true, Namer: s.name, Mapper: special}
	var file object
	if err := json.Unmarshal(bytes.ReplaceAll(policy.Schema(), []byte("#/$defs/"), []byte("#/$defs/file.")), &file); err != nil {
		return nil, err
	}
	parts, _ := file["$defs"].(object)
	for name, part := range parts {
		s.named["file."+name] = part
	}
	delete(file, "$defs")
	delete(file, "$schema")
	s.named["file"] = file
	return s, nil
}

// name makes BanPage of Page[admin.Ban], and adds the package to a name that is taken.
func (s *schemas) name(t reflect.Type) string {
	name, argument, _ := strings.Cut(strings.TrimSuffix(t.Name(), "]"), "[")
	if name = argument[strings.LastIndex(argument, ".")+1:] + name; name == "" {
		return ""
	}
	if name = strings.ToUpper(name[:1]) + name[1:]; s.types[name] != nil && s.types[name] != t {
		name = path.Base(t.PkgPath()) + "." + name
	}
	s.types[name] = t
	return name
}

// special returns the schema of a type whose JSON does not follow from its fields, or nil.
func special(t reflect.Type) *jsonschema.Schema {
	ref := func(name string) *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/$defs/" + name} }
	switch t {
	case reflect.TypeFor[wire.Time]():
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case reflect.TypeFor[wire.Op]():
		return enum(request.Ops...)
	case reflect.TypeFor[wire.Reason]():
		return enum(wire.ReasonOK, wire.ReasonNoPolicy, wire.ReasonLimit, wire.ReasonBanned, wire.ReasonUnavailable, wire.ReasonNever)
	case reflect.TypeFor[catalog.Role]():
		return enum(catalog.Roles...)
	case reflect.TypeFor[wire.Result]():
		return &jsonschema.Schema{OneOf: []*jsonschema.Schema{ref("Decision"), ref("Failure")}}
	case reflect.TypeFor[policy.Amount]():
		return ref("file.limit")
	case reflect.TypeFor[policy.Spec]():
		return ref("file.policy")
	case reflect.TypeFor[policyFile]():
		return ref("file")
	case reflect.TypeFor[int64]():
		return &jsonschema.Schema{Type: "integer", Format: "int64"}
	case reflect.TypeFor[map[string]any]():
		return &jsonschema.Schema{Type: "object", AdditionalProperties: jsonschema.TrueSchema}
	}
	return nil
}

func enum[T ~string](values ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

func (s *schemas) of(value any) *jsonschema.Schema {
	if value == nil {
		return &jsonschema.Schema{Type: "string"}
	}
	schema := s.reflector.Reflect(value)
	for name, definition := range schema.Definitions {
		s.named[name] = definition
	}
	schema.Version, schema.Definitions = "", nil
	return schema
}

// content describes a body, which is JSON unless it is a content.
func (s *schemas) content(body any) object {
	kinds, ok := body.(content)
	if !ok {
		kinds = content{"application/json": body}
	}
	described := object{}
	for kind, value := range kinds {
		described[kind] = object{"schema": s.of(value)}
	}
	return described
}

// finish returns the named schemas, with what the Go types cannot say of a request.
func (s *schemas) finish() object {
	type failure struct {
		Error wire.Problem `json:"error"`
	}
	s.of(failure{})
	if r, ok := s.named["Request"].(*jsonschema.Schema); ok {
		for _, name := range []string{"subject", "id"} {
			r.Properties.Set(name, &jsonschema.Schema{OneOf: []*jsonschema.Schema{{Type: "string"}, {Type: "integer"}}})
		}
		r.Properties.Set("policy", &jsonschema.Schema{OneOf: []*jsonschema.Schema{{Type: "string"}, r.Properties.Value("policy")}})
	}
	return s.named
}
