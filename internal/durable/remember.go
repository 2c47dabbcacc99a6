package durable

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/receipt"
)

// maxRememberedBytes bounds the records that wait in memory.
const maxRememberedBytes = 64 << 20

// rememberedCalls are those that on_error allowed when neither store could take them. They wait in this replica's
// memory, oldest first, and die with it.
type rememberedCalls struct {
	mu      sync.Mutex
	records []string
	bytes   int
	// overflowed is true once a call has been dropped, until there is room again.
	overflowed bool
}

func (s *Stores) remember(record *receipt.Record) {
	r := record.Receipt
	for i, c := range r.Charges {
		if o := &r.Outcomes[i]; c.Durable && o.Stamp == 0 { // no store has said when the charge ends
			o.Stamp = min(r.At+c.Per, policy.Forever)
			if c.Window != 0 {
				o.Stamp = c.Window
			}
		}
	}
	text, m := record.String(), &s.remembered
	m.mu.Lock()
	defer m.mu.Unlock()
	isFull := m.bytes+len(text) > maxRememberedBytes
	if !isFull {
		m.records, m.bytes = append(m.records, text), m.bytes+len(text)
	} else if !m.overflowed {
		s.config.Log.Error("too many calls were allowed by on_error with no store to take them; more go uncounted")
	}
	m.overflowed = isFull
}

func (m *rememberedCalls) count() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.records)
}

// storeRemembered stores the remembered calls in the ledger. Only one goroutine may call it at a time.
func (s *Stores) storeRemembered(ctx context.Context) error {
	m := &s.remembered
	for {
		m.mu.Lock()
		texts := slices.Clone(m.records[:min(len(m.records), recordsPerPage)])
		m.mu.Unlock()
		if len(texts) == 0 {
			return nil
		}
		if _, err := s.storeRecords(ctx, s.parseRecords(texts), true); err != nil {
			return fmt.Errorf("the charges of %d degraded answers are not stored: %w", m.count(), err)
		}
		m.mu.Lock()
		m.records = slices.Delete(m.records, 0, len(texts))
		for _, text := range texts {
			m.bytes -= len(text)
		}
		m.mu.Unlock()
	}
}
