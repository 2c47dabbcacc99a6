package counter

import "errors"

// Receipt is what is kept of an allowed call that had an id. It is stored as four packed numbers,
// the note, and the outcomes, which the script appends.
type Receipt struct {
	// Binding is until when the receipt stops another call with its id: Ends, or 0 once refunded.
	Binding int64
	// Ends is when the id is forgotten.
	Ends int64
	// Nonce identifies the call that was charged.
	Nonce int64
	// Note is the limiter's account of the request.
	Note     string
	Outcomes []Outcome
}

const receiptHeader = 4 * 8

// String returns the stored form.
func (r *Receipt) String() string {
	b := make([]byte, 0, receiptHeader+len(r.Note)+len(r.Outcomes)*outcomeBytes)
	b = append(appendNumbers(b, r.Binding, r.Ends, r.Nonce, int64(len(r.Note))), r.Note...)
	for _, o := range r.Outcomes {
		b = appendOutcome(b, o)
	}
	return string(b)
}

var errBadReceipt = errors.New("the stored record of this id is damaged")

// ParseReceipt reads the stored form.
func ParseReceipt(text string) (*Receipt, error) {
	if len(text) < receiptHeader {
		return nil, errBadReceipt
	}
	size, rest := number(text, 3), text[receiptHeader:]
	if size < 0 || size > int64(len(rest)) {
		return nil, errBadReceipt
	}
	r := &Receipt{Binding: number(text, 0), Ends: number(text, 1), Nonce: number(text, 2), Note: rest[:size]}
	for o, rest, found := cutOutcome(rest[size:]); found; o, rest, found = cutOutcome(rest) {
		r.Outcomes = append(r.Outcomes, o)
	}
	return r, nil
}

// ReceiptEnds returns the Ends of a receipt in its stored form, which must be whole.
func ReceiptEnds(text string) int64 { return number(text, 1) }

// ReceiptNonce returns the Nonce of a receipt in its stored form, which must be whole.
func ReceiptNonce(text string) int64 { return number(text, 2) }

// Receipt returns what the script would have stored had it run the whole call at once.
func (c *Call) Receipt() string {
	b := []byte(c.Guard.Value)
	for i := range c.Items {
		b = appendOutcome(b, c.Items[i].Outcome)
	}
	return string(b)
}
