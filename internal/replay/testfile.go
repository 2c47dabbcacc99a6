package replay

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/rows"
	"github.com/freqcap/freqcap/wire"
)

const (
	// TestStart is the instant at which every policy test begins: Monday 2027-01-04T00:00:00Z.
	TestStart int64 = 1_799_020_800_000
	// maxCalls bounds the calls that one file of tests makes.
	maxCalls = 10_000_000
)

// Test is a timeline of requests, with the answers that some policies must give.
type Test struct {
	File     string
	Name     string
	Policies []policy.Spec
	steps    []step
}

type step struct {
	line    int
	at      int64
	request wire.Request
	repeat  int64
	expect  expectation
}

// LoadPolicies reads a policy file. Its errors name the file.
func LoadPolicies(path string) ([]policy.Spec, error) { return load(path, policy.ParseFile) }

// LoadTests reads a file of policy tests, and the policy files that it names. Its errors name the
// file and the line.
func LoadTests(path string) ([]Test, error) {
	return load(path, func(data []byte) ([]Test, error) { return parseTests(path, data) })
}

func load[T any](path string, parse func([]byte) ([]T, error)) ([]T, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, policy.MaxDocumentBytes+1))
	if err != nil {
		return nil, err
	}
	list, err := parse(data)
	if err != nil {
		return nil, fault.Invalid.Errorf("%s: %s", path, strings.ReplaceAll(err.Error(), "\n", "\n"+path+": "))
	}
	return list, nil
}

// testReader keeps the first mistake that it meets, so that its methods need not return one.
type testReader struct {
	path  string
	calls int64
	err   error
}

// scope is what a test inherits from its file.
type scope struct {
	policies []policy.Spec
	defaults wire.Request
}

func parseTests(path string, data []byte) ([]Test, error) {
	root, err := policy.ReadDocument(data)
	if err != nil {
		return nil, err
	}
	r := &testReader{path: path}
	fields := r.mapping(root, "a file of tests", "tests", "policies", "policies_file", "defaults")
	outer := r.scope(fields, scope{})
	var tests []Test
	for _, node := range r.list(root, fields, "tests") {
		if tests = append(tests, r.test(node, outer)); r.err != nil {
			break
		}
	}
	return tests, r.err
}

func (r *testReader) scope(fields map[string]*yaml.Node, s scope) scope {
	var err error
	switch inline, file := fields["policies"], fields["policies_file"]; {
	case inline != nil && file != nil:
		r.fail(file, "give policies or policies_file, not both")
	case inline != nil:
		s.policies, err = policy.ParseList(inline)
		r.err = cmp.Or(r.err, err)
	case file != nil:
		path := r.text(file, "policies_file")
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(r.path), path)
		}
		s.policies, err = LoadPolicies(path)
		r.check(file, err)
	}
	if node := fields["defaults"]; node != nil {
		s.defaults = r.request(r.mapping(node, "defaults", requestFields...), s.defaults)
	}
	return s
}

func (r *testReader) test(node *yaml.Node, outer scope) Test {
	fields := r.mapping(node, "a test", "name", "policies", "policies_file", "defaults", "steps")
	s := r.scope(fields, outer)
	test := Test{File: r.path, Policies: s.policies}
	switch {
	case fields["name"] == nil:
		r.fail(node, "a test needs a name")
	case s.policies == nil:
		r.fail(node, "this test has no policies; give policies or policies_file, here or at the top of the file")
	default:
		test.Name = r.text(fields["name"], "name")
	}
	now := TestStart
	for i, node := range r.list(node, fields, "steps") {
		next := r.step(node, s.defaults, now)
		if i > 0 && next.at < now {
			r.fail(node, "at goes back from %s to %s; a duration counts from the start of the test, not from the step before",
				timestamp(now), timestamp(next.at))
		}
		test.steps, now = append(test.steps, next), next.at
	}
	return test
}

var stepFields = slices.Concat([]string{"at", "repeat", "expect"}, requestFields)

func (r *testReader) step(node *yaml.Node, defaults wire.Request, now int64) step {
	fields := r.mapping(node, "a step", stepFields...)
	s := step{line: node.Line, at: now, request: r.request(fields, defaults), repeat: 1}
	if at := fields["at"]; at != nil {
		s.at = r.instant(at, "at")
	}
	if repeat := fields["repeat"]; repeat != nil {
		var err error
		s.repeat, err = rows.Whole("repeat", r.text(repeat, "repeat"), false)
		r.check(repeat, err)
	}
	if r.calls += s.repeat; s.repeat < 1 || s.repeat > maxCalls || r.calls > maxCalls {
		r.fail(node, "repeat must be at least 1, and a file makes at most %d calls", maxCalls)
	}
	if expect := fields["expect"]; expect != nil {
		s.expect = r.expectation(expect)
	}
	return s
}

