package main

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/fault"
)

// terminal is where a command reads and prints. Text that goes through line, note or table cannot control it.
type terminal struct {
	in       io.Reader
	out, err io.Writer
	// screen is true if out is not a file or a pipe. Then nothing that goes through write can control it either.
	screen bool
	// failed is the first error in printing, which fails the command.
	failed error
}

// output is the flag of a command that can print for scripts.
type output struct {
	JSON bool `help:"Print JSON, for scripts."`
}

// show prints the value as JSON if that was asked for, and otherwise calls forPeople.
func (o output) show(t *terminal, value any, forPeople func()) error {
	if !o.JSON {
		forPeople()
		return nil
	}
	text, err := json.Marshal(value, jsontext.WithIndent("  "))
	if err == nil {
		t.write(append(text, '\n'))
	}
	return err
}

func newTerminal(in io.Reader, out, errs io.Writer) *terminal {
	t := &terminal{in: in, out: out, err: errs}
	if file, ok := out.(*os.File); ok {
		info, err := file.Stat()
		t.screen = err == nil && info.Mode()&os.ModeCharDevice != 0
	}
	return t
}

func (t *terminal) write(data []byte) {
	if t.screen {
		data = []byte(spellOut(string(data), "\n\t\x7f")) // JSON cannot read DEL spelt out, and it does nothing
	}
	_, err := t.out.Write(data)
	t.failed = cmp.Or(t.failed, err)
}

// line prints one line.
func (t *terminal) line(format string, args ...any) {
	t.write([]byte(harmless(fmt.Sprintf(format, args...)) + "\n"))
}

// note prints one line to standard error, where it stays out of a pipe.
func (t *terminal) note(format string, args ...any) {
	_, _ = fmt.Fprintln(t.err, harmless(fmt.Sprintf(format, args...)))
}

func (t *terminal) complain(err error) {
	for line := range strings.SplitSeq("freqcap: "+err.Error(), "\n") {
		t.note("%s", line)
	}
}

// table prints a row for each item under a header, whose cells are parted by spaces.
func table[T any](t *terminal, header string, items []T, row func(T) []string) {
	if len(items) == 0 {
		t.line("There are none.")
		return
	}
	w := tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, strings.ReplaceAll(header, " ", "\t"))
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = cmp.Or(harmless(cell), "-")
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	t.failed = cmp.Or(t.failed, w.Flush())
}

// harmless spells out the characters that would control a terminal or reorder a line.
func harmless(text string) string { return spellOut(text, "") }

func spellOut(text, except string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune(except, r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func whole(n int64) string { return strconv.FormatInt(n, 10) }

// localTime writes an instant in the local zone, and the zero time as "".
func localTime(t client.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

// readFile returns the contents of a file, or of standard input if path is "-".
func (t *terminal) readFile(path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(t.in)
	}
	return os.ReadFile(path)
}

// inFile rewrites the mistakes that a server or a parser found in a file as FILE:LINE, one a line.
// It returns any other error, and nil, unchanged.
func inFile(path string, err error) error {
	problem, ok := errors.AsType[*client.Problem](err)
	if !ok {
		problem = fault.Problem(err)
	}
	if len(problem.Errors) == 0 {
		return err
	}
	lines := []string{"there are mistakes in " + path}
	for _, m := range problem.Errors {
		parts := []string{path}
		if m.Line > 0 {
			parts[0] += ":" + strconv.Itoa(m.Line)
		}
		if m.Policy != "" {
			parts = append(parts, "policy "+m.Policy)
		}
		if m.Field != "" {
			parts = append(parts, m.Field)
		}
		lines = append(lines, strings.Join(append(parts, m.Message), ": "))
	}
	return errors.New(strings.Join(lines, "\n"))
}
