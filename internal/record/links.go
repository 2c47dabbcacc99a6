package record

import (
	"hash/maphash"
	"math/bits"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	// A name or value of more than maxLinkBytes, or a number below minLinkNumber, is taken to identify nobody.
	maxLinkBytes  = 128
	minLinkNumber = 1_000_000
	// maxLinks bounds the links that wait for the database.
	maxLinks = 50_000
	// A value or subject is wide once its partners have set wideBits bits of its sketch.
	wideBits = 8
)

// links notes which subjects send which attribute values, each about once a day.
type links struct {
	seed    maphash.Seed
	pending []store.Link
	// seen remembers the links that were noted, until another takes the slot.
	seen *[1 << 20]uint32
	// Past the ordinary allowance, only the links of wide values and subjects are noted. Attributes
	// are spread over several allowances, as one that everybody shares uses up its own.
	ordinary allowance
	wide     [16]allowance
	sketches *[1 << 17]sketch
}

// sketch has a bit set for each partner of the value or subject that owns it.
type sketch struct{ owner, partners uint32 }

// add notes a request's links, and reports whether it had room for all.
func (l *links) add(e *request.Event) (whole bool) {
	if len(e.Attrs) == 0 || e.Subject == "" {
		return true
	}
	if l.seen == nil {
		l.seen, l.sketches = new([1 << 20]uint32), new([1 << 17]sketch)
	}
	day, subject := store.Floor(e.At, store.Day), maphash.String(l.seed, e.Subject)
	occasion := mix(mix(subject, uint64(day)), maphash.String(l.seed, e.Action))
	whole = true
	for name, value := range e.Attrs {
		attribute := maphash.String(l.seed, name)
		valueHash, identifies := l.hash(value)
		hash := mix(mix(occasion, attribute), valueHash)
		slot := &l.seen[hash%uint64(len(l.seen))]
		if !identifies || len(name) > maxLinkBytes || *slot == uint32(hash>>32) {
			continue
		}
		if len(l.pending) >= maxLinks || !l.ordinary.take(e.At, linkPace) && !l.takeWide(e.At, attribute, valueHash, subject) {
			whole = false
			continue
		}
		*slot = uint32(hash >> 32)
		text, _ := value.(string)
		if number, ok := value.(int64); ok {
			text = strconv.FormatInt(number, 10)
		}
		l.pending = append(l.pending, store.Link{Value: strings.Clone(text), Attribute: strings.Clone(name),
			Subject: strings.Clone(e.Subject), Action: strings.Clone(e.Action), At: day})
	}
	return whole
}

func (l *links) hash(value any) (hash uint64, identifies bool) {
	switch value := value.(type) {
	case string:
		return maphash.String(l.seed, value), value != "" && len(value) <= maxLinkBytes
	case int64:
		return mix(uint64(value), 1), value >= minLinkNumber
	}
	return 0, false
}

func (l *links) takeWide(at int64, attribute, value, subject uint64) bool {
	manySubjects, manyValues := l.widen(mix(attribute, value), subject), l.widen(mix(subject, attribute), value)
	const n = uint64(len(l.wide))
	return manySubjects && l.wide[attribute%n].take(at, widePace) || manyValues && l.wide[attribute/n%n].take(at, widePace)
}

// widen gives an owner a partner, and reports whether it is wide. Rivals wear a sketch down before they take it over.
func (l *links) widen(owner, partner uint64) bool {
	s := &l.sketches[owner%uint64(len(l.sketches))]
	if tag := uint32(owner >> 32); s.owner != tag {
		if rest := s.partners & (s.partners - 1); rest != 0 {
			if partner>>8%16 == 0 {
				s.partners = rest
			}
			return false
		}
		*s = sketch{owner: tag}
	}
	s.partners |= 1 << (partner % 32)
	return bits.OnesCount32(s.partners) >= wideBits
}
