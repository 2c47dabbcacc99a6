package counter

import (
	"context"
	"sync"
)

// MaxMemoryKeys bounds the keys of a Memory. Past it, a call that needs a new key is ErrUnavailable.
const MaxMemoryKeys = 20_000_000

// Memory is a Runner that keeps its counters in this process.
type Memory struct {
	mu sync.Mutex
	in *interpreter
}

// NewMemory returns an empty Memory.
func NewMemory() *Memory { return NewBoundedMemory(MaxMemoryKeys) }

// NewBoundedMemory returns an empty Memory that holds at most this many keys.
func NewBoundedMemory(keys int) *Memory { return &Memory{in: newInterpreter(keys, Grace)} }

// Run implements Runner.
func (m *Memory) Run(_ context.Context, calls []*Call) {
	for len(calls) > 0 {
		m.mu.Lock()
		m.in.sweep(calls[0].Now)
		calls = m.in.runBatch(calls)
		m.mu.Unlock()
	}
}

// Clustered reports false: one pending list serves every slot.
func (m *Memory) Clustered() bool { return false }

// Lists returns the slot under which the one pending list is read.
func (m *Memory) Lists(context.Context) ([]uint16, error) { return []uint16{0}, nil }

// Epoch never changes, as a Memory loses nothing without losing everything.
func (m *Memory) Epoch(context.Context) (string, error) { return "", nil }
