package ledger

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	// MaxOwed and maxOwedBytes bound the calls that wait for the database to come back.
	MaxOwed      = 200_000
	maxOwedBytes = 256 << 20
	repayEvery   = 200 * time.Millisecond
)

// debts are calls that were allowed while the database was out of reach, oldest first.
type debts struct {
	mu      sync.Mutex
	entries []*Entry
	bytes   int
}

func (e *Entry) size() int {
	size := 512 + 256*len(e.Call.Items) + len(e.Origin.Attrs) + 2*len(e.Origin.Subject)
	if e.Call.Guard != nil {
		size += len(e.Call.Guard.Value)
	}
	return size
}

// Owe queues the charges of a call that was allowed without the ledger, to be stored at their own
// time as degraded. It returns false if the queue is full. The queue dies with the process.
func (l *Ledger) Owe(e *Entry) bool {
	d := &l.debts
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.entries) >= MaxOwed || d.bytes+e.size() > maxOwedBytes {
		return false
	}
	d.entries, d.bytes = append(d.entries, e), d.bytes+e.size()
	return true
}

// Owed returns how many calls wait to be stored.
func (l *Ledger) Owed() int {
	l.debts.mu.Lock()
	defer l.debts.mu.Unlock()
	return len(l.debts.entries)
}

func (l *Ledger) repay(ctx context.Context) {
	owed := l.Owed()
	if err := l.repayAll(ctx); err == nil && owed > 0 {
		l.log.Info("the charges that waited for the database are stored", "calls", owed)
	} else if fault.KindOf(err) != fault.Unavailable && err != nil {
		l.log.Error("the database refuses the charges that wait for it", "error", err)
	} else if err != nil {
		l.log.Debug("charges still wait for the database", "error", err)
	}
}

func (l *Ledger) repayAll(ctx context.Context) error {
	d := &l.debts
	for {
		d.mu.Lock()
		entries := d.entries[:min(len(d.entries), batchEntries)]
		d.mu.Unlock()
		if len(entries) == 0 {
			return nil
		}
		if _, err := l.backfill(ctx, entries, true); err != nil {
			return fmt.Errorf("the charges of %d degraded answers are not stored: %w", l.Owed(), err)
		}
		d.mu.Lock()
		for _, e := range entries {
			d.bytes -= e.size()
		}
		clear(d.entries[:len(entries)])
		d.entries = d.entries[len(entries):]
		d.mu.Unlock()
	}
}

// Import stores past charges at their own time, and returns how many were not stored before.
func (l *Ledger) Import(ctx context.Context, entries []*Entry) (added int64, err error) {
	for chunk := range slices.Chunk(entries, batchEntries) {
		n, err := l.backfill(ctx, chunk, false)
		if added += n; err != nil {
			return added, err
		}
	}
	return added, nil
}

// backfill stores charges that were decided elsewhere, and leaves their counters to be recounted.
// A charge is named by its time and id, so one that is stored twice counts once.
func (l *Ledger) backfill(ctx context.Context, entries []*Entry, degraded bool) (int64, error) {
	var ids []store.CounterID
	for _, e := range entries {
		ids = e.appendIDs(ids)
	}
	return l.within(ctx, ids, true, func(t *transaction) error {
		for _, e := range entries {
			if known, err := t.knows(ctx, e); err != nil {
				return err
			} else if known {
				continue
			}
			for i := range e.Call.Items {
				if it := &e.Call.Items[i]; isDurable(it) && it.Outcome.Charged > 0 {
					charge, r := e.charge(it), t.row(idOf(it))
					charge.Degraded = degraded
					t.add(charge)
					r.set(store.Uncounted, r.state())
				}
			}
			if err := t.keepReceipt(&e.Call); err != nil {
				return err
			}
		}
		return nil
	})
}

// knows reports whether the entry's id was charged already, by this call or by a repeat of it.
func (t *transaction) knows(ctx context.Context, e *Entry) (bool, error) {
	if e.Call.Guard == nil {
		return false, nil
	}
	receipt, absent := counter.ParseReceipt(t.row(receiptID(e.Call.Guard.Key)).State)
	if absent != nil {
		return false, nil
	}
	if receipt.Nonce == e.ID || receipt.Binding > e.Call.Now {
		return true, nil
	}
	// A receipt that binds nobody may have replaced this call's own, which must not come back.
	for i := range e.Call.Items {
		if it := &e.Call.Items[i]; isDurable(it) {
			if stored, _, err := t.find(ctx, e.charge(it).ChargeID); stored || err != nil {
				return stored, err
			}
		}
	}
	return false, nil
}
