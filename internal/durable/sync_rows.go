package durable

import (
	"context"
	"errors"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// errNoPolicy is the result of syncing a counter that no policy reads in Redis any more.
var errNoPolicy = errors.New("no durable policy counts this row")

// synced is what came of syncing one row.
type synced struct {
	err error
	// before and after are how a counter stood in Redis.
	before, after counter.Outcome
}

// syncRows makes Redis match the ledger on some rows, and returns what came of each.
func (s *Stores) syncRows(ctx context.Context, rows []counter.Row) map[counter.Row]synced {
	results := make(map[counter.Row]synced, len(rows))
	var tasks []*task
	for _, row := range once(rows) {
		results[row] = synced{err: errNoPolicy}
		if t := s.newSyncTask(row); t != nil {
			tasks = append(tasks, t)
		}
	}
	s.runInPieces(ctx, tasks)
	for _, t := range tasks {
		results[t.syncs[0].Row] = t.syncs[0].result(t)
	}
	return results
}

func (sync *rowSync) result(t *task) synced {
	switch {
	case t.err() != nil:
		return synced{err: t.err()}
	case sync.rewrite == nil:
		return synced{err: counter.ErrUnavailable}
	case sync.wasSpoilt():
		return synced{err: errOwed}
	}
	before, after := sync.rewrite.Change()
	return synced{err: sync.rewrite.Err, before: before, after: after}
}

// newSyncTask returns a task that only syncs a row, or nil if no policy reads the row's counter.
func (s *Stores) newSyncTask(row counter.Row) *task {
	t := &task{syncs: []*rowSync{{Row: row, reportsChange: true}}, skipsRecount: true}
	t.Call = counter.Call{Now: s.now(), Dry: true}
	if key := row.ReceiptKey(); key != nil {
		t.Call.Guard = &counter.Guard{Key: *key, Expect: counter.ExpectAny}
		return t
	}
	it := s.lookAt(ledger.RowID(row))
	if it == nil || it.Row() != row {
		return nil
	}
	t.Call.Items, t.syncs[0].Item = []counter.Item{*it}, it
	return t
}

// lookAt returns a Look at a row's counter, or nil if no durable policy counts it.
func (s *Stores) lookAt(id store.CounterID) *counter.Item {
	p := s.config.Catalog.Policies().OfSeries(id.Series)
	if p == nil || !p.Durable {
		return nil
	}
	return look(p, id.Key)
}

// look returns a Look at a counter. Any limit above 0 will do, as both stores are read under the same one.
func look(p *policy.Policy, key policy.Key) *counter.Item {
	return &counter.Item{Policy: p, Key: key, Verb: counter.Look, Limit: max(1, p.Spec.Limit)}
}

// rowOf returns the row with this id, or false if it is a counter that no durable policy counts.
func (s *Stores) rowOf(id store.CounterID) (counter.Row, bool) {
	if key := (counter.Row{Series: id.Series, Key: id.Key}).ReceiptKey(); key != nil {
		return key.Row(), true
	}
	it := s.lookAt(id)
	if it == nil {
		return counter.Row{}, false
	}
	return it.Row(), true
}

// syncIDs syncs rows, and returns the error of each. One that no policy reads needs no sync, and has none.
func (s *Stores) syncIDs(ctx context.Context, ids []store.CounterID) []error {
	rows, places := []counter.Row{}, []int{}
	for i, id := range ids {
		if row, isRead := s.rowOf(id); isRead {
			rows, places = append(rows, row), append(places, i)
		}
	}
	results, failures := s.syncRows(ctx, rows), make([]error, len(ids))
	for i, row := range rows {
		if err := results[row].err; !errors.Is(err, errNoPolicy) {
			failures[places[i]] = err
		}
	}
	return failures
}
