package record

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/freqcap/freqcap/internal/store"
)

const (
	// A name or value of more than maxLinkBytes, or a number below minLinkNumber, is taken to identify nobody.
	maxLinkBytes  = 128
	minLinkNumber = 1_000_000
	// maxLinks bounds the links that wait in the buffers. Each buffer may pass it by one.
	maxLinks = 50_000
	// wideAllowances is the number of allowances over which attributes are spread, as one that everybody
	// shares uses up its own.
	wideAllowances = 16
)

// links notes which subjects send which attribute values, each about once a day. It is safe for concurrent use.
type links struct {
	// tables makes its five megabytes on first use, so a service whose requests have no attributes is spared them.
	tables func() *linkTables
	// waiting is the number of links in all buffers.
	waiting atomic.Int64
	// Past the ordinary allowance, only the links of wide values and subjects are noted.
	ordinary allowance
	wide     [wideAllowances]allowance
}

type linkTables struct {
	// noted remembers the upper half of a link's hash, until another link takes the slot. Two requests that
	// race may both note a link, which the store then writes once.
	noted    [1 << 20]atomic.Uint32
	sketches sketches
}

func newLinks() *links {
	return &links{tables: sync.OnceValue(func() *linkTables { return new(linkTables) })}
}

// add notes a request's links, and reports whether it had room for all.
func (l *links) add(r *Record, into *detail) (whole bool) {
	if len(r.attrs) == 0 || r.subject == "" {
		return true
	}
	tables := l.tables()
	day := store.Floor(r.at, store.Day)
	subjectHash := hashText(r.subject)
	occasion := mix(mix(subjectHash, uint64(day)), hashText(r.action))
	whole = true
	for name, value := range r.attrs {
		valueHash, identifies := hashValue(value)
		if !identifies || len(name) > maxLinkBytes {
			continue
		}
		nameHash := hashText(name)
		hash := mix(mix(occasion, nameHash), valueHash)
		slot := &tables.noted[hash%uint64(len(tables.noted))]
		tag := uint32(hash >> 32)
		if slot.Load() == tag {
			continue
		}
		if !l.admit(r.at, nameHash, valueHash, subjectHash) {
			whole = false
			continue
		}
		slot.Store(tag)
		l.waiting.Add(1)
		into.links = append(into.links, linkRow(r, name, value))
	}
	return whole
}

// admit reports whether a new link may be written. Its arguments after the time are hashes.
func (l *links) admit(at int64, name, value, subject uint64) bool {
	if l.waiting.Load() >= maxLinks {
		return false
	}
	if l.ordinary.take(at, linkPace) {
		return true
	}
	sketches := &l.tables().sketches
	manySubjects := sketches.widen(mix(name, value), subject)
	manyValues := sketches.widen(mix(subject, name), value)
	if manySubjects && l.wide[name%wideAllowances].take(at, widePace) {
		return true
	}
	return manyValues && l.wide[name/wideAllowances%wideAllowances].take(at, widePace)
}

// hashValue returns the hash of an attribute's value, and whether such a value may identify somebody.
func hashValue(value any) (hash uint64, identifies bool) {
	switch value := value.(type) {
	case string:
		return hashText(value), value != "" && len(value) <= maxLinkBytes
	case int64:
		return mix(uint64(value), 1), value >= minLinkNumber
	}
	return 0, false
}

// linkRow returns a link as it is stored. The value must be a string or an int64.
func linkRow(r *Record, name string, value any) store.Link {
	text, _ := value.(string)
	number, isNumber := value.(int64)
	if isNumber {
		text = strconv.FormatInt(number, 10)
	}
	return store.Link{
		Value:     strings.Clone(text),
		Attribute: strings.Clone(name),
		Subject:   strings.Clone(r.subject),
		Action:    strings.Clone(r.action),
		At:        store.Floor(r.at, store.Day),
	}
}
