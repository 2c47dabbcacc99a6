package receipt

import "encoding/binary"

// coder writes fields or reads them, so that one list of them serves for both. A number is a
// varint, and a text or a list starts with its length.
type coder struct {
	// written is nil while reading.
	written []byte
	unread  string
	damaged bool
}

// number writes n and returns it, or returns the number that it reads.
func (c *coder) number(n int64) int64 {
	if c.written != nil {
		c.written = binary.AppendVarint(c.written, n)
		return n
	}
	n, size := binary.Varint([]byte(c.unread[:min(len(c.unread), binary.MaxVarintLen64)]))
	c.unread, c.damaged = c.unread[max(size, 0):], c.damaged || size <= 0
	return n
}

func (c *coder) numbers(fields ...*int64) {
	for _, field := range fields {
		*field = c.number(*field)
	}
}

func (c *coder) flags(fields ...*bool) {
	var bits int64
	for i, field := range fields {
		if *field {
			bits |= 1 << i
		}
	}
	bits = c.number(bits)
	for i, field := range fields {
		*field = bits>>i&1 == 1
	}
}

// length is number for a length. It reads none that is more than the bytes that are left.
func (c *coder) length(n int) int {
	n = int(c.number(int64(n)))
	if c.written == nil && (n < 0 || n > len(c.unread)) {
		n, c.damaged = 0, true
	}
	return n
}

func (c *coder) text(field *string) {
	if n := c.length(len(*field)); c.written != nil {
		c.written = append(c.written, *field...)
	} else {
		*field, c.unread = c.unread[:n], c.unread[n:]
	}
}

// sized codes the length of a list, and returns it with room for the elements that are to be read.
func sized[T any](c *coder, list *[]T) []T {
	if n := c.length(len(*list)); n != len(*list) {
		*list = make([]T, n)
	}
	return *list
}