// instant reads a duration since the start of the test, or a timestamp.
func (r *testReader) instant(node *yaml.Node, field string) int64 {
	text := r.text(node, field)
	since, notDuration := policy.ParseDuration(text)
	if notDuration == nil && since < policy.Forever {
		return TestStart + since
	}
	at, err := (&timeReader{zone: time.UTC}).read(text)
	if err != nil {
		r.fail(node, "%s %.60q is neither a duration since the start, such as 90s or 1d12h, nor a time such as 2027-01-04T09:30:00Z", field, text)
	}
	return at
}

// request returns base with the fields that are given. Attributes are laid over those of base one
// by one, and a null takes a field or an attribute away.
func (r *testReader) request(fields map[string]*yaml.Node, base wire.Request) wire.Request {
	for _, field := range requestFields {
		switch node := fields[field]; {
		case node == nil:
		case isNull(node):
			r.clear(&base, field)
		case field == "attrs":
			given, ok := value(node).(map[string]any)
			if !ok {
				r.fail(node, "attrs must be names with values, as in {plan: pro}")
			}
			attrs := map[string]any{}
			maps.Copy(attrs, base.Attrs)
			maps.Copy(attrs, given)
			maps.DeleteFunc(attrs, func(_ string, value any) bool { return value == nil })
			base.Attrs = attrs
		case field == "policy" && node.Kind == yaml.SequenceNode:
			base.Policy = nil
			for _, name := range node.Content {
				base.Policy = append(base.Policy, r.text(name, field))
			}
		default:
			r.check(node, setField(&base, field, r.text(node, field), false))
		}
	}
	return base
}

func (r *testReader) clear(request *wire.Request, field string) {
	switch field {
	case "attrs":
		request.Attrs = nil
	case "cost":
		request.Cost = nil
	case "max_wait_ms":
		request.MaxWaitMS = 0
	case "partial":
		request.Partial = false
	default:
		r.err = cmp.Or(r.err, setField(request, field, "", false))
	}
}

// value types a node as a CSV cell is typed, so that 007 and no stay text. So does anything in quotes.
func value(node *yaml.Node) any {
	switch {
	case node.Kind == yaml.MappingNode:
		object := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			object[pair[0].Value] = value(pair[1])
		}
		return object
	case node.Kind == yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = value(item)
		}
		return list
	case isNull(node):
		return nil
	case node.Style != 0:
		return node.Value
	}
	return typed(node.Value)
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// mapping returns the values of a mapping by name, which must be among known in any letter case.
func (r *testReader) mapping(node *yaml.Node, what string, known ...string) map[string]*yaml.Node {
	fields := map[string]*yaml.Node{}
	if node.Kind != yaml.MappingNode {
		r.fail(node, "%s must be fields written as name: value", what)
		return fields
	}
	for pair := range slices.Chunk(node.Content, 2) {
		name := strings.ToLower(strings.ReplaceAll(pair[0].Value, "-", "_"))
		switch {
		case strings.HasPrefix(name, "x_"): // a place for YAML anchors
		case !slices.Contains(known, name):
			r.fail(pair[0], "unknown field %.60q; %s has %s", pair[0].Value, what, strings.Join(known, ", "))
		case fields[name] != nil:
			r.fail(pair[0], "%s is given twice", name)
		default:
			fields[name] = pair[1]
		}
	}
	return fields
}

func (r *testReader) list(parent *yaml.Node, fields map[string]*yaml.Node, field string) []*yaml.Node {
	node := fields[field]
	if node == nil || node.Kind != yaml.SequenceNode || len(node.Content) == 0 {
		r.fail(cmp.Or(node, parent), "expected %s, a list with at least one entry", field)
		return nil
	}
	return node.Content
}

func (r *testReader) text(node *yaml.Node, field string) string {
	if node.Kind != yaml.ScalarNode {
		r.fail(node, "%s must be a single value", field)
	}
	return node.Value
}

func (r *testReader) fail(node *yaml.Node, format string, args ...any) {
	r.check(node, fmt.Errorf(format, args...))
}

func (r *testReader) check(node *yaml.Node, err error) {
	r.err = cmp.Or(r.err, rows.AtLine(node.Line, err))
}

func timestamp(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }
