package counter

import "strconv"

// Page is a step that reads some members of one kind from a pending list, in order.
type Page[T any] struct {
	*Call
	limit int
	parse func(member string) T
}

func newPage[T any](slot uint16, prefix string, limit int, parse func(string) T) *Page[T] {
	return &Page[T]{Call: newStep(slot, "read", prefix, strconv.Itoa(limit)), limit: limit, parse: parse}
}

// Values returns what was read.
func (p *Page[T]) Values() []T {
	values := make([]T, len(p.step.reply))
	for i, member := range p.step.reply {
		values[i] = p.parse(member)
	}
	return values
}

// Next returns the page after one that was read, or nil if that was the last.
func (p *Page[T]) Next() *Page[T] {
	reply := p.step.reply
	if len(reply) != p.limit {
		return nil
	}
	next := newPage(p.step.slot, p.step.args[0], p.limit, p.parse)
	next.step.args = append(next.step.args, reply[len(reply)-1])
	return next
}

// ReadPending reads a list's charges and receipts.
func ReadPending(slot uint16, limit int) *Page[Pending] {
	return newPage(slot, chargeKind, limit, parsePending)
}

// ReadOwed reads the charges that a row is owed, oldest first.
func ReadOwed(row Row, limit int) *Page[Pending] {
	return newPage(row.Slot, owedKind+row.encode(), limit, parsePending)
}

// ReadRecords reads the records of a list's owed calls, oldest first.
func ReadRecords(slot uint16, limit int) *Page[string] {
	return newPage(slot, recordKind, limit, recordIn)
}

// ReadRecord reads the record of one call, if it is owed.
func ReadRecord(home Ref) *Page[string] {
	return newPage(home.Slot, recordKind+string(home.CallID.appendTo(nil)), 1, recordIn)
}

func recordIn(member string) string { return member[len(recordKind)+callIDBytes+8:] }

// ReadFences reads a list's fences.
func ReadFences(slot uint16, limit int) *Page[StandingFence] {
	return newPage(slot, fenceKind, limit, func(member string) StandingFence {
		row, tokens := cutRow(member[1:])
		return StandingFence{Row: row, Due: number(tokens[:tokenBytes], 1), member: member}
	})
}

// ReadNotes reads the notes that start with a prefix.
func ReadNotes(prefix string) *Page[string] {
	const all = -1
	return newPage(0, noteKind+prefix, all, func(member string) string { return member[len(noteKind):] })
}

// CountRecords counts a list's owed calls.
func CountRecords(slot uint16) *Call { return newStep(slot, "count", recordKind) }

// CountOwedBytes counts the bytes that a list's owed calls take.
func CountOwedBytes(slot uint16) *Call { return newStep(slot, "owed_bytes") }

// Count returns what CountRecords or CountOwedBytes found, or 0 if it failed.
func (c *Call) Count() int64 {
	count, _ := strconv.ParseInt(c.replied(0), 10, 64)
	return count
}
