package counter

// Token tells one sync from all others.
type Token struct {
	ID int64
	// Due is when the sync will have ended, on the real clock. After that, another must take its place.
	Due int64
}

func (t Token) encode() string { return packed(t.ID, t.Due) }

// Fence begins a sync, and comes to Fenced. Until the sync ends, no charge that the ledger has committed leaves the
// row's list. It comes to Owed, and does nothing, if the row is owed more than mostOwed charges.
func Fence(row Row, token Token, mostOwed int64) *Call {
	c := newStep(row.Slot, "fence", row.encode(), token.encode(), packed(mostOwed))
	c.step.module = "sync"
	return c
}

// Listed returns the calls that were pending on a row when Fence fenced it.
func (c *Call) Listed() (calls []CallID) {
	for rest := c.replied(1); rest != ""; {
		var id CallID
		id, rest = cutCallID(rest)
		calls = append(calls, id)
	}
	return calls
}

// Truth is a row as a transaction committed it, while its token stood in the row's fence.
type Truth struct {
	Row Row
	// Item names the row's counter, and is nil for a receipt.
	Item  *Item
	State State
	// Stored holds those of the listed calls that the ledger has, or has declared void.
	Stored []CallID
	// ReportsChange asks for the counter's Change.
	ReportsChange bool
}

// Rewrite ends a sync. It takes the stored calls off the list, gives the counter the row's state plus the charges that
// are still pending, and comes to Rewritten. It does nothing if a later sync has ended. Nor does it if owed charges
// have left the list meanwhile, and it then comes to Spoilt: the row still needs a sync.
func Rewrite(now int64, token Token, t Truth) *Call {
	var stored []byte
	for _, id := range t.Stored {
		stored = id.appendTo(stored)
	}
	var shape int64
	if t.Item != nil {
		shape = t.Item.Policy.Shape
	}
	numbers := packed(t.State.Ends, shape, flag(t.ReportsChange && t.Item != nil))
	c := newStep(t.Row.Slot, "rewrite", t.Row.encode(), token.encode(), t.State.Value, string(stored), numbers)
	c.Now, c.step.module, c.step.item, c.step.receipt = now, "sync", t.Item, t.Row.ReceiptKey()
	return c
}

// Change returns how a counter stood before and after a Rewrite. Both are zero if it was not rewritten, or if
// that was not asked for.
func (c *Call) Change() (before, after Outcome) {
	change := c.replied(1)
	if change == "" {
		return before, after
	}
	return Outcome{Used: number(change, 0), Ends: number(change, 1)},
		Outcome{Used: number(change, 2), Ends: number(change, 3)}
}

// StandingFence is a fence as it was read from a list.
type StandingFence struct {
	Row Row
	// Due is that of its oldest token.
	Due    int64
	member string
}

// Remove returns the step that removes the fence with no sync, for a counter that no policy reads any more.
func (f StandingFence) Remove() *Call { return newStep(f.Row.Slot, "replace", f.member, "") }
