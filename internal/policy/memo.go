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
	steps  int
	values map[string]V
}

func (m *memo[V]) get(key string) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	value, ok := m.values[key]
	return value, ok
}

func (m *memo[V]) put(key string, value V) { m.putHeavy(key, value, 0) }

// putHeavy is put for a value that holds so many steps of compiled patterns. A memo keeps about one document's worth.
func (m *memo[V]) putHeavy(key string, value V, steps int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || m.used >= m.room || m.steps > maxPatternSteps {
		m.values, m.used, m.steps = map[string]V{}, 0, 0
	}
	m.used, m.steps = m.used+1+len(key)/memoUnit, m.steps+steps
	m.values[strings.Clone(key)] = value
}
