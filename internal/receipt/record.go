package receipt

import (
	"errors"

	"github.com/freqcap/freqcap/internal/counter"
)

// Record is all that the ledger needs to store a call that was allowed without it.
type Record struct {
	// Key has no ID if the request had none.
	Key     counter.ReceiptKey
	Op      string
	Receipt *Receipt
	// Slots holds, for each of the receipt's charges, the slot in which it was listed.
	Slots []int64
}

// String returns the stored form.
func (r *Record) String() string {
	c, receipt := coder{written: make([]byte, 0, 256)}, r.Receipt.String()
	r.code(&c, &receipt)
	return string(c.written)
}

// ParseRecord reads the stored form.
func ParseRecord(text string) (*Record, error) {
	var (
		r       Record
		receipt string
		err     error
	)
	c := coder{unread: text}
	r.code(&c, &receipt)
	r.Receipt, err = Parse(receipt)
	if c.damaged || err != nil || len(r.Slots) != len(r.Receipt.Charges) {
		return nil, errors.New("the record of an owed call is damaged")
	}
	return &r, nil
}

// code is the record's stored format. A field can be added only at the very end.
func (r *Record) code(c *coder, receipt *string) {
	for _, field := range []*string{&r.Key.Action, &r.Key.Subject, &r.Key.ID, &r.Op, receipt} {
		c.text(field)
	}
	for i := range sized(c, &r.Slots) {
		c.numbers(&r.Slots[i])
	}
}

// Refs returns all that the call listed as pending. The first is its home.
func (r *Record) Refs() (refs []counter.Ref) {
	id := counter.CallID{At: r.Receipt.At, ID: r.Receipt.Nonce}
	if r.Key.ID != "" {
		refs = append(refs, counter.Ref{Row: r.Key.Row(), CallID: id})
	}
	for i, c := range r.Receipt.Charges {
		if c.Durable {
			row := counter.Row{Slot: uint16(r.Slots[i]), Series: c.Stamp.Series, Key: c.Key}
			refs = append(refs, counter.Ref{Row: row, CallID: id})
		}
	}
	return refs
}

// Pendings returns the same as Refs, with the home of each.
func (r *Record) Pendings() (pendings []counter.Pending) {
	refs := r.Refs()
	for _, ref := range refs {
		pendings = append(pendings, counter.Pending{Ref: ref, Listing: counter.Listing{Home: refs[0]}})
	}
	return pendings
}
