// Package counter runs the counting algorithms. They are written once, in Lua, and run either by
// Redis or in process.
package counter

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"

	"github.com/freqcap/freqcap/internal/policy"
)

// Runner runs calls on a keyspace.
type Runner interface {
	// Run carries out the calls in order and fills in their results. It never sends a call
	// again that may have been applied, and it returns within the runner's timeout. Calls share their
	// round trips, so the end of ctx can keep them from being sent, but does not cut one short.
	Run(ctx context.Context, calls []*Call)
}

var (
	// ErrUnavailable wraps the error of a call that met an outage. The call may have been applied.
	ErrUnavailable = errors.New("the counters are out of reach")
	// ErrVoided is the error of a call on several slots that was declared void before it had reached them all.
	ErrVoided = errors.New("the call was declared void")
	// ErrOverloaded is the error of a call that was not run because too many were waiting.
	ErrOverloaded = errors.New("too many calls are waiting")
)

// Grace is how many milliseconds a key outlives its state, so that a call stamped just before a
// window's end still finds it. Window ends are stored relative to it: it is part of the format.
const Grace = 10_000

// MaxItems bounds the counters of one call.
const MaxItems = 1000

// Call is the work of one request: its items are decided together.
type Call struct {
	Now int64
	// MaxWait is how long the caller would wait for a bucket.
	MaxWait int64
	// Dry checks Take items without charging them, and writes no receipt.
	Dry   bool
	Items []Item
	// Guard, if set, makes the call depend on a receipt.
	Guard *Guard
	// Listing, if set, has the call's durable charges and its receipt listed as pending.
	Listing *Listing
	// step is set in a call that works on a pending list, and has no items.
	step *step

	// Err is why there is no result.
	Err error
	// Conflict is true if the guard stopped the call. Found is then the stored receipt, if any.
	Conflict bool
	Found    string
	// Owed is true if the call has a Listing, and the ledger may be owed a charge on one of its rows.
	Owed bool
}

// Guard compares and sets the receipt of a request that has an id.
type Guard struct {
	Key ReceiptKey
	// Expect is the receipt that must be stored, or one of the constants below.
	Expect string
	// Value, followed by the call's outcomes, is stored until Expires if the call is allowed.
	// With an Expires of 0, nothing is.
	Value   string
	Expires int64
	// seals is true for the last part of a call that was split, whose first part has listed the receipt.
	seals bool
}

// What a guard may expect, other than one receipt.
const (
	ExpectFree    = ""  // no receipt is binding
	ExpectAny     = "*" // always holds
	ExpectNothing = "?" // never holds, and so finds what is stored
)

// Verb is what an item does to its counter.
type Verb uint8

// The verbs. Take shares a call with no verb that writes.
const (
	Take   Verb = iota // charge Amount if it fits here and in every other enforced item
	Force              // charge Amount, even past the limit
	Look               // only report the counter
	Amend              // add Amount, which may be negative, to the charge that Stamp and Era name
	Clear              // empty the counter, and start the era Era
	Put                // overwrite the counter with Value, which ends at Stamp; no Value deletes it
	Replay             // add Amount as a charge that was made elsewhere at the time At, and stamped Stamp there
)

// Item is one counter's part in a call.
type Item struct {
	Policy *policy.Policy
	Key    policy.Key
	// Shard is from 1 for a policy that has shards, and otherwise 0.
	Shard int64
	Verb  Verb
	// Partial lets a Take settle for less than Amount.
	Partial bool
	// Tracked reads the era, which a later Amend needs to tell whether the counter was cleared.
	Tracked bool

	Limit policy.Amount
	// Burst is the size of a token bucket, and 0 for the limit.
	Burst int64
	// WindowEnd is the end of a window that opens now, and 0 if that is one period away.
	WindowEnd int64
	Amount    int64
	// Member is the MemberOf the value, for a distinct policy.
	Member int64

	Stamp int64
	Era   int64
	At    int64
	Value string

	Outcome Outcome
}

// Target names the charge that an Amend changes, as the ledger has it.
type Target struct{ At, ID, Shape int64 }

// Unknown is the Ends of an outcome that no store could give.
const Unknown = -1

// Never is the Retry of an item that no wait helps.
const Never = -1

// Outcome is what became of an item.
type Outcome struct {
	// Retry is 0 if the item agreed, and otherwise Never or the time until it would.
	Retry int64
	// Wait is how long the caller must wait before it acts.
	Wait int64
	// Used is the usage after the call, and Ends is when the counter is empty again.
	Used, Ends int64
	// Charged is the amount charged or, in a dry call, the amount that would be.
	Charged int64
	// Stamp and Era name the charge for an Amend. Stamp is also when it stops counting.
	Stamp, Era int64
}

// Shadow reports whether the item belongs to a policy that never refuses.
func (it *Item) Shadow() bool { return it.Policy.Mode == policy.Shadow }

// IsWindow reports whether the counter's charges all end together.
func (it *Item) IsWindow() bool {
	return it.Policy.Algorithm == policy.Fixed || it.Policy.Algorithm == policy.Calendar
}

