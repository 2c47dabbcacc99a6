package policy

import "go.yaml.in/yaml/v3"

const (
	maxDepth = 64
	// maxWeight bounds a document with its aliases written out: a value weighs 1, and so do 32 bytes of text.
	maxWeight = 500_000
	tooHeavy  = "the file holds more than half a million values, counting each use of an alias; split it"
)

// expand replaces the aliases and merge keys under root by what they stand for, which they then share.
func expand(root *yaml.Node) error {
	room := maxWeight
	return expandNode(root, 0, &room)
}

func expandNode(n *yaml.Node, depth int, room *int) error {
	if depth > maxDepth {
		return mistakeAt(n.Line, "this is nested more than %d levels deep, or an alias refers to itself", maxDepth)
	}
	if *room -= 1 + len(n.Value)/32; *room < 0 {
		return mistakeAt(n.Line, tooHeavy)
	}
	for i, child := range n.Content {
		if child.Kind == yaml.AliasNode {
			n.Content[i] = child.Alias
		}
		if err := expandNode(n.Content[i], depth+1, room); err != nil {
			return err
		}
	}
	if n.Kind == yaml.MappingNode {
		return merge(n)
	}
	return nil
}

// merge resolves a mapping's merge keys: its own keys win, and then those of the earlier source.
func merge(n *yaml.Node) error {
	var sources []*yaml.Node
	own := n.Content[:0]
	for key, value := range pairs(n) {
		switch {
		case key.Kind != yaml.ScalarNode:
			return mistakeAt(key.Line, "a key must be a plain name; put quotes around a value that starts with { or [")
		case key.Tag != "!!merge":
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	if n.Content = own; len(sources) == 0 {
		return nil
	}
	taken := map[string]bool{}
	for key := range pairs(n) {
		taken[key.Value] = true
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return mistakeAt(n.Line, "<< must be followed by a mapping, an alias of one, or a list of those")
		}
		for key, value := range pairs(source) {
			if !taken[key.Value] {
				n.Content = append(n.Content, key, value)
			}
		}
		// Only now, so that a key repeated within the source stays repeated, and is reported.
		for key := range pairs(source) {
			taken[key.Value] = true
		}
	}
	return nil
}
