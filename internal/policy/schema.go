package policy

import _ "embed" // for the schema

//go:embed schema.json
var schema string

// Schema returns a JSON Schema of policy files in their canonical spelling, for editors.
// The parsers accept more spellings, and check rules that a schema cannot state.
func Schema() []byte { return []byte(schema) }
