package receipt

import (
	"errors"

	"github.com/freqcap/freqcap/internal/counter"
)

var errDamaged = errors.New("the stored record of this id is damaged")

// String returns the stored form.
func (r *Receipt) String() string {
	c := coder{written: make([]byte, 0, 128)}
	r.code(&c)
	r.Note = string(c.written)
	return r.Receipt.String()
}

// Parse reads the stored form.
func Parse(text string) (*Receipt, error) {
	stored, err := counter.ParseReceipt(text)
	if err != nil {
		return nil, err
	}
	r := &Receipt{Receipt: *stored, Text: text}
	if r.Note == "" {
		return r, nil
	}
	c := coder{unread: r.Note}
	r.code(&c)
	if c.damaged || len(r.Outcomes) < len(r.Charges) || len(r.FirstOutcomes) < len(r.First) {
		return nil, errDamaged
	}
	return r, nil
}

// ParseLive is Parse, but returns nil if the text is empty, or its id is forgotten by now.
func ParseLive(text string, now int64) (*Receipt, error) {
	if text == "" {
		return nil, nil
	}
	r, err := Parse(text)
	if err != nil || r.Ends <= now {
		return nil, err
	}
	return r, nil
}

// code is the details' stored format. A field can be added only at the very end, where an older reader passes
// over it.
func (n *Details) code(c *coder) {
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

func (h *Charge) code(c *coder) {
	c.flags(&h.Durable, &h.Shadow, &h.Partial, &h.Forced, &h.Gone)
	c.text(&h.Policy)
	c.text((*string)(&h.Key))
	h.Stamp.Version = int(c.number(int64(h.Stamp.Version)))
	c.numbers(&h.Stamp.Series, &h.Stamp.Shape, (*int64)(&h.Limit), &h.Shard, &h.Shards, &h.Member,
		&h.Capacity, &h.Per, &h.Window, &h.Ban, &h.Held, &h.At, &h.ID)
}
