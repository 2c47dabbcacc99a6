package counter

import (
	"encoding/binary"

	"github.com/freqcap/freqcap/internal/policy"
)

// A pending list is a sorted set that holds what the ledger may not have yet. A Cluster has one in each slot, and
// any other Redis has one in all. Package durable says when each member comes and goes. A member's first byte is its
// kind, so that the members of a kind, and within it those of a row, stand together:
//
//	c REF DETAIL           a pending charge, or the pending receipt of a call
//	O REF DETAIL           a copy of one whose call is owed, or is about to be
//	S REF                  on a call's home: a repeat of its id shares the call
//	V REF                  on a call's home: the call is void, unless the ledger has it
//	R CALL SIZE RECORD     an owed call, in the list of its home
//	B BYTES                the sum of those sizes
//	F ROW TOKEN...         a fence, with a token for each sync that has begun
//	l HOLDER UNTIL         in the first list: who tends the stores
//	n TEXT                 in the first list: a note that replicas leave for each other
//
// A REF is a ROW and a CALL. A ROW is a slot, a series, the length of a key, and the key. A CALL is its time and its
// id. Those numbers are big-endian, so that they sort, except for the id, which is a packed double as all the others
// are. DETAIL is the shape, the distinct member, the limit, the time due, the home's ROW unless this is the home, the
// amount and the stamp.
const (
	chargeKind = "c"
	owedKind   = "O"
	recordKind = "R"
	fenceKind  = "F"
	leaderKind = "l"
	noteKind   = "n"
)

// ReceiptSeries is the series of the rows that hold receipts, under the key (subject, action, id).
const ReceiptSeries = 0

// Row names a counter or a receipt in the way that the ledger does, and says where its charges are listed.
type Row struct {
	Slot   uint16
	Series int64
	Key    policy.Key
}

// Row returns the row of the item's counter.
func (it *Item) Row() Row { return Row{Slot: it.slot(), Series: it.Policy.Series, Key: it.Key} }

// Row returns the row of the receipt.
func (k ReceiptKey) Row() Row {
	return Row{Slot: k.slot(), Series: ReceiptSeries, Key: policy.KeyOf(k.Subject, k.Action, k.ID)}
}

// ReceiptKey returns the key of the receipt that the row holds, or nil if it holds a counter.
func (r Row) ReceiptKey() *ReceiptKey {
	if r.Series != ReceiptSeries {
		return nil
	}
	parts := r.Key.Parts()
	return &ReceiptKey{Subject: parts[0], Action: parts[1], ID: parts[2]}
}

// CallID tells one call from all others.
type CallID struct{ At, ID int64 }

// Ref names what one call did to one row.
type Ref struct {
	Row
	CallID
}

// Listing says how a call's charges are listed as pending.
type Listing struct {
	// Home is the call's receipt or, without one, its first durable counter. The call's fate is decided there.
	Home Ref
	// Due is when the call will have been answered, on the real clock. After that, others may resolve it.
	Due int64
}

// Pending is a charge or receipt that stands in a pending list.
type Pending struct {
	Ref
	Listing
	// Shape is that of the counter that was charged, and 0 for a receipt.
	Shape int64
}

const (
	rowHeaderBytes = 2 + 8 + 2
	callIDBytes    = 2 * 8
	tokenBytes     = 2 * 8
)

func (r Row) appendTo(b []byte) []byte {
	b = binary.BigEndian.AppendUint16(b, r.Slot)
	b = binary.BigEndian.AppendUint64(b, uint64(r.Series))
	b = binary.BigEndian.AppendUint16(b, uint16(len(r.Key)))
	return append(b, r.Key...)
}

func (c CallID) appendTo(b []byte) []byte {
	return appendNumbers(binary.BigEndian.AppendUint64(b, uint64(c.At)), c.ID)
}

func (r Ref) appendTo(b []byte) []byte { return r.CallID.appendTo(r.Row.appendTo(b)) }

func (r Row) encode() string { return string(r.appendTo(nil)) }
func (r Ref) encode() string { return string(r.appendTo(nil)) }

// appendItem writes the member of an item's charge, up to the amount and stamp that the script adds.
func (l *Listing) appendItem(b []byte, it *Item) []byte {
	ref := Ref{Row: it.Row(), CallID: l.Home.CallID}
	b = ref.appendTo(append(b, chargeKind...))
	b = appendNumbers(b, it.Policy.Shape, it.Member, int64(it.Limit), l.Due)
	if ref == l.Home {
		return b
	}
	return l.Home.Row.appendTo(b)
}

// appendReceipt is appendItem for the call's receipt.
func (l *Listing) appendReceipt(b []byte) []byte {
	return appendNumbers(l.Home.appendTo(append(b, chargeKind...)), 0, 0, 0, l.Due)
}

func cutRow(text string) (Row, string) {
	header := []byte(text[:rowHeaderBytes])
	end := rowHeaderBytes + int(binary.BigEndian.Uint16(header[10:]))
	row := Row{
		Slot:   binary.BigEndian.Uint16(header),
		Series: int64(binary.BigEndian.Uint64(header[2:])),
		Key:    policy.Key(text[rowHeaderBytes:end]),
	}
	return row, text[end:]
}

func cutCallID(text string) (CallID, string) {
	return CallID{At: int64(binary.BigEndian.Uint64([]byte(text[:8]))), ID: number(text, 1)}, text[callIDBytes:]
}

func parsePending(member string) Pending {
	var p Pending
	rest := member[1:]
	p.Row, rest = cutRow(rest)
	p.CallID, rest = cutCallID(rest)
	p.Shape, p.Due, p.Home = number(rest, 0), number(rest, 3), p.Ref
	if home := rest[4*8 : len(rest)-2*8]; home != "" {
		p.Home.Row, _ = cutRow(home)
	}
	return p
}
