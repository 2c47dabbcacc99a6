package policy

import "strings"

// Key names one counter of a policy: the values of its `by`, each ended by a NUL, which no value holds.
type Key string

// MaxKeyBytes bounds the length of a key.
const MaxKeyBytes = 1024

// KeyOf returns the key with these parts.
func KeyOf(parts ...string) Key {
	if len(parts) == 0 {
		return ""
	}
	return Key(strings.Join(parts, "\x00") + "\x00")
}

// Parts returns the values that make the key. It is never nil.
func (k Key) Parts() []string {
	parts := strings.Split(string(k), "\x00")
	return parts[:len(parts)-1]
}
