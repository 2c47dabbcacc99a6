package console

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

// editor is a draft of a policy. All of it travels in the page, so any replica can take the next step.
type editor struct {
	// Name and Replaces say which version is edited. They are zero for a new policy.
	Name     string
	Replaces int
	// base is the policy that the form was filled from. Only what is changed in the form is changed in it.
	base policy.Spec
	// Form is nil in the YAML view.
	Form *form
	YAML string

	// Spec and Sentence are set if there are no mistakes.
	Spec     policy.Spec
	Sentence string
	Mistakes []wire.Mistake

	Seen   seen
	Trial  trial
	Review *review
	// Conflict is the version that somebody else saved meanwhile, and Theirs what they changed.
	Conflict *admin.Policy
	Theirs   []policy.FieldChange
	// Notice is what else the person must know, and Untouched is true before they have typed.
	Notice    string
	Untouched bool
}

func (c *Console) openEditor(v *visit) error {
	if err := v.need(catalog.RoleEditor); err != nil {
		return err
	}
	e := &editor{Untouched: true}
	spec := starters[max(0, slices.IndexFunc(starters, func(s starter) bool { return s.ID == v.Get("template") }))].Spec
	if name := cmp.Or(v.Get("policy"), v.Get("copy")); name != "" {
		p, err := c.admin.Policy(v.ctx(), v.Caller, name, 0)
		if err != nil {
			return err
		}
		if spec = p.Spec; v.Get("policy") == "" {
			spec.Name += "-copy"
		} else {
			e.Name, e.Replaces = p.Name, p.Version
		}
	} else if spec.Algorithm == policy.Calendar {
		spec.Timezone = v.Zone.String()
	}
	if action := v.Get("action"); action != "" {
		spec.Action = []string{action}
	}
	e.base, e.Form = spec, formOf(spec)
	e.check()
	return c.showEditor(v, e)
}

// edit carries out the button that was pressed. Its value is a verb, and then perhaps a field and a row.
func (c *Console) edit(v *visit) error {
	if err := v.need(catalog.RoleEditor); err != nil {
		return err
	}
	e := &editor{Name: v.Get("editing"), Replaces: v.number("replaces"), YAML: unixLines(v.Get("yaml"))}
	if err := json.Unmarshal([]byte(v.Get("base")), &e.base); err != nil {
		return fault.Invalid.Errorf("the form is not the editor's; open the editor again")
	}
	words := append(strings.Fields(v.Get("do")), "", "", "")
	if !v.r.Form.Has("yaml") {
		row, _ := strconv.Atoi(words[2]) // only some buttons name a row
		e.Form = readPolicyForm(v.r.Form)
		e.Form.rearrange(words[0], words[1], row)
		e.Untouched = strings.HasPrefix(words[0], "add-")
	}
	if id := v.number("running"); id != 0 && words[0] != "save" {
		// The draft is about to change, and a replica runs only a few back-tests at once. At worst this one runs on.
		_, _ = c.admin.CancelBacktest(v.ctx(), v.Caller, int64(id))
	}
	var err error
	switch valid := e.check(); {
	case words[0] == "yaml" && e.Form != nil:
		e.showYAML()
	case !valid:
	case words[0] == "form":
		e.base, e.Form = e.Spec, formOf(e.Spec)
	case words[0] == "try":
		err = c.try(v, e)
	case words[0] == "review":
		err = c.review(v, e)
	case words[0] == "save":
		if err = c.save(v, e, policy.Mode(words[1])); err == nil {
			return nil
		}
	}
	if fault.KindOf(err) == fault.Conflict {
		err = c.catchUp(v, e)
	}
	if err != nil && fault.KindOf(err) == fault.Internal {
		return err
	} else if err != nil {
		e.Review, e.Notice = nil, fault.Problem(err).Detail
	}
	return c.showEditor(v, e)
}

func (c *Console) showEditor(v *visit, e *editor) error {
	if v.Get("do") != "check" { // typing needs no new suggestions, unless it changes the actions
		// Suggestions are a help, and their lack must not cost anybody a draft.
		actions, _ := c.admin.Actions(v.ctx(), v.Caller, admin.ActionFilter{})
		e.Seen = seenIn(actions.Items, e.actions())
	}
	e.Trial.fill(v, e)
	return v.show("editor", e)
}

func (e *editor) actions() []string {
	if e.Form != nil {
		return split(e.Form.Get("action"), "\n")
	}
	return e.Spec.Action
}

func (e *editor) document() document {
	return documentOf(e.base).with(formOf(e.base).document(), e.Form.document())
}

// check reads the draft, and reports whether it is a policy.
func (e *editor) check() bool {
	var err error
	e.Mistakes, e.Sentence = nil, ""
	if e.Form == nil {
		e.Spec, err = policy.ParseOne([]byte(e.YAML))
	} else {
		e.Spec, err = e.document().spec()
		lacks := e.Form.incomplete()
		for _, name := range slices.Sorted(maps.Keys(lacks)) {
			if lacks[name] != "" {
				e.Mistakes = append(e.Mistakes, wire.Mistake{Field: name, Message: lacks[name]})
			}
		}
	}
	if f, ok := errors.AsType[*fault.Error](err); ok && f.Mistakes != nil {
		e.Mistakes = append(e.Mistakes, f.Mistakes...)
	} else if err != nil {
		e.Mistakes = append(e.Mistakes, wire.Mistake{Message: fault.Problem(err).Detail})
	} else if e.Name != "" && e.Spec.Name != e.Name {
		e.Mistakes = append(e.Mistakes, wire.Mistake{Field: "name", Message: "cannot be changed from " + e.Name + "; duplicate the policy instead"})
	}
	if p, err := policy.Compile(e.Spec, policy.Stamp{}); err == nil && e.Mistakes == nil {
		e.Sentence = plain(e.Spec, p.Sentence())
	}
	return e.Mistakes == nil
}

