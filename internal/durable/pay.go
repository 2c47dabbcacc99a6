package durable

import (
	"cmp"
	"context"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/receipt"
	"github.com/freqcap/freqcap/internal/store"
)

// recordsPerPage is how many owed calls are read from Redis, and held in memory, at a time.
const recordsPerPage = 500

// pay stores owed calls in the ledger, oldest first, and takes those that it stored off their lists. Their counters in
// Redis stay as they are. It does no harm if several replicas pay the same call.
func (s *Stores) pay(ctx context.Context, texts []string) error {
	stored, err := s.storeRecords(ctx, s.parseRecords(texts), false)
	var (
		refs  []counter.Ref
		drops []*counter.Call
	)
	for _, record := range stored {
		own := record.Refs()
		refs = append(refs, own...)
		drops = append(drops, counter.DropRecord(own[0], min(record.Receipt.Ends, s.now()+receipt.ShortestLife)))
	}
	steps := append(counter.UnlistPaid(refs, s.redis.Clustered()), drops...)
	// What has been stored is unlisted even if the caller's time is up, or the next caller would start from the same
	// place.
	s.runInRedis(context.WithoutCancel(ctx), steps)
	return cmp.Or(err, firstError(steps))
}

// parseRecords returns the records in the order of their calls. It passes over a damaged one, which stays in Redis.
func (s *Stores) parseRecords(texts []string) (records []*receipt.Record) {
	for _, text := range texts {
		record, err := receipt.ParseRecord(text)
		if err != nil {
			s.config.Log.Error("an owed call cannot be stored", "error", err)
			continue
		}
		records = append(records, record)
	}
	slices.SortStableFunc(records, func(a, b *receipt.Record) int { return cmp.Compare(a.Receipt.At, b.Receipt.At) })
	return records
}

// storeRecords returns the records that the ledger now has, and the first error of the others. If Redis has not
// counted them, it marks their rows stale.
func (s *Stores) storeRecords(
	ctx context.Context, records []*receipt.Record, redisLacksThem bool,
) (stored []*receipt.Record, err error) {
	tasks := make([]*task, len(records))
	for i, record := range records {
		tasks[i] = s.newStoreTask(record)
		tasks[i].Stale = redisLacksThem
	}
	s.runInPieces(ctx, tasks)
	for i, t := range tasks {
		if t.err() == nil {
			stored = append(stored, records[i])
		}
		err = cmp.Or(err, t.err())
	}
	return stored, err
}

// newStoreTask returns the task that adds a call's charges to their rows, each in its own window. A charge whose policy
// has changed shape since leaves its row to be recounted.
func (s *Stores) newStoreTask(record *receipt.Record) *task {
	r, key := record.Receipt, record.Key
	t := &task{skipsRecount: true}
	t.Kind, t.ID, t.StoredAt, t.Call.Now = ledger.Store, r.Nonce, s.now(), r.At
	t.Origin = store.Origin{
		Op: record.Op, Action: key.Action, Subject: key.Subject, RequestID: key.ID, Cost: r.Cost, Attrs: r.Attrs,
	}
	if key.ID != "" {
		t.Call.Guard = guardOf(key, r)
	}
	for i := range r.Charges {
		it, isCurrent := s.itemOf(&r.Charges[i], r.Outcomes[i])
		if isCurrent {
			it.Verb, it.At, it.Stamp = counter.Replay, r.At, it.Outcome.Stamp
		}
		t.Call.Items = append(t.Call.Items, it)
	}
	return t
}
