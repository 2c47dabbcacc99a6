package counter

import (
	"strconv"
	"strings"
)

// A key in Redis is PREFIX{TAG}REST, with every value escaped, so that no two counters share a key
// and no value can move the tag that picks the Cluster slot:
//
//	fc:{u42}lx3k9a2b             a counter: the policy's shape in base 36
//	fc:{u42}lx3k9a2b:eu          the same, with a second key part
//	fc:{u42}lx3k9a2b!            the marker that a reset leaves
//	fc:{u42}#rename:req-7f3a     a receipt
//
// The tag is the subject wherever there is one, so that its counters and receipts share a slot.

// markerSuffix turns a counter's key into that of its marker.
const markerSuffix = "!"

// ReceiptKey names the receipt of a request.
type ReceiptKey struct{ Action, Subject, ID string }

// Name returns the receipt's key, without a prefix.
func (k ReceiptKey) Name() string { return string(k.appendTo(nil)) }

func (k ReceiptKey) appendTo(b []byte) []byte {
	b = append(b, '{')
	if k.Subject == "" {
		b = appendEscaped(append(b, '#'), k.ID)
	} else {
		b = appendEscaped(b, k.Subject)
	}
	b = appendEscaped(append(b, '}', '#'), k.Action)
	return appendEscaped(append(b, ':'), k.ID)
}

// Name returns the key of the item's counter, without a prefix.
func (it *Item) Name() string { return string(it.appendKey(nil)) }

func (it *Item) appendKey(b []byte) []byte {
	p := it.Policy
	b = append(b, '{')
	if it.Key == "" {
		b = strconv.AppendInt(append(b, '*'), p.Shape, 36)
	}
	for i, rest := 0, string(it.Key); rest != ""; i++ {
		part, after, _ := strings.Cut(rest, "\x00")
		if rest = after; i == p.Lead {
			b = appendEscaped(b, part)
		}
	}
	if it.Shard > 0 {
		b = strconv.AppendInt(append(b, '#'), it.Shard, 10)
	}
	b = strconv.AppendInt(append(b, '}'), p.Shape, 36)
	for i, rest := 0, string(it.Key); rest != ""; i++ {
		part, after, _ := strings.Cut(rest, "\x00")
		if rest = after; i != p.Lead {
			b = appendEscaped(append(b, ':'), part)
		}
	}
	return b
}

// appendEscaped writes text with no character that has a meaning in a key, and never as nothing.
func appendEscaped(b []byte, text string) []byte {
	const hex = "0123456789ABCDEF"
	if text == "" {
		return append(b, '%')
	}
	for i := range len(text) {
		switch c := text[i]; c {
		case '%', '{', '}', ':', '#', '!', '*':
			b = append(b, '%', hex[c>>4], hex[c&15])
		default:
			b = append(b, c)
		}
	}
	return b
}
