package policy

import (
	"strings"
	"sync"
)

// memo remembers up to room values that can be worked out again, and starts over when it is full.
type memo[V any] struct {
	room   int
	mu     sync.RWMutex
	values map[string]V
}

func (m *memo[V]) get(key string) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	value, ok := m.values[key]
	return value, ok
}

func (m *memo[V]) put(key string, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || len(m.values) >= m.room {
		m.values = map[string]V{}
	}
	m.values[strings.Clone(key)] = value
}
