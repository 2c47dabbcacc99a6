package counter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/policy"
)

// The script takes and returns its numbers as packed little-endian doubles, which Lua reads far
// faster than decimal text.
//
//	KEYS       the pending list, if any call needs it; then for each call its receipt, if guarded, and each
//	           item's counter and, if tracked, its marker
//	ARGV[1]    the grace, the number of rules, and the rules: all that items commonly share
//	ARGV[2]    for each call: now, its first key (negative if it is guarded), its number of items, and where
//	           the next call starts; for a guard, the place in ARGV of its strings, its expiry, and what it lists;
//	           for each item, its rule and amount; if the rule is detailed, member, stamp, era and time; and if
//	           it is listed, the place of its member. A step has -1 items, and then its rule and the places of
//	           its first and last strings
//	ARGV[3..]  the strings of guards, Put items, listed items and steps
//
// The reply is the packed outcomes of the calls that ran, and then notes of three values each: a call's
// number, the kind of note, and the receipt that stopped the call, an error message or a step's reply.
//
// The usual outcome is that 1 was charged at once, stamped with the counter's end. It is only Used and
// Ends. Any other is -1 - Used, Ends, Charged, Stamp, Era, Retry and Wait.

// The algorithms, in the order of the driver's list.
const (
	window = iota + 1
	sliding
	tokenBucket
	leakyBucket
	warmup
	uncounted
)

// The kinds of note in the reply.
const (
	conflictNote int64 = iota
	failureNote
	stepNote
	owedNote
)

// What a guard does with the pending list.
const (
	ignoreList = iota
	checkList
	listReceipt
	sealReceipt
)

const usualOutcomeBytes, outcomeBytes = 2 * 8, 7 * 8

// rule holds the fields that the driver's read_rules unpacks.
type rule struct {
	limit, per, size, maxWait, shadow                 int64
	algorithm                                         uint8
	verb                                              Verb
	distinct, dry, partial, tracked, detailed, listed bool
}

func ruleOf(c *Call, it *Item) rule {
	p := it.Policy
	r := rule{verb: it.Verb, limit: it.share(int64(it.Limit)), per: p.Per, distinct: p.Spec.Distinct != "",
		dry: c.Dry || it.Verb == Look, partial: it.Partial, tracked: it.Tracked || it.Verb == Clear}
	r.detailed = r.distinct || it.Verb > Look
	r.listed = c.Listing != nil && p.Durable
	if p.Mode == policy.Shadow {
		r.shadow = p.Shape
	}
	switch {
	case p.Algorithm == policy.Fixed || p.Algorithm == policy.Calendar:
		r.algorithm, r.size = window, it.WindowEnd
	case p.Algorithm == policy.Sliding || p.Algorithm == policy.Concurrency:
		if r.algorithm = sliding; p.Spec.Slices > 0 {
			r.size = p.Per / p.Spec.Slices
		}
	case it.Limit <= 0:
		r.algorithm = uncounted
	case p.Warmup > 0:
		r.algorithm, r.size, r.maxWait = warmup, p.Warmup, c.MaxWait
	case p.Algorithm == policy.LeakyBucket:
		r.algorithm, r.size, r.maxWait = leakyBucket, p.Spec.Queue, c.MaxWait
	default:
		r.algorithm, r.size, r.maxWait = tokenBucket, it.share(it.Capacity()), c.MaxWait
	}
	return r
}

// batch gathers calls into the arguments of one run of the script.
type batch struct {
	prefix string
	grace  int64
	// clustered is true if each slot has a pending list of its own. The calls must then share one slot.
	clustered bool

	calls   []*Call
	keys    []byte // all keys, end to end
	keyEnds []int
	rules   []byte
	numbers []byte
	strings []string

	ruleIndex map[rule]int64
	lastRule  rule
	lastIndex int64
}

// A batch takes no more calls once it has this many keys or strings, so that Redis is never
// busy with one script for much over a millisecond.
const batchKeys, batchStrings = 256, 512

func (b *batch) reset() {
	clear(b.calls)
	clear(b.strings)
	clear(b.ruleIndex)
	b.calls, b.keys, b.keyEnds, b.numbers, b.strings = b.calls[:0], b.keys[:0], b.keyEnds[:0], b.numbers[:0], b.strings[:0]
	b.rules, b.lastIndex = appendNumbers(b.rules[:0], b.grace, 0), 0
}

// fill starts the batch afresh with as many of the calls as it takes, and returns the rest.
func (b *batch) fill(calls []*Call) []*Call {
	b.reset()
	most := min(len(calls), batchKeys)
	if i := slices.IndexFunc(calls[:most], (*Call).needsList); i >= 0 {
		b.addList(calls[i])
	}
	taken := 0
	for taken < most && len(b.keyEnds) < batchKeys && len(b.strings) < batchStrings {
		b.add(calls[taken])
		taken++
	}
	return calls[taken:]
}

func (c *Call) needsList() bool { return c.Listing != nil || c.step != nil }

func (b *batch) addList(c *Call) {
	name := onlyList
	if b.clustered {
		name = listName(c.slot())
	}
	b.endKey(append(append(b.keys, b.prefix...), name...))
}

func (b *batch) add(c *Call) {
	if !c.reset() {
		return
	}
	b.calls = append(b.calls, c)
	start := len(b.numbers)
	firstKey := int64(len(b.keyEnds) + 1)
	switch {
	case c.step != nil:
		b.addStep(c, firstKey)
	case c.Guard != nil:
		b.numbers = appendNumbers(b.numbers, c.Now, -firstKey, int64(len(c.Items)), 0)
		b.addGuard(c)
	default:
		b.numbers = appendNumbers(b.numbers, c.Now, firstKey, int64(len(c.Items)), 0)
	}
	for i := range c.Items {
		b.addItem(c, &c.Items[i])
	}
	const placeOfNext = 3 * 8
	putNumber(b.numbers[start+placeOfNext:], int64(len(b.numbers)+1))
}

