package policy

import (
	"strings"
	"sync"
)

// memoUnit is the length of key for which a value counts once more: a long expression compiles to a large program.
const memoUnit = 128

// memo remembers up to room values that can be worked out again, and starts over when it is full.
type memo[V any] struct {
	room   int
	mu     sync.RWMutex
	used   int
	values map[string]V
}

func (m *memo[V]) get(key string) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	value, ok := m.values[key]
	return value, ok
}

func (m *memo[V]) put(key string, value V) { m.putHeavy(key, value, 0) }

// putHeavy is put for a value that counts as if its key were longer by extra.
func (m *memo[V]) putHeavy(key string, value V, extra int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || m.used >= m.room {
		m.values, m.used = map[string]V{}, 0
	}
	m.used += 1 + (len(key)+extra)/memoUnit
	m.values[strings.Clone(key)] = value
}
