package counter

import "slices"

// step is one atomic operation on a pending list, and on at most one other key in its slot.
type step struct {
	slot uint16
	// module and name say which Lua function carries it out.
	module, name string
	args         []string
	// At most one of these is set. It gives the other key.
	item    *Item
	receipt *ReceiptKey

	reply []string
}

func (s *step) setReply(reply any) {
	if word, isWord := reply.(string); isWord {
		s.reply = []string{word}
		return
	}
	values, _ := reply.([]any)
	s.reply = make([]string, len(values))
	for i, value := range values {
		s.reply[i], _ = value.(string)
	}
}

func newStep(slot uint16, name string, args ...string) *Call {
	return &Call{step: &step{slot: slot, module: "steps", name: name, args: args}}
}

// newHomeStep returns a step that is also given the call's receipt, if the call has one.
func newHomeStep(home Ref, name string, args ...string) *Call {
	c := newStep(home.Slot, name, append([]string{home.encode()}, args...)...)
	c.step.receipt = home.ReceiptKey()
	return c
}

func packed(numbers ...int64) string { return string(appendNumbers(nil, numbers...)) }

// Step returns the name of the step that the call is, or "" if it counts.
func (c *Call) Step() string {
	if c.step == nil {
		return ""
	}
	return c.step.name
}

// Result is what a step came to.
type Result string

// The results. Each step says which it has.
const (
	Failed    Result = "" // the call has an error, and the step may or may not have been taken
	Undone    Result = "undone"
	Absent    Result = "absent"
	Shared    Result = "shared"
	Owed      Result = "owed"
	Stored    Result = "stored"
	Full      Result = "full"
	Void      Result = "void"
	Fenced    Result = "fenced"
	Rewritten Result = "rewritten"
	Spoilt    Result = "spoilt"
	Lead      Result = "lead"
)

// Result returns what a step came to.
func (c *Call) Result() Result { return Result(c.replied(0)) }

func (c *Call) replied(i int) string {
	if c.Err != nil || i >= len(c.step.reply) {
		return ""
	}
	return c.step.reply[i]
}

// Unlisting gathers charges that the ledger has committed, to take them off their lists together.
type Unlisting struct {
	members []slotted
}

type slotted struct {
	slot uint16
	text string
}

// Add takes the charges and the receipt that a call has listed. Its outcomes must be the ones that Redis gave.
func (u *Unlisting) Add(c *Call) {
	var buffer [160]byte
	if c.Guard != nil {
		u.add(appendNumbers(c.Listing.appendReceipt(buffer[:0]), 0, 0))
	}
	for i := range c.Items {
		if it := &c.Items[i]; it.Policy.Durable {
			u.add(appendNumbers(c.Listing.appendItem(buffer[:0], it), it.Outcome.Charged, it.Outcome.Stamp))
		}
	}
}

func (u *Unlisting) add(member []byte) {
	text := string(member)
	row, _ := cutRow(text[1:])
	u.members = append(u.members, slotted{row.Slot, text})
}

// Join takes all that another holds.
func (u *Unlisting) Join(other *Unlisting) { u.members = append(u.members, other.members...) }

// Len returns how many charges and receipts were added.
func (u *Unlisting) Len() int { return len(u.members) }

// Steps returns the steps that take them off. One on a fenced row stays, for a sync to take off.
func (u *Unlisting) Steps(clustered bool) []*Call { return stepsBySlot("unlist", u.members, clustered) }

// stepsBySlot returns as few steps as can carry the texts, each to the list of its slot.
func stepsBySlot(name string, texts []slotted, clustered bool) (calls []*Call) {
	if clustered {
		slices.SortStableFunc(texts, func(a, b slotted) int { return int(a.slot) - int(b.slot) })
	}
	var last *step
	for _, t := range texts {
		if last == nil || len(last.args) == batchKeys || clustered && last.slot != t.slot {
			calls = append(calls, newStep(t.slot, name))
			last = calls[len(calls)-1].step
		}
		last.args = append(last.args, t.text)
	}
	return calls
}

// Undo takes a pending charge off its list and out of its counter or, with no item, deletes a pending receipt. It
// comes to Undone; to Absent if that has been done; or to Shared, changing nothing, if a repeat may complete the call,
// or another has begun to void its receipt.
func Undo(now int64, ref Ref, it *Item) *Call {
	if it == nil {
		return newHomeStep(ref, "undo")
	}
	c := newStep(ref.Slot, "undo", ref.encode(), packed(it.Outcome.Charged, it.Member))
	c.Now, c.step.item = now, new(*it)
	return c
}

// Left returns the counter as an Undo that came to Undone left it.
func (c *Call) Left() (used, ends int64) { return number(c.replied(1), 0), number(c.replied(1), 1) }

// MarkOwed marks a pending charge as one whose call is about to be owed, so that later calls on its row know.
func MarkOwed(ref Ref) *Call { return newStep(ref.Slot, "mark_owed", ref.encode()) }

// Debt is a call that is to be answered on Redis's word alone.
type Debt struct {
	Home Ref
	// Record is all that the ledger will need, and Size the memory that the call takes in Redis.
	Record string
	Size   int64
	// ReceiptEnds is until when its receipt must last.
	ReceiptEnds int64
	// Repeat is true if it is a repeat of the call's id that asks.
	Repeat bool
}

// Owe makes a pending call owed, after which nothing undoes or voids it. It comes to Owed; to Stored if the ledger
// has the call; or to Full if the list's owed calls would take more than mostBytes. With any other result the call
// may be stored or void, and only the ledger can tell.
func Owe(d Debt, mostBytes int64) *Call {
	return newHomeStep(d.Home, "owe", d.Record, packed(d.Size, mostBytes, d.ReceiptEnds, flag(d.Repeat)))
}

// Revoke keeps a call from ever becoming owed, and comes to Void. If it is too late for that, it comes to Owed.
func Revoke(home Ref) *Call { return newHomeStep(home, "revoke") }

// Revoked returns the receipt, if any, of a call whose Revoke came to Void, or the record of one that is Owed.
func (c *Call) Revoked() string {
	if c.Result() == Owed {
		return recordIn(c.replied(1))
	}
	return c.replied(1)
}

// UnlistPaid returns the steps that take the charges of owed calls off their lists, once the ledger has them.
func UnlistPaid(refs []Ref, clustered bool) []*Call {
	texts := make([]slotted, len(refs))
	for i, ref := range refs {
		texts[i] = slotted{ref.Slot, ref.encode()}
	}
	return stepsBySlot("unlist_paid", texts, clustered)
}

// DropRecord forgets an owed call that the ledger has, and lets its receipt expire at receiptEnds.
func DropRecord(home Ref, receiptEnds int64) *Call {
	return newHomeStep(home, "drop_record", packed(receiptEnds))
}

// ClaimLead makes holder the leader until an instant, and comes to Lead, unless another still is at the time now.
func ClaimLead(holder, now, until int64) *Call {
	return newStep(0, "lead", leaderKind+packed(holder, until), packed(now))
}

// ReplaceNote removes one note and adds another. Either may be empty.
func ReplaceNote(old, next string) *Call {
	member := func(note string) string {
		if note == "" {
			return ""
		}
		return noteKind + note
	}
	return newStep(0, "replace", member(old), member(next))
}
