package console

import (
	"net/http"

	"github.com/freqcap/freqcap/internal/fault"
)

// field is one control of a form, with its label.
type field struct {
	Name, Label, Value, Hint, Placeholder, Mistake string
	// Options makes it a choice, and Lines a box for several lines. Suggest names a list of suggestions.
	Options  []option
	Lines    int
	Suggest  string
	Required bool
}

type option struct{ Value, Label string }

// dialog is a small form that does one thing. It is a page of its own, which the script shows above another.
type dialog struct {
	Title, Text, Button string
	Danger              bool
	Fields              []field
	// Home is where Cancel leads, unless the address says where the person came from.
	Home    string
	Mistake string
	// Action is where it is sent, if not to its own address.
	Action string
	// submit does the thing, and answers.
	submit func() error
}

// secret is the answer to a dialog that made one, which is shown only then.
type secret struct{ Title, Text, Secret, Home string }

// converse shows a dialog or submits it. If that fails, it is shown again with the cause and all that was typed.
func converse(open func(*visit) (*dialog, error)) func(*visit) error {
	return func(v *visit) error {
		d, err := open(v)
		if err != nil {
			return err
		}
		status := http.StatusOK
		if v.posted() {
			if err = d.submit(); !correctable(err) {
				return err
			}
			status, d.Mistake = int(fault.KindOf(err)), fault.Problem(err).Detail
			typed := map[string]int{}
			for i, f := range d.Fields {
				if values := v.r.PostForm[f.Name]; typed[f.Name] < len(values) {
					d.Fields[i].Value = values[typed[f.Name]]
				}
				typed[f.Name]++
			}
		}
		return v.showAs(status, "dialog", d)
	}
}

func reasonField(required bool, example string) field {
	return field{Name: "reason", Label: "Reason", Placeholder: example, Required: required, Hint: "Kept in the history, with your name."}
}
