package replay

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/fault"
)

// table reads events from text with a header and one separator.
type table struct {
	source  *rowSource
	rows    *csv.Reader
	times   *timeReader
	above   int // lines before the header
	line    int // where the last row began
	columns []column
}

// column is the time, a request field or an attribute. One with no name holds nothing that is read.
type column struct {
	name string
	attr bool
}

// newTable starts at the first line of head that names the columns time and action.
func newTable(source *rowSource, head []byte, times *timeReader) (*table, error) {
	above, offset := 0, 0
	for line := range bytes.Lines(head) {
		for _, separator := range ",;\t|" {
			if !isHeader(line, separator) {
				continue
			}
			text := bufio.NewReader(source)
			if _, err := text.Discard(offset); err != nil {
				return nil, err
			}
			t := &table{source: source, rows: newRows(text, separator), times: times, above: above}
			return t, t.readHeader()
		}
		above, offset = above+1, offset+len(line)
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	return nil, fault.Invalid.Errorf("no line names the columns time and action; "+
		"an event file starts with a header such as time,action,subject, and this one starts with %.80q", bytes.TrimSpace(first))
}

func newRows(text io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = separator, -1, true
	rows.TrimLeadingSpace = separator != '\t'
	return rows
}

func isHeader(line []byte, separator rune) bool {
	if !bytes.ContainsRune(line, separator) {
		return false
	}
	cells, err := newRows(bytes.NewReader(line), separator).Read()
	has := func(name string) bool {
		return slices.ContainsFunc(cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
	}
	return err == nil && has("time") && has("action")
}

var camelCase = regexp.MustCompile(`^\p{Ll}\S*\p{Lu}`)

// columnOf reads a header cell: "Trust Level" is the attribute trust_level, while userId, and
// whatever follows "attrs.", keep their spelling.
func columnOf(cell string) column {
	cell = strings.TrimSpace(cell)
	plain := strings.ToLower(strings.Join(strings.Fields(cell), "_"))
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

func (t *table) readHeader() error {
	cells, err := t.row()
	if err != nil {
		return err
	}
	seen := map[column]bool{}
	for _, cell := range cells {
		c := columnOf(cell)
		if c.name != "" && seen[c] {
			return atLine(t.line, fmt.Errorf("two columns are named %.60q", c.name))
		}
		seen[c] = true
		t.columns = append(t.columns, c)
	}
	return nil
}

// row returns the trimmed cells of the next row that is not blank.
func (t *table) row() ([]string, error) {
	for {
		t.source.taken = 0
		cells, err := t.rows.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, atLine(t.above+malformed.StartLine,
				fmt.Errorf(`%w; put the whole cell in quotes, and write a quote inside it as ""`, malformed.Err))
		} else if errors.Is(err, errLongRow) {
			return nil, atLine(t.line+1, err)
		} else if err != nil {
			return nil, err
		}
		line, _ := t.rows.FieldPos(0)
		t.line = t.above + line
		blank := true
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
			blank = blank && cells[i] == ""
		}
		if !blank {
			return cells, nil
		}
	}
}

func (t *table) next() (Event, error) {
	cells, err := t.row()
	if err != nil {
		return Event{}, err
	}
	event := Event{Line: t.line}
	return event, atLine(t.line, t.fill(&event, cells))
}

func (t *table) fill(event *Event, cells []string) (err error) {
	if len(cells) < len(t.columns) && t.columns[len(cells)].name != "" {
		return fmt.Errorf("this row has %d cells and the header has %d; it starts with %.40q", len(cells), len(t.columns), cells[0])
	}
	for i, cell := range cells {
		var c column
		if i < len(t.columns) {
			c = t.columns[i]
		}
		switch {
		case c == column{name: "time"}:
			event.At, err = t.times.read(cell)
		case cell == "", c.name == "" && i == 0: // a first column with no name numbers the rows
		case c.name == "":
			err = fmt.Errorf("%.40q is in column %d, which has no name; a cell that holds %q needs quotes", cell, i+1, t.rows.Comma)
		default:
			err = t.set(event, c, cell)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *table) set(event *Event, c column, cell string) error {
	if err := checkIntact(c.name, cell); err != nil {
		return err
	}
	if !c.attr {
		return setField(&event.Request, c.name, cell, t.rows.Comma == ';')
	}
	if event.Attrs == nil {
		event.Attrs = map[string]any{}
	}
	event.Attrs[c.name] = typed(cell)
	return nil
}

var (
	roundedNumber    = regexp.MustCompile(`^\d([.,]\d+)?E\+[1-9]\d$`)
	spreadsheetError = regexp.MustCompile(`^#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|####+)$`)
)

// checkIntact refuses what a spreadsheet leaves in place of a value.
func checkIntact(name, cell string) error {
	switch {
	case strings.Contains(cell, "E+") && roundedNumber.MatchString(cell):
		return fmt.Errorf("%.60s %q was rounded by a spreadsheet and has lost digits; export it again with that column as text", name, cell)
	case strings.HasPrefix(cell, "#") && spreadsheetError.MatchString(cell):
		return fmt.Errorf("%.60s %.20q is a spreadsheet's error, not a value; correct the cell or empty it", name, cell)
	}
	return nil
}
