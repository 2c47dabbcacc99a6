// Package replay runs the real engine on a driven clock: over files of past events, and over
// policy tests.
package replay

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/request"
)

const (
	// MaxRowBytes bounds one row or line of an event file.
	MaxRowBytes = 1 << 20
	// headBytes is how far into a file its header is looked for.
	headBytes = 64 << 10
)

// Event is a request with its time, and the line that it was read from, or 0.
type Event struct {
	Line int
	request.Event
}

// Events is a sequence of events that ends at its first error.
type Events = iter.Seq2[Event, error]

// Read streams the events of a CSV, TSV or JSON Lines file in file order. Every event has passed
// request.Check, and a mistake is an Invalid fault that names its line. A time with no offset is
// read in zone. The sequence can be used once.
func Read(file io.Reader, zone *time.Location) Events {
	return func(yield func(Event, error) bool) {
		next, err := open(file, zone)
		for err == nil {
			var event Event
			if event, err = next(); err != nil {
				break
			}
			if err = atLine(event.Line, request.Check(&event.Request)); err == nil && !yield(event, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(Event{}, err)
		}
	}
}

// Zone returns the IANA time zone of this name, or UTC for "".
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fault.Invalid.Errorf("timezone %.60q is not an IANA time zone, such as Europe/Berlin or UTC", name)
	}
	return zone, nil
}

// open tells the format from the start of the file. The function returned ends with io.EOF.
func open(file io.Reader, zone *time.Location) (func() (Event, error), error) {
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), headBytes)
	head, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	rows := &rowSource{text: text, bareCR: !bytes.Contains(head, []byte("\n"))}
	times := &timeReader{zone: zone}
	start := bytes.TrimSpace(head)
	switch {
	case len(start) == 0:
		return nil, fault.Invalid.Errorf("the file is empty")
	case start[0] == '{':
		return newJSONLines(rows, times).next, nil
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return nil, fault.Invalid.Errorf("this is a workbook or a compressed file; save it as CSV, or unpack it")
	}
	table, err := newTable(rows, rows.lineEnds(bytes.Clone(head)), times)
	switch {
	case err == nil:
		return table.next, nil
	case start[0] == '[':
		return nil, fault.Invalid.Errorf("this is a JSON array; write one object a line, as jq -c '.[]' does")
	}
	return nil, err
}

var errLongRow = fmt.Errorf("this row is longer than %d bytes; is a quote or a line end missing?", MaxRowBytes)

// rowSource feeds a parser, and fails once a row has grown past MaxRowBytes.
type rowSource struct {
	text   io.Reader
	bareCR bool // lines end in CR alone
	taken  int  // bytes since the parser last set it to 0
}

func (s *rowSource) Read(p []byte) (int, error) {
	if s.taken > MaxRowBytes {
		return 0, errLongRow
	}
	n, err := s.text.Read(p)
	s.taken += n
	s.lineEnds(p[:n])
	return n, err
}

// lineEnds makes the lines of text end in LF, in place.
func (s *rowSource) lineEnds(text []byte) []byte {
	if s.bareCR {
		copy(text, bytes.ReplaceAll(text, []byte("\r"), []byte("\n")))
	}
	return text
}

// atLine returns err, which may be nil, as a mistake on that line.
func atLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return fault.Invalid.Errorf("line %d: %v", line, err)
}
