package counter

import "sync"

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
func (m *Memory) Run(calls []*Call) {
	for len(calls) > 0 {
		m.mu.Lock()
		m.in.sweep(calls[0].Now)
		calls = m.in.runBatch(calls)
		m.mu.Unlock()
	}
}
