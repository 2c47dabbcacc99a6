package limiter

import (
	"encoding/binary"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
)

// note is the limiter's part of a receipt.
type note struct {
	At, Cost         int64
	Attrs            string
	Partial, Unnamed bool
	// Charges has an element for each of the receipt's outcomes.
	Charges []charge

	// Amended is true once a settle or refund has replaced the charges and outcomes. First and
	// FirstOutcomes then hold those that made the first answer.
	Amended       bool
	First         []charge
	FirstOutcomes []counter.Outcome
	// Settled is true after a settle, which left SettledAttrs: Attrs, with any that it sent.
	Settled      bool
	SettledAttrs string
}

// charge is one item of a call, as much of it as a repeat, settle or refund needs.
type charge struct {
	Policy                           string
	Stamp                            policy.Stamp
	Key                              policy.Key
	Limit                            policy.Amount
	Shard, Shards, Member            int64
	Capacity, Per, Window, Ban       int64
	Durable, Shadow, Partial, Forced bool
	// Held was charged before the call that wrote the outcome.
	Held int64
	// At and ID name the charge in the ledger, where they are not the note's and the receipt's.
	At, ID int64
	// Gone marks a charge that a settle moved to another counter.
	Gone bool
}

// code is the note's stored format. A field can be added only at the very end, where an older reader passes over it.
func (n *note) code(c *coder) {
	c.flags(&n.Partial, &n.Unnamed, &n.Amended, &n.Settled)
	c.numbers(&n.At, &n.Cost)
	c.text(&n.Attrs)
	for i := range sized(c, &n.Charges) {
		n.Charges[i].code(c)
	}
	for i := range sized(c, &n.First) {
		n.First[i].code(c)
	}
	for i := range sized(c, &n.FirstOutcomes) {
		o := &n.FirstOutcomes[i]
		c.numbers(&o.Retry, &o.Wait, &o.Used, &o.Ends, &o.Charged)
	}
	c.text(&n.SettledAttrs)
}

func (h *charge) code(c *coder) {
	c.flags(&h.Durable, &h.Shadow, &h.Partial, &h.Forced, &h.Gone)
	c.text(&h.Policy)
	c.text((*string)(&h.Key))
	h.Stamp.Version = int(c.number(int64(h.Stamp.Version)))
	c.numbers(&h.Stamp.Series, &h.Stamp.Shape, (*int64)(&h.Limit), &h.Shard, &h.Shards, &h.Member,
		&h.Capacity, &h.Per, &h.Window, &h.Ban, &h.Held, &h.At, &h.ID)
}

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
	if n = int(c.number(int64(n))); c.written == nil && (n < 0 || n > len(c.unread)) {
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