// IsInteger reports whether the counter's state is just its usage in digits, and its end.
func (it *Item) IsInteger() bool { return it.IsWindow() && it.Policy.Spec.Distinct == "" }

// Writes reports whether the item changes its counter, if its call is allowed.
func (it *Item) Writes() bool { return it.Verb == Clear || it.Verb != Look && it.Amount != 0 }

// Capacity is the usage at which nothing remains, or policy.Unlimited.
func (it *Item) Capacity() int64 {
	switch p := it.Policy; {
	case it.Limit <= 0:
		return int64(it.Limit)
	case p.Warmup > 0:
		return 1
	case p.Algorithm == policy.LeakyBucket:
		return p.Spec.Queue + 1
	case it.Burst > 0:
		return it.Burst
	}
	return int64(it.Limit)
}

// Shards is how many shards the counter has: no more than can each hold one unit.
func (it *Item) Shards() int64 {
	if it.Limit < 0 {
		return it.Policy.Shards
	}
	return max(1, min(it.Policy.Shards, int64(it.Limit), it.Capacity()))
}

// share returns this shard's part of a total. The first shards take the remainder.
func (it *Item) share(total int64) int64 {
	if it.Shard == 0 || total <= 0 {
		return total
	}
	shards := it.Shards()
	return total/shards + flag(it.Shard <= total%shards)
}

// Remaining is what the outcome leaves of a limited counter. For one shard it is an estimate of the whole.
func (it *Item) Remaining() int64 {
	if it.Shard == 0 {
		return max(0, it.Capacity()-it.Outcome.Used)
	}
	return min(it.Capacity(), max(0, it.share(it.Capacity())-it.Outcome.Used)*it.Shards())
}

// Refund returns the item that takes amount of this item's charge back.
func (it *Item) Refund(amount int64) Item {
	refund := *it
	refund.Verb, refund.Partial, refund.Amount = Amend, false, -amount
	refund.Stamp, refund.Era, refund.Outcome = it.Outcome.Stamp, it.Outcome.Era, Outcome{}
	return refund
}

// reset clears the results, and reports whether the call has anything to do.
func (c *Call) reset() bool {
	c.Err, c.Conflict, c.Found, c.Owed = nil, false, "", false
	return len(c.Items) > 0 || c.Guard != nil || c.step != nil
}

// Allowed reports whether the call ran and every enforced item agreed.
func (c *Call) Allowed() bool {
	for i := range c.Items {
		if it := &c.Items[i]; it.Outcome.Retry != 0 && !it.Shadow() {
			return false
		}
	}
	return c.Err == nil && !c.Conflict
}

// Granted returns the least amount that an enforced partial item of an allowed call took, or most.
func (c *Call) Granted(most int64) int64 {
	for i := range c.Items {
		if it := &c.Items[i]; it.Partial && !it.Shadow() {
			most = min(most, it.Outcome.Charged)
		}
	}
	return most
}

// Agree makes outcomes that were reached in separate runs say what the whole call comes to: nothing
// is charged unless it is allowed, and no more than was granted. The caller undoes the difference.
func (c *Call) Agree() {
	allowed, granted := c.Allowed(), c.Granted(math.MaxInt64)
	for i := range c.Items {
		if it := &c.Items[i]; !allowed {
			it.Outcome.Charged = 0
		} else if it.Partial {
			it.Outcome.Charged = min(it.Outcome.Charged, granted)
		}
	}
}

// Part returns a call of the items that are wanted, asking for no more than the others granted.
// Merge brings its results back.
func (c *Call) Part(wanted func(*Item) bool) *Call {
	part := &Call{Now: c.Now, MaxWait: c.MaxWait, Dry: c.Dry}
	granted := int64(math.MaxInt64)
	for i := range c.Items {
		it := &c.Items[i]
		switch {
		case wanted(it):
			part.Items = append(part.Items, *it)
		case it.Shadow():
		case it.Outcome.Retry != 0:
			part.Dry = true
		case it.Partial && it.Outcome.Charged > 0:
			granted = min(granted, it.Outcome.Charged)
		}
	}
	for i := range part.Items {
		if it := &part.Items[i]; it.Partial {
			it.Amount = min(it.Amount, granted)
		}
	}
	return part
}

// Merge takes over the results of a Part that was made with the same choice.
func (c *Call) Merge(part *Call, wanted func(*Item) bool) {
	c.Err, c.Conflict, c.Found = part.Err, part.Conflict, part.Found
	rest := part.Items
	for i := range c.Items {
		if it := &c.Items[i]; wanted(it) {
			it.Outcome, rest = rest[0].Outcome, rest[1:]
		}
	}
}

// MemberOf returns the hash that stands for a distinct value. It is positive and fits a double.
func MemberOf(value string) int64 {
	sum := sha256.Sum256([]byte(value))
	return int64(binary.LittleEndian.Uint64(sum[:])>>12) + 1
}
