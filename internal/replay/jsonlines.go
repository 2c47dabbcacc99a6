package replay

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/rows"
	"github.com/freqcap/freqcap/wire"
)

// jsonLines reads events that are each a request's JSON with a time added.
type jsonLines struct {
	source  *rows.Reader
	times   *timeReader
	decoder jsontext.Decoder
	rest    []byte
}

func (j *jsonLines) next() (Event, error) {
	text, err := j.source.Text()
	if err != nil {
		return Event{}, err
	}
	event := Event{Line: j.source.Line}
	err = j.fill(&event, text)
	return event, rows.AtLine(event.Line, err)
}

func (j *jsonLines) fill(event *Event, text []byte) error {
	when, rest, err := j.split(text)
	if err != nil {
		return fmt.Errorf("each line must be one whole JSON object: %w", err)
	}
	if when.Kind() == '"' {
		when, _ = jsontext.AppendUnquote(nil, when) // the decoder has checked it
	}
	if event.At, err = j.times.read(string(bytes.TrimSpace(when))); err != nil {
		return err
	}
	return request.ParseJSON(rest, &event.Request)
}

// split returns an object's time, and the object without it and with its names in lower case.
func (j *jsonLines) split(text []byte) (when, rest jsontext.Value, err error) {
	d := &j.decoder
	d.Reset(bytes.NewBuffer(text))
	if text[0] != '{' {
		return nil, nil, fmt.Errorf("this one starts with %.20q", text)
	}
	if _, err := d.ReadToken(); err != nil {
		return nil, nil, err
	}
	j.rest = append(j.rest[:0], '{')
	for d.PeekKind() != '}' {
		name, err := j.value(text)
		if err != nil {
			return nil, nil, err
		}
		value, err := j.value(text)
		if err != nil {
			return nil, nil, err
		}
		if when == nil && bytes.EqualFold(name, []byte(`"time"`)) {
			when = value
			continue
		}
		j.rest = append(append(append(append(j.rest, bytes.ToLower(name)...), ':'), value...), ',')
	}
	return when, append(bytes.TrimSuffix(j.rest, []byte(",")), text[d.InputOffset():]...), nil
}

// value reads the next name or value as a part of text, which stays valid while the decoder reads on.
func (j *jsonLines) value(text []byte) (jsontext.Value, error) {
	value, err := j.decoder.ReadValue()
	end := int(j.decoder.InputOffset())
	return text[end-len(value) : end], err
}

// AppendJSON adds an event to a JSON Lines file. Equal events give equal lines.
func AppendJSON(file []byte, event request.Event) ([]byte, error) {
	line, err := json.Marshal(struct {
		Time wire.Time `json:"time"`
		wire.Request
	}{wire.UnixMilli(event.At), event.Request}, json.Deterministic(true), json.OmitZeroStructFields(true))
	return append(append(file, line...), '\n'), err
}
