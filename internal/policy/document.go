package policy

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxDocumentBytes bounds a YAML or JSON document.
const MaxDocumentBytes = 8 << 20

// ReadDocument turns a YAML or JSON file, in UTF-8 or with a byte order mark in UTF-16, into the node
// of its top value. The tree holds no aliases, merge keys or repeated keys. An empty file, several
// documents, and one that is too large or too deep are Invalid faults, like any other mistake.
func ReadDocument(data []byte) (*yaml.Node, error) {
	root, err := readTree(data)
	if err != nil {
		return nil, err
	}
	var found mistakes
	if findRepeats(root, &found); len(found) > 0 {
		return nil, found.err()
	}
	return root, nil
}

// readTree is ReadDocument, but leaves repeated keys to the caller.
func readTree(data []byte) (*yaml.Node, error) {
	if len(data) > MaxDocumentBytes {
		return nil, mistakeAt(0, "the file is larger than %d MB; split it", MaxDocumentBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, mistakeAt(0, "the file is not text; save it as UTF-8")
	}
	line := 0
	for content := range bytes.Lines(text) {
		if line++; !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
			return nil, mistakeAt(line, "this is not UTF-8 text; save the file as UTF-8")
		}
	}
	var root *yaml.Node
	if jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		root, err = readJSON(text)
	} else {
		root, err = readYAML(text)
	}
	if err != nil {
		return nil, err
	}
	return root, expand(root)
}

// readJSON builds nodes with lines. YAML parsers refuse some of JSON's escapes and white space.
func readJSON(text []byte) (*yaml.Node, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	top := &yaml.Node{}
	open, line, offset := []*yaml.Node{top}, 1, int64(0)
	for count := 0; len(top.Content) == 0 || len(open) > 1; count++ {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, mistakeAt(line, "this is not valid JSON: %v", err)
		}
		if count > maxWeight {
			return nil, mistakeAt(line, tooHeavy)
		}
		line += bytes.Count(text[offset:decoder.InputOffset()], []byte("\n"))
		offset = decoder.InputOffset()
		node, parent := &yaml.Node{Kind: yaml.ScalarNode, Line: line}, open[len(open)-1]
		switch token.Kind() {
		case '}', ']':
			open = open[:len(open)-1]
			continue
		case '{':
			node.Kind, open = yaml.MappingNode, append(open, node)
		case '[':
			node.Kind, open = yaml.SequenceNode, append(open, node)
		case '"':
			node.Value, node.Style = token.String(), yaml.DoubleQuotedStyle
		default:
			node.Value = token.String()
		}
		node.Tag = node.ShortTag()
		parent.Content = append(parent.Content, node)
	}
	return top.Content[0], nil
}

func readYAML(text []byte) (*yaml.Node, error) {
	// The parser builds the whole tree at once, so it is first judged by the most nodes that its marks can start.
	nodes := 0
	for _, mark := range []string{"[", "! ", "- ", "-\t", "-\n", "-\r", "-\xc2", "-\xe2"} { // a dash counts before a blank or any line break
		nodes += bytes.Count(text, []byte(mark))
	}
	for _, mark := range []byte(",:{?") {
		nodes += 2 * bytes.Count(text, []byte{mark})
	}
	if nodes > maxWeight {
		return nil, mistakeAt(0, tooHeavy)
	}
	var root *yaml.Node
	unread := bytes.NewReader(text)
	for decoder := yaml.NewDecoder(unread); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, mistakeAt(0, "the file is empty")
		case errors.Is(err, io.EOF):
			return root, findTags(root, text)
		case err != nil:
			return nil, syntaxMistake(err, text[:len(text)-unread.Len()])
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, mistakeAt(document.Line, "a second document starts here; join the two, or give each a file")
		default:
			root = document.Content[0]
		}
	}
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxMistake explains the error at which the parser stopped, having read the given text.
func syntaxMistake(err error, read []byte) error {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	if parts[2] == "did not find expected key" || parts[2] == "did not find expected '-' indicator" {
		line = firstFailingLine(read, err)
	}
	return mistakeAt(line, "this is not valid YAML or JSON: %.200s; from here on, check the indentation (spaces, no tabs) and "+
		`the brackets, and put quotes around text that holds ": " or starts with one of ! * & ' " [ {`, printable(parts[2]))
}

// firstFailingLine returns the line with which read begins to fail with err. The parser itself names
// only the start of the enclosing block, which for a misindented field can be the top of the file.
func firstFailingLine(read []byte, err error) int {
	const lookahead = 128 // lines that the parser may have read beyond the fault
	var ends []int
	end := 0
	for line := range bytes.Lines(read) {
		end += len(line)
		ends = append(ends, end)
	}
	first := max(0, len(ends)-lookahead)
	return first + 1 + sort.Search(len(ends)-first-1, func(i int) bool {
		again := yaml.Unmarshal(read[:ends[first+i]], new(yaml.Node))
		return again != nil && again.Error() == err.Error()
	})
}

// findTags refuses an unquoted value that starts with "!". YAML takes that for a tag and drops it,
// which would turn a condition into its opposite. A lone "!" shows only in the source.
func findTags(root *yaml.Node, text []byte) error {
	type place struct{ line, column int }
	bangs, at, last := map[place]bool{}, place{1, 1}, ' '
	for _, r := range string(text) {
		if last == '!' && strings.ContainsRune(" \t\r\n", r) {
			bangs[place{at.line, at.column - 1}] = true
		}
		switch {
		case r == '\n' && last == '\r':
		case strings.ContainsRune("\n\r\u0085\u2028\u2029", r):
			at = place{at.line + 1, 1}
		default:
			at.column++
		}
		last = r
	}
	var found mistakes
	walk(root, func(n *yaml.Node) {
		tagged := n.Style&yaml.TaggedStyle != 0 && !slices.Contains(plainTags, n.Tag)
		if tagged || bangs[place{n.Line, n.Column}] {
			found.add(n.Line, "", `YAML takes a leading ! for a tag; put the whole value in quotes, as in "!has(attrs.staff)"`)
		}
	})
	return found.err()
}

var plainTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map", "!!merge", "!!timestamp"}

func findRepeats(root *yaml.Node, found *mistakes) {
	walk(root, func(n *yaml.Node) {
		if n.Kind != yaml.MappingNode {
			return
		}
		lines := map[string]int{}
		for key := range pairs(n) {
			if first, ok := lines[key.Value]; ok {
				found.add(key.Line, "", "%.60q is also given on line %d; keep one", key.Value, first)
			}
			lines[key.Value] = key.Line
		}
	})
}

func walk(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, child := range n.Content {
		walk(child, visit)
	}
}

// pairs yields the keys and values of a mapping.
func pairs(n *yaml.Node) func(yield func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(n.Content) && yield(n.Content[i], n.Content[i+1]); i += 2 {
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
