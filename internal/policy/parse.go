package policy

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxPolicies bounds the policies in one list.
	MaxPolicies = 10_000
	// maxExpressionBytes bounds the different expressions of one list together, and so the time to compile them.
	maxExpressionBytes = 512 << 10
)

// ParseFile reads a YAML or JSON file with a `policies` list, which may be empty. The specs are valid
// and canonical. Otherwise the error is one Invalid fault that lists every mistake.
func ParseFile(data []byte) ([]Spec, error) {
	root, err := readTree(data)
	if err != nil {
		return nil, err
	}
	const shape = `a policy file starts with "policies:", and lists the policies under it`
	if root.Kind != yaml.MappingNode {
		return nil, mistakeAt(root.Line, shape)
	}
	var found mistakes
	var list *yaml.Node
	for key, value := range pairs(root) {
		switch name := fieldName(key.Value); {
		case name == "policies" && list != nil:
			found.add(key.Line, name, "is given twice; put all the policies in one list")
		case name == "policies":
			list = value
		case name != "$schema" && !strings.HasPrefix(name, "x_"):
			found.add(key.Line, "", "unknown field %.60q; %s", key.Value, shape)
		}
	}
	if list != nil {
		return parseList(list, found)
	}
	if len(found) == 0 {
		found.add(root.Line, "", shape)
	}
	return nil, found.err()
}

// ParseOne is ParseFile for a document that is a single policy.
func ParseOne(data []byte) (Spec, error) {
	root, err := readTree(data)
	if err != nil {
		return Spec{}, err
	}
	if exceedsTogether(root, patternSteps, maxPatternSteps) {
		return Spec{}, mistakeAt(root.Line, patternsTooLarge)
	}
	spec, r := readPolicy(root)
	if len(r.found) > 0 {
		return Spec{}, r.found.blame(spec.Name).err()
	}
	return spec, nil
}

// ParseList is ParseFile for a list of policies in a tree from ReadDocument.
func ParseList(node *yaml.Node) ([]Spec, error) {
	if node == nil {
		node = &yaml.Node{}
	}
	return parseList(node, nil)
}

func parseList(list *yaml.Node, found mistakes) ([]Spec, error) {
	switch {
	case list.Kind != yaml.SequenceNode:
		found.add(list.Line, "policies", `must be a list: start each policy with "- ", or write [] for none`)
		return nil, found.err()
	case len(list.Content) > MaxPolicies:
		found.add(list.Line, "policies", "lists %d policies; the most is %d", len(list.Content), MaxPolicies)
		return nil, found.err()
	case exceedsTogether(list, func(text string) int { return len(text) }, maxExpressionBytes):
		found.add(list.Line, "policies", "the different expressions come to more than %d KB; split the file", maxExpressionBytes>>10)
		return nil, found.err()
	case exceedsTogether(list, patternSteps, maxPatternSteps):
		found.add(list.Line, "policies", "%s, or split the file", patternsTooLarge)
		return nil, found.err()
	}
	specs, lines := make([]Spec, 0, len(list.Content)), map[string]int{}
	for _, node := range list.Content {
		spec, r := readPolicy(node)
		if first, ok := lines[spec.Name]; ok && spec.Name != "" {
			r.found.add(r.line("name"), "name", "is also the name of the policy on line %d; each needs its own", first)
		} else {
			lines[spec.Name] = r.line("name")
		}
		if found = append(found, r.found.blame(spec.Name)...); len(found) >= maxMistakes {
			break
		}
		specs = append(specs, spec)
	}
	if len(found) > 0 {
		return nil, found.err()
	}
	return specs, nil
}

// exceedsTogether reports whether the sizes of the different expressions under a node add up to more than most.
func exceedsTogether(root *yaml.Node, size func(text string) int, most int) bool {
	seen, total := map[string]bool{}, 0
	walk(root, func(n *yaml.Node) {
		if n.Kind != yaml.MappingNode {
			return
		}
		for key, value := range pairs(n) {
			if !slices.Contains([]string{"when", "by", "cost", "distinct", "timezone_from"}, fieldName(key.Value)) {
				continue
			}
			for _, text := range append([]*yaml.Node{value}, value.Content...) {
				if !seen[text.Value] && total <= most {
					seen[text.Value], total = true, total+size(text.Value)
				}
			}
		}
	})
	return total > most
}

// readPolicy reads and compiles one policy. The reader holds the mistakes of both steps.
func readPolicy(node *yaml.Node) (Spec, *reader) {
	r := &reader{lines: map[string]int{"": node.Line}, failed: map[string]bool{}}
	spec := r.spec(node)
	p, found := compile(spec)
	for _, mistake := range found {
		if !r.hasFailed(mistake.Field) {
			mistake.Line = r.line(mistake.Field)
			r.found = append(r.found, mistake)
		}
	}
	return p.Spec, r
}
