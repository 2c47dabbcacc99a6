package durable

import (
	"context"
	"errors"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/wire"
)

// lookAfterRecounts finishes the adjustments that changed a charge from before a change of policy or an import. Their
// rows are recounted and synced, which tells how they now stand.
func (s *Stores) lookAfterRecounts(ctx context.Context, group []*adjusting) {
	var (
		waiting []*adjusting
		tasks   []*task
	)
	for _, j := range group {
		if j.Err != nil || j.task == nil || !j.task.Uncounted {
			continue
		}
		t := &task{syncs: j.task.syncs}
		t.Call = *j.Call.Part(s.isDurable)
		t.Call.Dry, t.Call.Guard = true, &counter.Guard{Key: j.Call.Guard.Key, Expect: counter.ExpectAny}
		for i := range t.Call.Items {
			t.Call.Items[i].Verb = counter.Look
		}
		waiting, tasks = append(waiting, j), append(tasks, t)
	}
	s.run(ctx, tasks)
	for i, j := range waiting {
		switch err := tasks[i].err(); {
		case err == nil:
			j.Call.Merge(&tasks[i].Call, s.isDurable)
		case errors.Is(err, ledger.ErrRecounting):
			j.forget(s.isDurable)
		default: // Redis would decide without the change until the ledger is back
			j.Err = errUnfinished
		}
	}
}

// redoSpoiltSyncs syncs again the rows whose syncs were spoilt, so that no adjustment is reported as done while Redis
// decides without it.
func (s *Stores) redoSpoiltSyncs(ctx context.Context, group []*adjusting) {
	for _, j := range group {
		if j.Err != nil || j.task == nil {
			continue
		}
		var rows []counter.Row
		for _, sync := range j.task.syncs {
			if sync.wasSpoilt() {
				rows = append(rows, sync.Row)
			}
		}
		if len(rows) == 0 {
			continue
		}
		for _, result := range s.syncRows(ctx, rows) {
			if result.err != nil {
				j.Err = errUnfinished
			}
		}
	}
}

// completeReceipts brings the ledger's receipts up to date, where Redis put a settle's charge elsewhere
// than was expected. If that fails, a later refund passes over that charge.
func (s *Stores) completeReceipts(ctx context.Context, group []*adjusting) {
	var tasks []*task
	for _, j := range group {
		if j.Err != nil || !j.ledgerGuards || j.Degraded || j.Event.Op != wire.OpSettle {
			continue
		}
		committed := &j.task.Call
		completed, isMoved := counter.Call{Guard: committed.Guard, Items: slices.Clone(committed.Items)}, false
		for i := range completed.Items {
			if it, inRedis := &completed.Items[i], j.Call.Items[i].Outcome; s.isVolatile(it) {
				isMoved = isMoved || it.Outcome.Stamp != inRedis.Stamp || it.Outcome.Era != inRedis.Era
				it.Outcome = inRedis
			}
		}
		if isMoved {
			t := &task{}
			t.Call.Now = j.Call.Now
			t.Call.Guard = &counter.Guard{
				Key:    j.Call.Guard.Key,
				Expect: committed.Receipt(),
				Value:  completed.Receipt(),
			}
			tasks = append(tasks, t)
		}
	}
	s.run(ctx, tasks)
}
