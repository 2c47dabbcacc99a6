package counter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/freqcap/freqcap/internal/policy"
)

// The script takes and returns its numbers as packed little-endian doubles, which Lua reads far
// faster than decimal text.
//
//	KEYS       for each call: its receipt, if guarded, then each item's counter and, if tracked, its marker
//	ARGV[1]    the grace, the number of rules, and the rules: all that items commonly share
//	ARGV[2]    for each call: now, its first key (negative if it is guarded), its number of items, and where
//	           the next call starts; for a guard, the place in ARGV of its two strings and its expiry;
//	           for each item, its rule and amount and, if the rule is detailed, member, stamp and era
//	ARGV[3..]  the strings of guards and of Put items
//
// The reply is the packed outcomes of the calls that ran, and then three values for each call that
// did not: its number, and either 0 and the receipt that stopped it, or 1 and an error message.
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

const usualOutcomeBytes, outcomeBytes = 2 * 8, 7 * 8

// rule holds the fields that the driver's read_rules unpacks.
type rule struct {
	limit, per, size, maxWait, shadow         int64
	algorithm                                 uint8
	verb                                      Verb
	distinct, dry, partial, tracked, detailed bool
}

func ruleOf(c *Call, it *Item) rule {
	p := it.Policy
	r := rule{verb: it.Verb, limit: it.share(int64(it.Limit)), per: p.Per, distinct: p.Spec.Distinct != "",
		dry: c.Dry || it.Verb == Look, partial: it.Partial, tracked: it.Tracked || it.Verb == Clear}
	r.detailed = r.distinct || it.Verb > Look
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

// batchKeys is the number of keys after which a batch takes no more calls, so that Redis is never
// busy with one script for much over a millisecond.
const batchKeys = 256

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
	for len(calls) > 0 && len(b.keyEnds) < batchKeys {
		b.add(calls[0])
		calls = calls[1:]
	}
	return calls
}

func (b *batch) add(c *Call) {
	c.Err, c.Conflict, c.Found = nil, false, ""
	if len(c.Items) == 0 && c.Guard == nil {
		return
	}
	b.calls = append(b.calls, c)
	first := int64(len(b.keyEnds) + 1)
	if c.Guard != nil {
		first = -first
	}
	b.numbers = appendNumbers(b.numbers, c.Now, first, int64(len(c.Items)), 0)
	next := len(b.numbers) - 8
	if g := c.Guard; g != nil {
		b.endKey(g.Key.appendTo(append(b.keys, b.prefix...)))
		b.numbers = appendNumbers(b.numbers, b.addStrings(g.Expect, g.Value), g.Expires*flag(!c.Dry))
	}
	for i := range c.Items {
		b.addItem(c, &c.Items[i])
	}
	putNumber(b.numbers[next:], int64(len(b.numbers)+1))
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
		b.numbers = appendNumbers(b.numbers, b.addStrings(it.Value), it.Stamp, 0)
	case r.detailed:
		b.numbers = appendNumbers(b.numbers, it.Member, it.Stamp, it.Era)
	}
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
			flag(r.distinct), flag(r.dry), flag(r.partial), flag(r.tracked), flag(r.detailed))
	}
	b.lastRule, b.lastIndex = r, index
	return index
}

// settle hands the script's reply to the calls.
func (b *batch) settle(reply []any) {
	for rest := reply[1:]; len(rest) >= 3; rest = rest[3:] {
		number, _ := rest[0].(int64)
		text, _ := rest[2].(string)
		if c := b.calls[number-1]; rest[1] == int64(0) {
			c.Conflict, c.Found = true, text
		} else {
			c.Err = scriptError(text)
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

// scriptError tells a Redis that cannot take writes from a defect, which must not pass for an outage.
// A key turns "non local" if the script deletes it while its slot is migrating.
func scriptError(text string) error {
	for _, code := range [...]string{"OOM ", "READONLY ", "MISCONF ", "NOREPLICAS ", "MASTERDOWN ", "CLUSTERDOWN ", "non local key"} {
		if strings.Contains(text, code) {
			return fmt.Errorf("%w: %s", ErrUnavailable, text)
		}
	}
	return errors.New("the counting script failed: " + text)
}

// cutOutcome reads the outcome that a text starts with, if it holds a whole one.
func cutOutcome(text string) (o Outcome, rest string, found bool) {
	if len(text) < usualOutcomeBytes {
		return o, text, false
	}
	used, ends := number(text, 0), number(text, 1)
	switch {
	case used >= 0:
		return usualOutcome(used, ends), text[usualOutcomeBytes:], true
	case len(text) < outcomeBytes:
		return o, text, false
	}
	return Outcome{Used: -1 - used, Ends: ends, Charged: number(text, 2), Stamp: number(text, 3), Era: number(text, 4),
		Retry: number(text, 5), Wait: number(text, 6)}, text[outcomeBytes:], true
}

func usualOutcome(used, ends int64) Outcome {
	return Outcome{Used: used, Ends: ends, Charged: 1, Stamp: ends}
}

func appendOutcome(b []byte, o Outcome) []byte {
	if o == usualOutcome(o.Used, o.Ends) {
		return appendNumbers(b, o.Used, o.Ends)
	}
	return appendNumbers(b, -1-o.Used, o.Ends, o.Charged, o.Stamp, o.Era, o.Retry, o.Wait)
}

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = appendDouble(b, float64(n))
	}
	return b
}

func appendDouble(b []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(f))
}

func putNumber(b []byte, n int64) { binary.LittleEndian.PutUint64(b, math.Float64bits(float64(n))) }

func double(text string) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64([]byte(text[:8])))
}

// number returns the packed number at an index.
func number(text string, index int) int64 { return int64(double(text[index*8:])) }

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
