package rows

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Name reads the header cell "Trust Level" as trust_level.
func Name(cell string) string { return strings.ToLower(strings.Join(strings.Fields(cell), "_")) }

// findHeader returns the offset of the first line that names the needed columns, or -1, and its separator.
func findHeader(head []byte, needed []string) (offset int, separator rune) {
	for line := range bytes.Lines(head) {
		for _, separator := range ",;\t|" {
			if isHeader(line, separator, needed) {
				return offset, separator
			}
		}
		offset += len(line)
	}
	return -1, 0
}

func isHeader(line []byte, separator rune, needed []string) bool {
	if !bytes.Contains(bytes.ToLower(line), []byte(needed[0])) {
		return false
	}
	cells, err := newTable(bytes.NewReader(line), separator).Read()
	for i, cell := range cells {
		cells[i] = Name(cell)
	}
	return err == nil && !slices.ContainsFunc(needed, func(name string) bool { return !slices.Contains(cells, name) })
}

func newTable(text io.Reader, separator rune) *csv.Reader {
	table := csv.NewReader(text)
	table.Comma, table.FieldsPerRecord, table.ReuseRecord = separator, -1, true
	table.TrimLeadingSpace = separator != '\t'
	return table
}

// startTable skips the title, and reads the header.
func (r *Reader) startTable(title []byte, separator rune) error {
	text := bufio.NewReader(r.source)
	if _, err := text.Discard(len(title)); err != nil {
		return err
	}
	r.table, r.above, r.DecimalComma = newTable(text, separator), bytes.Count(title, []byte("\n")), separator == ';'
	header, err := r.row()
	r.Header = slices.Clone(header)
	return err
}

// Cells returns the trimmed cells of the next row that is not blank, valid until the next call, or io.EOF.
// There is one for each column that has a name, and none beyond the header.
func (r *Reader) Cells() ([]string, error) {
	cells, err := r.row()
	if err != nil {
		return nil, err
	}
	if err := r.check(cells); err != nil {
		return nil, AtLine(r.Line, err)
	}
	return cells[:min(len(cells), len(r.Header))], nil
}

func (r *Reader) check(cells []string) error {
	if slices.ContainsFunc(r.Header[min(len(cells), len(r.Header)):], func(name string) bool { return name != "" }) {
		return fmt.Errorf("this row has %d cells and the header has %d; it starts with %.40q", len(cells), len(r.Header), cells[0])
	}
	for i, cell := range cells {
		switch {
		case i < len(r.Header) && r.Header[i] != "":
			if err := checkIntact(r.Header[i], cell); err != nil {
				return err
			}
		case cell != "" && i > 0: // a first column with no name numbers the rows
			return fmt.Errorf("%.40q is in column %d, which has no name; a cell that holds %q needs quotes", cell, i+1, r.table.Comma)
		}
	}
	return nil
}

func (r *Reader) row() ([]string, error) {
	for {
		r.source.taken = 0
		cells, err := r.table.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, AtLine(r.above+malformed.StartLine,
				fmt.Errorf(`%w; put the whole cell in quotes, and write a quote inside it as ""`, malformed.Err))
		} else if errors.Is(err, errLongRow) {
			return nil, AtLine(r.Line+1, err)
		} else if err != nil {
			return nil, err
		}
		line, _ := r.table.FieldPos(0)
		r.Line = r.above + line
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
