// Package rows reads CSV, TSV and JSON Lines as people and spreadsheets save them. It knows nothing of
// what the columns mean. A mistake in a file is an Invalid fault that names its line.
package rows

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/freqcap/freqcap/internal/fault"
)

const (
	// MaxBytes bounds one row or line.
	MaxBytes = 1 << 20
	// headBytes is how far into a file its header is looked for.
	headBytes = 64 << 10
)

// Reader streams a file: with Cells if it has a Header, and otherwise with Text.
type Reader struct {
	// Header holds the trimmed cells of a table's header. It is nil for JSON Lines.
	Header []string
	// DecimalComma is true of a table with semicolons, in which 1,000 may mean one.
	DecimalComma bool
	// Line is where the row last read began.
	Line int

	source *source
	lines  *bufio.Scanner
	table  *csv.Reader
	above  int // lines before the header
}

// Open tells the format from the start of a file. A table's header is the first line that names the
// needed columns; example is a header to show if there is none.
func Open(file io.Reader, example string, needed ...string) (*Reader, error) {
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), headBytes)
	head, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r := &Reader{source: &source{text: text, bareCR: !bytes.Contains(head, []byte("\n"))}}
	head = r.source.lineEnds(bytes.Clone(head))
	start := bytes.TrimSpace(head)
	switch {
	case len(start) == 0:
		return nil, fault.Invalid.Errorf("the file is empty")
	case start[0] == '{':
		r.lines = bufio.NewScanner(r.source)
		r.lines.Buffer(nil, MaxBytes)
		return r, nil
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return nil, fault.Invalid.Errorf("this is a workbook or a compressed file; save it as CSV, or unpack it")
	}
	if offset, separator := findHeader(head, needed); offset >= 0 {
		return r, r.startTable(head[:offset], separator)
	}
	if start[0] == '[' {
		return nil, fault.Invalid.Errorf("this is a JSON array; write one object a line, as jq -c '.[]' does")
	}
	first, _, _ := bytes.Cut(start, []byte("\n"))
	return nil, fault.Invalid.Errorf("no header names %s; the file needs one such as %s, and starts with %.80q",
		strings.Join(needed, " and "), example, bytes.TrimSpace(first))
}

// Text returns the next line of JSON Lines that is not blank, valid until the next call, or io.EOF.
func (r *Reader) Text() ([]byte, error) {
	for r.lines.Scan() && r.lines.Err() == nil {
		r.Line++
		r.source.taken = 0
		if text := bytes.TrimSpace(r.lines.Bytes()); len(text) > 0 {
			return text, nil
		}
	}
	switch err := r.lines.Err(); {
	case err == nil:
		return nil, io.EOF
	case errors.Is(err, bufio.ErrTooLong):
		return nil, AtLine(r.Line+1, errLongRow)
	default:
		return nil, err
	}
}

// AtLine returns err, which may be nil, as a mistake on that line.
func AtLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return fault.Invalid.Errorf("line %d: %v", line, err)
}

var errLongRow = fmt.Errorf("this row is longer than %d bytes; is a quote or a line end missing?", MaxBytes)

// source feeds a parser, and fails once a row has grown past MaxBytes.
type source struct {
	text   io.Reader
	bareCR bool // lines end in CR alone
	taken  int  // bytes since the parser last set it to 0
}

func (s *source) Read(p []byte) (int, error) {
	if s.taken > MaxBytes {
		return 0, errLongRow
	}
	n, err := s.text.Read(p)
	s.taken += n
	s.lineEnds(p[:n])
	return n, err
}

// lineEnds makes the lines of text end in LF, in place.
func (s *source) lineEnds(text []byte) []byte {
	if s.bareCR {
		copy(text, bytes.ReplaceAll(text, []byte("\r"), []byte("\n")))
	}
	return text
}
