package replay

import (
	"github.com/freqcap/freqcap/internal/request"
)

// Chunk is a part of an event file, as JSON Lines.
type Chunk struct {
	Body []byte
	// Lines holds, for each line of Body, the line that its event was read from.
	Lines []int
}

const chunkBytes = 512 << 10

// InChunks cuts events, which must be in time order, into chunks for an import, and passes each to
// send. An import tells identical events apart by their place within one chunk, so they are never parted.
func InChunks(events Events, send func(Chunk) error) error {
	c := chunker{send: send, twins: map[string][]int{}}
	var at int64
	var line []byte
	for event, err := range events {
		if err == nil && event.At != at {
			at, err = event.At, c.endInstant()
		}
		if err == nil {
			line, err = AppendJSON(line[:0], event.Event)
		}
		if err != nil {
			return err
		}
		text := string(line)
		if c.twins[text] == nil {
			c.order = append(c.order, text)
		}
		c.twins[text] = append(c.twins[text], event.Line)
	}
	if err := c.endInstant(); err != nil || len(c.chunk.Lines) == 0 {
		return err
	}
	return send(c.chunk)
}

type chunker struct {
	send  func(Chunk) error
	chunk Chunk
	// The different events of one instant, and the lines on which each stands.
	order []string
	twins map[string][]int
}

func (c *chunker) endInstant() error {
	for _, text := range c.order {
		lines := c.twins[text]
		delete(c.twins, text)
		held := len(c.chunk.Lines)
		if held > 0 && (held+len(lines) > request.MaxBatch || len(c.chunk.Body)+len(lines)*len(text) > chunkBytes) {
			if err := c.send(c.chunk); err != nil {
				return err
			}
			c.chunk = Chunk{}
		}
		for _, line := range lines {
			c.chunk.Body, c.chunk.Lines = append(c.chunk.Body, text...), append(c.chunk.Lines, line)
		}
	}
	c.order = c.order[:0]
	return nil
}
