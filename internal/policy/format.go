package policy

import (
	"bytes"
	"encoding/json/v2"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Format writes a policy file, which ParseFile reads back equal if the specs are canonical.
func Format(specs []Spec) ([]byte, error) {
	if len(specs) == 0 {
		return []byte("policies: []\n"), nil
	}
	file := []byte("policies:")
	for _, spec := range specs {
		text, err := FormatOne(spec)
		if err != nil {
			return nil, err
		}
		indent := "\n  - "
		for line := range bytes.Lines(text) {
			file, indent = append(append(file, indent...), line...), "    "
		}
	}
	return file, nil
}

// FormatOne writes one policy, which ParseOne reads back equal if the spec is canonical.
func FormatOne(spec Spec) ([]byte, error) {
	root, err := specTree(spec)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return text.Bytes(), err
}

// specTree returns the fields that a spec gives, in their order, styled as a person would write them.
func specTree(spec Spec) (*yaml.Node, error) {
	text, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	root, err := readJSON(text)
	if err != nil {
		return nil, err
	}
	walk(root, func(n *yaml.Node) {
		if n.Kind == yaml.ScalarNode && !needsQuotes(n.Value) {
			n.Style = 0
		}
	})
	for key, value := range pairs(root) {
		switch {
		case key.Value == "action" && len(value.Content) == 1 && !strings.Contains(spec.Action[0], ","):
			*value = *value.Content[0]
		case key.Value == "cost" && strings.Trim(value.Value, "0123456789") == "":
			value.Tag = ""
		case key.Value == "ban", key.Value == "by", key.Value == "action" && len(value.Content) <= 5:
			value.Style = yaml.FlowStyle
		}
	}
	return root, nil
}

// needsQuotes reports whether text is best in double quotes. The encoder quotes what else it must.
func needsQuotes(text string) bool {
	_, isSwitch := switches[strings.ToLower(text)] // Older YAML readers take these for booleans.
	return isSwitch || text == "<<" || strings.HasPrefix(text, "!") || strings.Contains(text, ": ") ||
		strings.ContainsFunc(text, isHidden)
}
