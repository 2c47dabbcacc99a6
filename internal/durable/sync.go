package durable

import (
	"context"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/receipt"
	"github.com/freqcap/freqcap/internal/store"
)

// A sync is the one way in which Redis is made to match the ledger. It is part of a transaction:
//
//  1. With the row locked, fence it in Redis, and read which calls are pending on it.
//  2. Look up which of those the ledger has, and commit.
//  3. Rewrite the counter as the row plus the charges that are still pending, and lift the fence.
//
// The fence keeps committed charges on the list, so the rewrite loses none however late it comes. If it never comes,
// the fence stays, and tells a sweep that the row needs a sync.

// mostOwedInASync bounds the owed charges that a rewrite adds to a row. Any more must be stored first.
const mostOwedInASync = 1000

// rowSync is the sync of one row that a task asks for.
type rowSync struct {
	Row counter.Row
	// Item names the row's counter, and is nil for a receipt.
	Item *counter.Item
	// reportsChange asks the rewrite how the counter stood before and after.
	reportsChange bool
	// rewrite is the step that ended the sync. It is nil if the sync did not get that far.
	rewrite *counter.Call
}

func (sync *rowSync) wasSpoilt() bool {
	return sync.rewrite != nil && sync.rewrite.Result() == counter.Spoilt
}

// fences are the syncs of one transaction.
type fences struct {
	token counter.Token
	rows  []*fencedRow
}

type fencedRow struct {
	counter.Truth
	// askers are the syncs that tasks asked for on this row.
	askers   []*rowSync
	mostOwed int64
	step     *counter.Call
	// isKnown is true once Truth holds the row as it will be committed.
	isKnown bool
}

// fence begins the syncs that the tasks ask for. It fails a task with errOwed if one of its rows is owed charges, which
// must come before it.
func (s *Stores) fence(ctx context.Context, tasks []*task) fences {
	var f fences
	byRow := map[counter.Row]*fencedRow{}
	for _, t := range tasks {
		for i := 0; t.Call.Err == nil && i < len(t.syncs); i++ {
			sync := t.syncs[i]
			if byRow[sync.Row] == nil {
				truth := counter.Truth{Row: sync.Row, Item: sync.Item}
				byRow[sync.Row] = &fencedRow{Truth: truth, mostOwed: mostOwedInASync}
				f.rows = append(f.rows, byRow[sync.Row])
			}
			row := byRow[sync.Row]
			row.askers = append(row.askers, sync)
			row.ReportsChange = row.ReportsChange || sync.reportsChange
			if !t.caughtUp {
				row.mostOwed = 0
			}
		}
	}
	if len(f.rows) == 0 {
		return f
	}
	f.token = counter.Token{ID: s.newID(), Due: s.due()}
	// What this replica has just committed leaves the list first, which spares the sync from looking it up. On a
	// Cluster, that would make the sync wait for other masters.
	var steps []*counter.Call
	if !s.redis.Clustered() {
		steps = s.takeCommitted()
	}
	for _, row := range f.rows {
		row.step = counter.Fence(row.Row, f.token, row.mostOwed)
		steps = append(steps, row.step)
	}
	s.redis.Run(ctx, steps)
	for _, t := range tasks {
		t.hearFences(byRow)
	}
	return f
}

func (t *task) hearFences(byRow map[counter.Row]*fencedRow) {
	for i := 0; t.Call.Err == nil && i < len(t.syncs); i++ {
		switch byRow[t.syncs[i].Row].step.Result() {
		case counter.Owed:
			t.Call.Err = errOwed
		case counter.Failed:
			t.Stale = true
		}
	}
}

// readTruth notes how the fenced rows stand in a transaction that has run its tasks, and which of their pending calls
// it knows.
func (f fences) readTruth(ctx context.Context, tx *ledger.Transaction) error {
	var ids []store.ChargeID
	for _, row := range f.rows {
		if row.step.Result() != counter.Fenced {
			continue
		}
		var shape int64
		if row.Item != nil {
			shape = row.Item.Policy.Shape
		}
		row.State, row.isKnown = tx.State(ledger.RowID(row.Row), shape)
		for _, call := range row.step.Listed() {
			ids = append(ids, ledger.ChargeID(counter.Ref{Row: row.Row, CallID: call}))
		}
	}
	if len(ids) == 0 {
		return nil
	}
	known, err := tx.Knows(ctx, ids)
	for _, row := range f.rows {
		for _, call := range row.step.Listed() {
			if known[0] {
				row.Stored = append(row.Stored, call)
			}
			known = known[1:]
		}
	}
	return err
}

// rewrite ends the syncs of a transaction that has committed.
func (s *Stores) rewrite(ctx context.Context, f fences) {
	var steps []*counter.Call
	for _, row := range f.rows {
		if !row.isKnown {
			continue
		}
		now := s.now()
		if row.Item == nil {
			row.State.Ends = min(row.State.Ends, now+receipt.ShortestLife)
		}
		step := counter.Rewrite(now, f.token, row.Truth)
		steps = append(steps, step)
		for _, sync := range row.askers {
			sync.rewrite = step
		}
	}
	s.runInRedis(ctx, steps)
}
