package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/wire"
)

// maxMistakes is where a document stops being read for more.
const maxMistakes = 10_000

type mistakes []wire.Mistake

func (m *mistakes) add(line int, field, format string, args ...any) {
	if len(*m) < maxMistakes {
		*m = append(*m, wire.Mistake{Line: line, Field: field, Message: fmt.Sprintf(format, args...)})
	}
}

// err returns nil, or an Invalid fault that lists the mistakes in the order of their lines.
func (m mistakes) err() error {
	if len(m) == 0 {
		return nil
	}
	slices.SortStableFunc(m, func(a, b wire.Mistake) int { return cmp.Compare(a.Line, b.Line) })
	lines := make([]string, len(m))
	for i, mistake := range m {
		if mistake.Line > 0 {
			lines[i] = fmt.Sprintf("line %d: ", mistake.Line)
		}
		if mistake.Policy != "" {
			lines[i] += fmt.Sprintf("policy %q: ", mistake.Policy)
		}
		if mistake.Field != "" {
			lines[i] += mistake.Field + ": "
		}
		lines[i] += mistake.Message
	}
	return &fault.Error{Kind: fault.Invalid, Text: strings.Join(lines, "\n"), Mistakes: m}
}

// blame names the policy that the mistakes are in.
func (m mistakes) blame(name string) mistakes {
	for i := range m {
		m[i].Policy = fmt.Sprintf("%.*s", maxNameBytes, name)
	}
	return m
}

func mistakeAt(line int, format string, args ...any) error {
	var m mistakes
	m.add(line, "", format, args...)
	return m.err()
}

// nearest returns the name that is most like text, and whether text looks like a slip for it.
func nearest[S ~string](text string, names []S) (name S, slip bool) {
	text = fmt.Sprintf("%.40s", text)
	distance := func(name S) int { return levenshtein.ComputeDistance(text, string(name)) }
	name = slices.MinFunc(names, func(a, b S) int { return distance(a) - distance(b) })
	return name, distance(name) <= min(2, len(name)/2)
}

// series joins items as prose does: "a, b or c".
func series[S ~string](items []S, conjunction string) string {
	var text strings.Builder
	for i, item := range items {
		switch i {
		case 0:
		case len(items) - 1:
			text.WriteString(" " + conjunction + " ")
		default:
			text.WriteString(", ")
		}
		text.WriteString(string(item))
	}
	return text.String()
}

// printable makes a user's text fit for one line of a terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || unicode.IsControl(r) }), " ")
}
