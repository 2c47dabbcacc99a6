package counter

import (
	"encoding/gob"
	"errors"
	"io"
)

// savedKey is one key of a snapshot: a value with its expiry, or the members of a pending list.
type savedKey struct {
	Name    string
	Value   []byte
	Expires int64
	Members []string
}

// Save writes a snapshot of the keys that have not expired by now.
func (m *Memory) Save(w io.Writer, now int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	encoder := gob.NewEncoder(w)
	for name, e := range m.in.entries {
		if e.expires <= now {
			continue
		}
		if err := encoder.Encode(savedKey{Name: name, Value: e.value, Expires: e.expires}); err != nil {
			return err
		}
	}
	for name, members := range m.in.lists {
		if err := encoder.Encode(savedKey{Name: name, Members: members}); err != nil {
			return err
		}
	}
	return nil
}

// Load replaces every key with those of a snapshot. After an error, it holds the keys that could be read.
func (m *Memory) Load(r io.Reader) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.in.entries)
	clear(m.in.lists)
	decoder := gob.NewDecoder(r)
	for {
		var key savedKey
		err := decoder.Decode(&key)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case key.Value == nil:
			m.in.lists[key.Name] = key.Members
		default:
			m.in.entries[key.Name] = newEntry(string(key.Value), key.Expires)
		}
	}
}
