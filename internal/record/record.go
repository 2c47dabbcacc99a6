package record

import (
	"slices"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// Record is one request with its answer. Nothing changes it once New has returned it, so it may be kept,
// and read by many goroutines.
type Record struct {
	// at is the time of the request, in Unix milliseconds.
	at                  int64
	op                  wire.Op
	action, subject, id string
	// cost is meaningful only if hasCost is true.
	cost             int64
	hasCost, partial bool
	maxWaitMS        int64
	attrs            map[string]any
	// resets names the policies whose counters a reset cleared.
	resets []string

	// failed is true if the request got an error. The fields below it are then empty.
	failed            bool
	allowed, degraded bool
	reason            wire.Reason
	retryAfterMS      int64
	marks             shortList[mark]
	// keyParts holds the parts of every mark's key, one key after the other.
	keyParts shortList[string]
}

// mark is one policy's part in a decision.
type mark struct {
	policy  string
	version int
	// The key is the record's keyParts from keyStart up to keyEnd.
	keyStart, keyEnd int32
	// limit is meaningful only if hasLimit is true.
	limit, used int64
	hasLimit    bool
	// full is true if the counter has nothing remaining.
	full bool
	// refuses is true if the policy refused or, in shadow, would have.
	refuses        bool
	banned, shadow bool
}

// Answer is what a request came to, as the limiter reports it.
type Answer struct {
	// Decision is nil if the request failed.
	Decision *wire.Decision
	// Refusing holds the index in Decision.Limits of each policy that refused or, in shadow, would have.
	Refusing []int
	// Banned holds the index of each of those whose refusal is a ban.
	Banned []int
}

// New returns the record of a request and its answer. The caller may then reuse both, and all that they point
// to but the map of attributes. The record shares that map, which nobody may change once a request has been read.
//
// New is small enough to be inlined, so a record that the caller does not keep lies on its stack. It then allocates
// only for a reset, or for more than shortLength policies or parts of keys.
func New(e *request.Event, a Answer) *Record {
	r := new(Record)
	r.copyFrom(e, a)
	return r
}

// copyFrom fills in a record that is being made.
func (r *Record) copyFrom(e *request.Event, a Answer) {
	r.at = e.At
	r.op = e.Op
	if r.op == "" {
		r.op = wire.OpConsume
	}
	r.action = e.Action
	r.subject = e.Subject
	r.id = e.ID
	r.partial = e.Partial
	r.maxWaitMS = e.MaxWaitMS
	r.attrs = e.Attrs
	r.resets = slices.Clone(e.Policy)
	if e.Cost != nil {
		r.cost, r.hasCost = *e.Cost, true
	}

	d := a.Decision
	if d == nil {
		r.failed = true
		return
	}
	r.allowed = d.Allowed
	r.degraded = d.Degraded
	r.reason = d.Reason
	r.retryAfterMS = d.RetryAfterMS
	r.copyLimits(a)
}

// copyLimits gives a record that is being made a mark for each limit of the decision.
func (r *Record) copyLimits(a Answer) {
	d := a.Decision
	partCount := 0
	for i := range d.Limits {
		partCount += len(d.Limits[i].Key)
	}
	marks := r.marks.make(len(d.Limits))
	parts := r.keyParts.make(partCount)

	next := 0
	for i := range d.Limits {
		limit, m := &d.Limits[i], &marks[i]
		m.policy = limit.Policy
		m.version = limit.Version
		m.used = limit.Used
		m.shadow = limit.Shadow
		m.full = limit.Remaining != nil && *limit.Remaining == 0
		m.banned = slices.Contains(a.Banned, i)
		// A refusal by on_error names its policy in the decision only.
		m.refuses = slices.Contains(a.Refusing, i) || (!d.Allowed && d.Policy == limit.Policy)
		if limit.Limit != nil {
			m.limit, m.hasLimit = *limit.Limit, true
		}
		m.keyStart = int32(next)
		for _, part := range limit.Key {
			parts[next] = part
			next++
		}
		m.keyEnd = int32(next)
	}
}

// key returns the parts of a mark's key, which the caller must not change.
func (r *Record) key(m *mark) []string { return r.keyParts.all()[m.keyStart:m.keyEnd] }

// adjusts reports whether the request was a settle, a refund or a reset.
func (r *Record) adjusts() bool { return request.Adjusts(r.op) }

// costOrNil returns a copy of the request's cost, or nil if it gave none.
func (r *Record) costOrNil() *int64 {
	if !r.hasCost {
		return nil
	}
	return new(r.cost)
}
