package durable

import (
	"cmp"
	"context"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/store"
)

// Import implements limiter.Counts. It leaves the rows to be recounted, and marks them stale so that Redis follows.
func (s *Stores) Import(ctx context.Context, imports []limiter.Import) (added int64, err error) {
	if s.ledger == nil {
		return 0, fault.Invalid.Errorf("there is no ledger to import into")
	}
	tasks := make([]*task, len(imports))
	for i, imported := range imports {
		t := &task{Entry: ledger.Entry{Kind: ledger.Store, ID: imported.ID, Origin: originOf(&imported.Event.Request)}}
		t.Origin.Op, t.Call.Now, t.Call.Items = store.OpImport, imported.Event.At, imported.Items
		tasks[i] = t
	}
	s.runInPieces(ctx, tasks)
	for _, t := range tasks {
		if t.err() == nil {
			added += t.Added
		}
		err = cmp.Or(err, t.err())
	}
	return added, err
}
