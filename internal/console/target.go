package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
)

func (v *visit) target() admin.Target {
	return admin.Target{Policy: v.Get("policy"), Key: v.r.Form["key"]}
}

// keyName names a key in a sentence.
func keyName(key []string) string { return cmp.Or(strings.Join(key, " · "), "everybody") }

// targetFields returns controls for as much of the target as the address leaves open.
func (c *Console) targetFields(v *visit) ([]field, error) {
	if err := v.need(catalog.RoleSupport); err != nil {
		return nil, err
	}
	address := v.r.URL.Query()
	if !address.Has("policy") {
		return c.policyFields(v)
	}
	p, err := c.admin.Policy(v.ctx(), v.Caller, address.Get("policy"), 0)
	if err != nil || address.Has("key") {
		return nil, err
	}
	var fields []field
	for _, part := range formOf(p.Spec).By {
		f := field{Name: "key", Label: capital(cmp.Or(part.Text, part.Kind)), Required: true}
		if part.Kind == "network" || part.Kind == "address" {
			f.Label, f.Hint = "Network", "As decisions show it, such as 203.0.113.0/24 or 203.0.113.9/32."
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// policyFields offers the policies that count by subject alone, and asks for the subject unless the address gives it.
// If the address names an attribute, its key is a value of that, and the policies are those that count by it.
func (c *Console) policyFields(v *visit) ([]field, error) {
	inForce, err := c.admin.Snapshot(v.ctx(), v.Caller)
	if err != nil {
		return nil, err
	}
	by := cmp.Or(v.Get("attribute"), "subject")
	choice := field{Name: "policy", Label: "Policy", Hint: "For a policy that counts by something other than the " + by + ", start from its page."}
	for p, key := range inForce.KeysOf(v.Get("attribute"), v.Get("key")) {
		o := option{p.Name, p.Name}
		if name := keyName(key.Parts()); v.Get("attribute") != "" && name != v.Get("key") {
			o.Label += ", for all of " + name
		}
		choice.Options = append(choice.Options, o)
	}
	if choice.Options == nil {
		return nil, fault.NotFound.Errorf("no policy counts by %.100s; open a policy, and start from its page", by)
	}
	slices.SortFunc(choice.Options, func(a, b option) int { return strings.Compare(a.Value, b.Value) })
	if v.r.URL.Query().Has("key") {
		return []field{choice}, nil
	}
	return []field{choice, {Name: "key", Label: "Subject", Required: true}}, nil
}

// chosen returns the target of a form that has targetFields.
func (c *Console) chosen(v *visit) (admin.Target, error) {
	t := v.target()
	if v.Get("attribute") == "" {
		return t, nil
	}
	inForce, err := c.admin.Snapshot(v.ctx(), v.Caller)
	for p, key := range inForce.KeysOf(v.Get("attribute"), v.Get("key")) {
		if p.Name == t.Policy {
			return admin.Target{Policy: p.Name, Key: key.Parts()}, nil
		}
	}
	return t, cmp.Or(err, fault.Invalid.Errorf("that policy does not count by this attribute; choose another"))
}

// aboutTarget adds the target to a title, as far as the address gives it.
func (v *visit) aboutTarget(title, preposition string) string {
	address := v.r.URL.Query()
	if address.Has("key") {
		title += " " + strings.TrimSpace(preposition+" "+keyName(address["key"]))
	}
	if address.Has("policy") {
		title += " under " + address.Get("policy")
	}
	return title
}