// showYAML turns to the YAML view, even with a draft that has mistakes.
func (e *editor) showYAML() {
	text, err := policy.FormatOne(e.Spec)
	if e.Mistakes != nil {
		var fields map[string]any
		if text, err = e.document().text(); err == nil {
			err = yaml.Unmarshal(text, &fields)
		}
		if err == nil {
			text, err = yaml.Marshal(fields)
		}
	}
	if err == nil {
		e.Form, e.YAML = nil, string(text)
		e.check()
	}
}

// catchUp puts the person's changes on top of the version that somebody else has saved, for review.
func (c *Console) catchUp(v *visit, e *editor) error {
	if e.Name == "" {
		e.Review, e.Mistakes = nil, []wire.Mistake{{Field: "name", Message: "is taken by another policy; choose another"}}
		return nil
	}
	origin, err := c.admin.Policy(v.ctx(), v.Caller, e.Name, e.Replaces)
	if err != nil {
		return err
	}
	versions, err := c.admin.Versions(v.ctx(), v.Caller, e.Name, admin.Paging{Limit: 1})
	if err != nil {
		return err
	}
	latest := versions.Items[0]
	theirs, err := c.admin.Difference(v.ctx(), v.Caller, e.Name, e.Replaces, latest.Version)
	if err != nil {
		return err
	}
	e.Conflict, e.Replaces = &latest, latest.Version
	if !latest.Deleted {
		e.Theirs = theirs.Fields
	}
	// Where the two changes do not fit together, the draft stays as typed, and the review shows what it undoes.
	if merged, err := documentOf(latest.Spec).with(documentOf(origin.Spec), documentOf(e.Spec)).spec(); err == nil {
		if e.Spec, e.base = merged, merged; e.Form == nil {
			e.showYAML()
		} else {
			e.Form = formOf(merged)
			e.check()
		}
	}
	return c.review(v, e)
}

// Base is the hidden control's value.
func (e *editor) Base() string { return specText(e.base) }

// Kept names the fields that the form has no control for.
func (e *editor) Kept() (names []string) {
	shown := e.Form.document()
	for _, name := range slices.Sorted(maps.Keys(documentOf(e.base))) {
		if _, has := shown[name]; !has && name != "mode" {
			names = append(names, name)
		}
	}
	return names
}

// DurableHint warns that the default may not apply to the policy being edited. It is empty for most.
func (e *editor) DurableHint() string {
	isDurable := e.base.Durable == nil || *e.base.Durable
	if e.Name == "" || !e.base.IsLongHold() || isDurable {
		return ""
	}
	return "A concurrency policy that freqcap 0.1.0 saved without this setting becomes durable only with Always. " +
		"Becoming durable drops the live holds."
}

// Mistake returns what is first wrong with any of these fields, or with an item of one.
func (e *editor) Mistake(fields ...string) string {
	for _, m := range e.Mistakes {
		named := func(name string) bool { return m.Field == name || strings.HasPrefix(m.Field, name+"[") }
		if !e.Untouched && slices.ContainsFunc(fields, named) {
			return capital(strings.TrimPrefix(m.Message, "is "))
		}
	}
	return ""
}

// Field returns one of the form's single controls.
func (e *editor) Field(name, label, hint string) field {
	f := field{Name: name, Label: label, Hint: hint, Value: e.Form.Get(name), Mistake: e.Mistake(name), Options: choices[name]}
	switch name {
	case "action":
		f.Lines, f.Placeholder = max(1, min(6, len(e.actions()))), "rename_username"
	case "description", "message":
		f.Lines = 2
	case "timezone":
		f.Suggest, f.Placeholder = "zones", "UTC"
	case "counted":
		f.Suggest, f.Mistake = "attributes", e.Mistake("cost", "distinct")
	}
	return f
}

var choices = map[string][]option{
	"unit": periodUnits,
	"test": tests,
	"part": {{"subject", "each subject (a user, say)"}, {"action", "each action"}, {"attribute", "each value of an attribute"},
		{"address", "each IP address, from"}, {"network", "each IP network, from"}, {"expression", "each value of a CEL expression"}},
	"counts": {{"", "Each request"}, {"cost-attribute", "An amount, from an attribute"}, {"distinct-attribute", "Different values of an attribute"},
		{"cost-expression", "An amount, from a CEL expression"}, {"distinct-expression", "Different values of a CEL expression"}},
	"durable":  {{"", "If the period is an hour or more"}, {"true", "Always"}, {"false", "Never"}},
	"on_error": {{"", "Refuse if durable, else estimate"}, {"deny", "Refuse"}, {"allow", "Allow"}, {"local", "Estimate on each replica"}},
}

// Choice returns a choice for one row of a list.
func (*editor) Choice(name, label, options, value string) field {
	return field{Name: name, Label: label, Options: choices[options], Value: value}
}
