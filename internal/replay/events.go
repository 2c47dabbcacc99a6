// Package replay runs the real engine on a driven clock: over files of past events, and over
// policy tests.
package replay

import (
	"errors"
	"io"
	"iter"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/rows"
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
			if err = rows.AtLine(event.Line, request.Check(&event.Request)); err == nil && !yield(event, nil) {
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

// open returns the function that reads the next event, and ends with io.EOF.
func open(file io.Reader, zone *time.Location) (func() (Event, error), error) {
	source, err := rows.Open(file, "time,action,subject", "time", "action")
	if err != nil {
		return nil, err
	}
	times := &timeReader{zone: zone}
	if source.Header == nil {
		return (&jsonLines{source: source, times: times}).next, nil
	}
	table, err := newTable(source, times)
	return table.next, err
}
