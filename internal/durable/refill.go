package durable

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	// rowsPerPage is how many rows are read from the ledger at a time.
	rowsPerPage = 250
	// wholeNote starts the note that names the epoch of Redis in which it was last refilled.
	wholeNote = "whole "
)

// refills remembers how far each refill under way has come, by the note that it will leave. Only refill touches it.
type refills map[string]progress

type progress struct {
	// after is the last row that has been seen to.
	after store.CounterID
	// startsAt is when the refill may start, on the real clock.
	startsAt int64
}

// refill is one thing that Redis may lack: all rows after a loss, or those of a policy that has taken a new shape.
type refill struct {
	// policy is nil for all rows.
	policy *policy.Policy
	// note is left when the refill is done, in the place of oldNote.
	note, oldNote string
}

// refillsDue returns what Redis may lack, as far as its notes tell.
func (s *Stores) refillsDue(ctx context.Context) (due []refill, err error) {
	if s.config.Embedded { // its counters never decide alone, and fill as they are used
		return nil, nil
	}
	epoch, err := s.redis.Epoch(ctx)
	if err != nil {
		return nil, err
	}
	notes, _, err := readOnce(ctx, s.redis, []*counter.Page[string]{counter.ReadNotes("")})
	if err != nil {
		return nil, err
	}
	has := func(note string) bool {
		_, found := slices.BinarySearch(notes, note)
		return found
	}
	for _, p := range s.config.Catalog.Policies().All() {
		if p.Durable && isReshaped(p.Stamp) && !has(noteOf(p.Stamp, filled)) {
			due = append(due, refill{policy: p, note: noteOf(p.Stamp, filled)})
		}
	}
	if !has(wholeNote + epoch) {
		all := refill{note: wholeNote + epoch}
		if i := slices.IndexFunc(notes, func(note string) bool { return strings.HasPrefix(note, wholeNote) }); i >= 0 {
			all.oldNote = notes[i]
		}
		due = append(due, all)
	}
	return due, nil
}

// refill works on whatever Redis may lack, for about so long, and goes on from there when it is next called.
func (s *Stores) refill(ctx context.Context, workFor time.Duration) (first error) {
	due, err := s.refillsDue(ctx)
	if err != nil {
		return err
	}
	underWay, stopAt := refills{}, time.Now().Add(workFor)
	for _, r := range due {
		p, isBegun := s.refills[r.note]
		if !isBegun {
			p = s.beginRefill(r)
		}
		var isDone bool
		if s.realNow() >= p.startsAt {
			p.after, isDone, err = s.refillFrom(ctx, r, p.after, stopAt)
			first = cmp.Or(first, err)
		}
		if !isDone {
			underWay[r.note] = p
		}
	}
	s.refills = underWay
	return first
}

// beginRefill returns the progress of a refill that has done nothing yet. After a loss it waits for the calls under
// way, as one whose charge was lost may still commit.
func (s *Stores) beginRefill(r refill) progress {
	if r.policy == nil {
		return progress{after: store.CounterID{Series: store.ReceiptSeries - 1}, startsAt: s.due()}
	}
	// No key is this large, as keys are UTF-8.
	const pastEveryKey = "\xff"
	return progress{after: store.CounterID{Series: r.policy.Series - 1, Key: pastEveryKey}}
}

// refillFrom syncs the live rows that follow one, for at least a page and then until stopAt. It returns the last row
// that it has seen to, and whether the refill is done.
func (s *Stores) refillFrom(
	ctx context.Context, r refill, after store.CounterID, stopAt time.Time,
) (_ store.CounterID, isDone bool, err error) {
	if r.policy != nil {
		if err := s.drain(ctx, r.policy); err != nil {
			return after, false, err
		}
	}
	for {
		accounts, err := s.config.Database.Accounts(ctx, after, rowsPerPage)
		if err != nil {
			return after, false, err
		}
		accounts = slices.DeleteFunc(accounts, func(a store.Account) bool {
			return r.policy != nil && a.Series != r.policy.Series
		})
		if err := s.refillRows(ctx, accounts); err != nil {
			return after, false, err
		}
		if len(accounts) < rowsPerPage {
			err := s.finishRefill(ctx, r)
			return after, err == nil, err
		}
		after = accounts[len(accounts)-1].CounterID
		if time.Now().After(stopAt) {
			return after, false, nil
		}
	}
}

// finishRefill leaves the note of a refill whose rows are all synced. A call that is pending under a new shape may have
// been judged by a counter that was still empty, so it is resolved before the note could let it become owed.
func (s *Stores) finishRefill(ctx context.Context, r refill) error {
	if r.policy != nil {
		if err := s.resolveUpTo(ctx, r.policy.Series, r.policy.Shape); err != nil {
			return err
		}
	}
	return s.replaceNote(ctx, r.oldNote, r.note)
}
