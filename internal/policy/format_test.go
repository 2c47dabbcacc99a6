package policy

import (
	"bytes"
	"encoding/json/v2"
	"flag"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// everyField is a file as Format writes it.
const everyField = `policies:
  - name: a
    description: "Note: two\nlines"
    action: [x, "no"]
    limit: unlimited
    per: month
    algorithm: calendar
    by: []
    when: "!has(attrs.staff)"
    distinct: attrs.repo
    ban: {after: 3, within: 10m, for: [1h, forever]}
    mode: shadow
    timezone: Asia/Shanghai
    durable: false
    on_error: allow
    message: Not now.

  - name: b
    action: GET /*
    limit: 0
    per: 1h30m
    algorithm: token_bucket
    tiers:
      - when: attrs.plan == 'pro'
        limit: 100
        burst: 200
    cost: 1
    burst: 5

  - name: c
    action: x
    limit: 9
    per: 1s
    algorithm: token_bucket
    by: [subject, 'subnet(attrs.ip, 24, 64)']
    warmup: 4s

  - name: d
    action: x
    limit: 9
    per: 1m
    algorithm: sliding
    slices: 60
    shards: 4

  - name: e
    action: x
    limit: 9
    per: second
    algorithm: leaky_bucket
    queue: 3

  - name: f
    action: x
    limit: 2
    per: 6h
    algorithm: calendar
    cost: attrs.tokens
    timezone_from: attrs.tz
`

func parseEveryField(t *testing.T) []Spec {
	t.Helper()
	specs, err := ParseFile([]byte(everyField))
	if err != nil {
		t.Fatal(err)
	}
	return specs
}

func checkRoundTrips(t rapid.TB, specs []Spec) {
	text, err := Format(specs)
	if err != nil {
		t.Fatal(err)
	}
	again, err := ParseFile(text)
	if diff := cmp.Diff(specs, again); err != nil || diff != "" {
		t.Fatalf("%v %s in\n%s", err, diff, text)
	}
	for _, spec := range specs {
		var stored Spec
		data, _ := json.Marshal(spec)
		if err := json.Unmarshal(data, &stored); err != nil || !cmp.Equal(spec, stored) {
			t.Fatalf("%v: %s came back as %+v", err, data, stored)
		}
		one, _ := FormatOne(spec)
		for _, text := range [][]byte{data, one} {
			if again, err := ParseOne(text); err != nil || !cmp.Equal(spec, again) {
				t.Fatalf("%v: %s came back as %+v", err, text, again)
			}
		}
	}
}

func TestFormatIsTidy(t *testing.T) {
	specs := parseEveryField(t)
	text, _ := Format(specs)
	if diff := cmp.Diff(everyField, string(text)); diff != "" {
		t.Error(diff)
	}
	checkRoundTrips(t, specs)
	checkRoundTrips(t, []Spec{})
}

func TestFormatKeepsAnyText(t *testing.T) {
	bases := parseEveryField(t)
	awkward := rapid.SampledFrom([]string{"null", "~", "no", "010", "1e3", "<<", "- ", "? ", "! ", " #", ": ", "*", "&", "'", `"`, `\`,
		",", "[", "}", "|", ">", "%", "---", "\n", "\r\n", "\t", " ", "\u2028", "\ufeff", "😀", "é", strings.Repeat("long ", 30)})
	text := rapid.Map(rapid.SliceOfN(awkward, 1, 3), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			spec := rapid.SampledFrom(bases).Draw(t, "base")
			spec.Message, spec.Description = text.Draw(t, "message"), text.Draw(t, "description")
			spec.Action = rapid.SliceOfN(text, 1, 2).Draw(t, "action")
			spec.By = []string{strconv.Quote(text.Draw(t, "by"))}
			if p, err := Compile(spec, Stamp{}); err == nil {
				checkRoundTrips(t, []Spec{p.Spec})
			}
		}
	})
}

func jsonNames[T any]() (names []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return slices.Sorted(slices.Values(names))
}

func TestSchemaDescribesEveryField(t *testing.T) {
	var schema struct {
		Defs map[string]struct {
			Properties map[string]map[string]any `json:"properties"`
		} `json:"$defs"`
	}
	if err := json.Unmarshal(Schema(), &schema); err != nil {
		t.Fatal(err)
	}
	for def, want := range map[string][]string{"policy": jsonNames[Spec](), "tier": jsonNames[Tier](), "ban": jsonNames[BanSpec]()} {
		properties := schema.Defs[def].Properties
		if diff := cmp.Diff(want, slices.Sorted(maps.Keys(properties))); diff != "" {
			t.Errorf("%s: %s", def, diff)
		}
		for name, property := range properties {
			if property["description"] == nil {
				t.Errorf("%s.%s has no description", def, name)
			}
		}
	}
}

func TestSchemaTellsGoodFromBad(t *testing.T) {
	source, _ := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", source); err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		var file any
		if err := yaml.Unmarshal([]byte(text), &file); err != nil {
			t.Fatal(err)
		}
		return compiler.MustCompile("schema.json").Validate(file)
	}
	if err := validate(everyField); err != nil {
		t.Error(err)
	}
	for _, change := range [][2]string{
		{"message:", "mesage:"}, {"name: a", "name: A"}, {"limit: 9", "limit: -9"}, {"per: 1m", "per: 60"}, {"after: 3, ", ""},
		{"    algorithm: sliding\n", ""}, {"algorithm: sliding", "algorithm: fixed"}, {"shards: 4", "shards: 400"}, {"policies:", "rules:"},
	} {
		if validate(strings.Replace(everyField, change[0], change[1], 1)) == nil {
			t.Errorf("the schema accepts %q for %q", change[1], change[0])
		}
	}
}