func (b *batch) addGuard(c *Call) {
	g := c.Guard
	b.endKey(g.Key.appendTo(append(b.keys, b.prefix...)))
	place := b.addStrings(g.Expect, g.Value)
	listing := int64(ignoreList)
	if c.Listing != nil {
		b.addStrings(string(c.Listing.appendReceipt(nil)))
		switch {
		case c.Dry:
			listing = checkList
		case g.seals:
			listing = sealReceipt
		default:
			listing = listReceipt
		}
	}
	b.numbers = appendNumbers(b.numbers, place, g.Expires*flag(!c.Dry), listing)
}

func (b *batch) addItem(c *Call, it *Item) {
	r := ruleOf(c, it)
	start := len(b.keys)
	b.endKey(it.appendKey(append(b.keys, b.prefix...)))
	if r.tracked {
		b.endKey(append(append(b.keys, b.keys[start:]...), markerSuffix...))
	}
	b.numbers = appendNumbers(b.numbers, b.indexOf(r), it.Amount)
	switch {
	case it.Verb == Put:
		b.numbers = appendNumbers(b.numbers, b.addStrings(it.Value), it.Stamp, 0, 0)
	case r.detailed:
		b.numbers = appendNumbers(b.numbers, it.Member, it.Stamp, it.Era, it.At)
	}
	if r.listed {
		var buffer [128]byte
		b.numbers = appendNumbers(b.numbers, b.addStrings(string(c.Listing.appendItem(buffer[:0], it))))
	}
}

func (b *batch) addStep(c *Call, firstKey int64) {
	s := c.step
	var key, ruleIndex int64
	switch {
	case s.item != nil:
		key, ruleIndex = firstKey, b.indexOf(ruleOf(c, s.item))
		b.endKey(s.item.appendKey(append(b.keys, b.prefix...)))
	case s.receipt != nil:
		key = firstKey
		b.endKey(s.receipt.appendTo(append(b.keys, b.prefix...)))
	}
	first := b.addStrings(s.module, s.name)
	b.addStrings(s.args...)
	b.numbers = appendNumbers(b.numbers, c.Now, key, -1, 0, ruleIndex, first, first+1+int64(len(s.args)))
}

func (b *batch) endKey(keys []byte) {
	b.keys, b.keyEnds = keys, append(b.keyEnds, len(keys))
}

// eachKey yields the keys in order. They are valid until the batch is reset.
func (b *batch) eachKey(yield func([]byte) bool) {
	start := 0
	for _, end := range b.keyEnds {
		if !yield(b.keys[start:end]) {
			return
		}
		start = end
	}
}

// addStrings returns the place in ARGV of the first one.
func (b *batch) addStrings(texts ...string) int64 {
	b.strings = append(b.strings, texts...)
	return int64(len(b.strings) - len(texts) + 3)
}

func (b *batch) indexOf(r rule) int64 {
	if b.lastIndex > 0 && r == b.lastRule {
		return b.lastIndex
	}
	index, known := b.ruleIndex[r]
	if !known {
		if b.ruleIndex == nil {
			b.ruleIndex = map[rule]int64{}
		}
		index = int64(len(b.ruleIndex) + 1)
		b.ruleIndex[r] = index
		putNumber(b.rules[8:], index)
		limit := r.limit
		if limit == int64(policy.Unlimited) {
			limit = 1 << 62
		}
		b.rules = appendNumbers(b.rules, int64(r.algorithm), int64(r.verb), limit, r.per, r.size, r.maxWait, r.shadow,
			flag(r.distinct), flag(r.dry), flag(r.partial), flag(r.tracked), flag(r.detailed), flag(r.listed))
	}
	b.lastRule, b.lastIndex = r, index
	return index
}

// settle hands the script's reply to the calls.
func (b *batch) settle(reply []any) {
	for rest := reply[1:]; len(rest) >= 3; rest = rest[3:] {
		number, _ := rest[0].(int64)
		c := b.calls[number-1]
		text, _ := rest[2].(string)
		switch rest[1] {
		case conflictNote:
			c.Conflict, c.Found = true, text
		case failureNote:
			c.Err = scriptError(text)
		case stepNote:
			c.step.setReply(rest[2])
		case owedNote:
			c.Owed = true
		}
	}
	outcomes, _ := reply[0].(string)
	for _, c := range b.calls {
		if c.Err == nil && !c.Conflict {
			for i := range c.Items {
				c.Items[i].Outcome, outcomes, _ = cutOutcome(outcomes)
			}
		}
	}
}

func fail(calls []*Call, err error) {
	for _, c := range calls {
		c.Err = err
	}
}

var errReadOnly = fmt.Errorf("%w: Redis is a read-only replica", ErrUnavailable)

// scriptError tells a Redis that cannot take writes from a defect, which must not pass for an outage.
// A key turns "non local" if the script deletes it while its slot is migrating.
func scriptError(text string) error {
	switch {
	case text == "VOIDED":
		return ErrVoided
	case strings.Contains(text, "READONLY "):
		return errReadOnly
	}
	codes := [...]string{"OOM ", "MISCONF ", "NOREPLICAS ", "MASTERDOWN ", "CLUSTERDOWN ", "non local key"}
	for _, code := range codes {
		if strings.Contains(text, code) {
			return fmt.Errorf("%w: %s", ErrUnavailable, text)
		}
	}
	return errors.New("the counting script failed: " + text)
}
