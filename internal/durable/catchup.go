package durable

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/freqcap/freqcap/internal/batcher"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
)

// catchUp stores all that must reach some rows before a new call does: the charges that they are owed, and any that
// were made under an earlier shape of their policies. The ledger thus takes each row's charges in order.
func (s *Stores) catchUp(ctx context.Context, rows []counter.Row) error {
	if len(rows) > 0 && s.writes.Down() {
		return batcher.ErrNotRun
	}
	err := s.drainEarlierShapes(ctx, rows)
	if err == nil {
		err = s.payRows(ctx, rows)
	}
	switch {
	case errors.Is(err, counter.ErrUnavailable) && ctx.Err() == nil:
		return nil // if Redis has fallen silent, the ledger decides alone
	case isOutage(err) && !errors.Is(err, ledger.ErrOutdated):
		return errOwed // whatever became of this work, the caller's own task has not been run
	}
	return err
}

// payRows pays the calls that some rows are owed.
func (s *Stores) payRows(ctx context.Context, rows []counter.Row) error {
	if len(rows) == 0 {
		return nil
	}
	if err := s.claim(ctx, rows); err != nil {
		return err
	}
	defer s.claims.release(rows)
	var pages []*counter.Page[counter.Pending]
	rows = once(rows)
	for _, row := range rows {
		pages = append(pages, counter.ReadOwed(row, pageSize(len(rows))))
	}
	return readAll(ctx, s.redis, pages, func(owed []counter.Pending) error {
		var records []*counter.Page[string]
		for _, home := range homesOf(owed) {
			records = append(records, counter.ReadRecord(home))
		}
		texts, _, err := readOnce(ctx, s.redis, records)
		if err != nil {
			return err
		}
		return s.pay(ctx, texts)
	})
}

// homesOf returns the home of each call among some pending charges, once.
func homesOf(pendings []counter.Pending) []counter.Ref {
	homes := make([]counter.Ref, len(pendings))
	for i, p := range pendings {
		homes[i] = p.Home
	}
	return once(homes)
}

// once returns the values in order, without those that came before.
func once[T comparable](values []T) (kept []T) {
	seen := make(map[T]bool, len(values))
	for _, value := range values {
		if !seen[value] {
			seen[value] = true
			kept = append(kept, value)
		}
	}
	return kept
}

// claims are the rows on which a goroutine of this replica is catching up.
type claims struct {
	mu   sync.Mutex
	rows map[counter.Row]bool
}

// claim waits until no other goroutine is catching up on the rows. Callers take turns, or each would do the same work.
func (s *Stores) claim(ctx context.Context, rows []counter.Row) error {
	for !s.claims.take(rows) {
		if s.pause(ctx) != nil {
			return errOwed
		}
	}
	return nil
}

// take claims all of the rows, or none if any is claimed.
func (c *claims) take(rows []counter.Row) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.ContainsFunc(rows, func(row counter.Row) bool { return c.rows[row] }) {
		return false
	}
	if c.rows == nil {
		c.rows = map[counter.Row]bool{}
	}
	for _, row := range rows {
		c.rows[row] = true
	}
	return true
}

func (c *claims) release(rows []counter.Row) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, row := range rows {
		delete(c.rows, row)
	}
}
