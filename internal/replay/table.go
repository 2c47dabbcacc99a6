package replay

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/rows"
)

// table reads events from a file with a header.
type table struct {
	source  *rows.Reader
	times   *timeReader
	columns []column
}

// column is the time, a request field or an attribute. One with no name holds nothing that is read.
type column struct {
	name string
	attr bool
}

var camelCase = regexp.MustCompile(`^\p{Ll}\S*\p{Lu}`)

// columnOf reads a header cell: "Trust Level" is the attribute trust_level, while userId, and
// whatever follows "attrs.", keep their spelling.
func columnOf(cell string) column {
	plain := rows.Name(cell)
	switch {
	case plain == "" || plain == "time" || slices.Contains(requestFields, plain):
		return column{name: plain}
	case strings.HasPrefix(plain, "attrs."):
		return column{name: cell[len("attrs."):], attr: true}
	case camelCase.MatchString(cell):
		return column{name: cell, attr: true}
	}
	return column{name: plain, attr: true}
}

func newTable(source *rows.Reader, times *timeReader) (*table, error) {
	t := &table{source: source, times: times}
	seen := map[column]bool{}
	for _, cell := range source.Header {
		c := columnOf(cell)
		if c.name != "" && seen[c] {
			return nil, rows.AtLine(source.Line, fmt.Errorf("two columns are named %.60q", c.name))
		}
		seen[c] = true
		t.columns = append(t.columns, c)
	}
	return t, nil
}

func (t *table) next() (Event, error) {
	cells, err := t.source.Cells()
	event := Event{Line: t.source.Line}
	for i := 0; i < len(cells) && err == nil; i++ {
		err = rows.AtLine(event.Line, t.set(&event, t.columns[i], cells[i]))
	}
	return event, err
}

func (t *table) set(event *Event, c column, cell string) (err error) {
	switch {
	case c == column{name: "time"}:
		event.At, err = t.times.read(cell)
	case cell == "" || c.name == "":
	case !c.attr:
		err = setField(&event.Request, c.name, cell, t.source.DecimalComma)
	default:
		if event.Attrs == nil {
			event.Attrs = map[string]any{}
		}
		if event.Attrs[c.name] = typed(cell); rows.HasThousands(cell) {
			event.Attrs[c.name], err = rows.Whole(c.name, cell, t.source.DecimalComma)
		}
	}
	return err
}
