package replay

import (
	"bytes"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

const chunkBytes = 512 << 10

// InChunks passes events, which must be in time order, to send as JSON Lines of about half a megabyte.
// An import tells identical events apart by their place within one chunk, so they are never parted.
func InChunks(events Events, send func([]byte) error) error {
	c := chunker{send: send, copies: map[string]int{}}
	var at int64
	var line []byte
	for event, err := range events {
		if err == nil && event.At != at {
			at, err = event.At, c.endInstant()
		}
		if event.Op == wire.OpConsume || event.Op == wire.OpRecord {
			event.Op = "" // to an import they are one, as are a cost of 1 and none
		}
		if request.CostOf(&event.Request) == 1 {
			event.Cost = nil
		}
		if err == nil {
			line, err = AppendJSON(line[:0], event.Event)
		}
		if err != nil {
			return err
		}
		text := string(line)
		if c.copies[text]++; c.copies[text] == 1 {
			c.lines = append(c.lines, text)
		}
	}
	if err := c.endInstant(); err != nil || len(c.chunk) == 0 {
		return err
	}
	return send(c.chunk)
}

type chunker struct {
	send  func([]byte) error
	chunk []byte
	// lines holds the different events of one instant, and copies how often each came.
	lines  []string
	copies map[string]int
}

func (c *chunker) endInstant() error {
	for _, line := range c.lines {
		twins := bytes.Repeat([]byte(line), c.copies[line])
		delete(c.copies, line)
		if len(c.chunk) > 0 && len(c.chunk)+len(twins) > chunkBytes {
			if err := c.send(c.chunk); err != nil {
				return err
			}
			c.chunk = nil
		}
		c.chunk = append(c.chunk, twins...)
	}
	c.lines = c.lines[:0]
	return nil
}
