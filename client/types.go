package client

import "github.com/freqcap/freqcap/wire"

// The types of the decision API. Package wire describes their fields.
type (
	// Op names a decision call.
	Op = wire.Op
	// Request is the body of every decision call. Only Action is required.
	Request = wire.Request
	// Reason says why a request was allowed or refused.
	Reason = wire.Reason
	// Decision is the answer to a decision call. A refusal is a Decision, not an error.
	Decision = wire.Decision
	// Limit is the standing of one matched policy.
	Limit = wire.Limit
	// Result is one answer of a batch: a decision, or the problem with that request.
	Result = wire.Result
	// Problem is an RFC 9457 problem document.
	Problem = wire.Problem
	// Mistake is one thing that is wrong in a document.
	Mistake = wire.Mistake
	// Time is an instant that JSON carries in UTC, to the millisecond.
	Time = wire.Time
)

// The decision calls.
const (
	OpConsume = wire.OpConsume
	OpPeek    = wire.OpPeek
	OpRecord  = wire.OpRecord
	OpSettle  = wire.OpSettle
	OpRefund  = wire.OpRefund
	OpReset   = wire.OpReset
)

// The first two reasons allow; the rest refuse.
const (
	ReasonOK          = wire.ReasonOK
	ReasonNoPolicy    = wire.ReasonNoPolicy
	ReasonLimit       = wire.ReasonLimit
	ReasonBanned      = wire.ReasonBanned
	ReasonUnavailable = wire.ReasonUnavailable
	ReasonNever       = wire.ReasonNever
)

// The headers of the IETF's draft 10 on rate limits, and HTTP's own.
const (
	RateLimitHeader       = wire.RateLimitHeader
	RateLimitPolicyHeader = wire.RateLimitPolicyHeader
	RetryAfterHeader      = wire.RetryAfterHeader
)

// TimeHeader, sent with any value on a decision call, comes back with the service's time after the
// decision, in Unix milliseconds. It lets a client read ResetAt without trusting its own clock.
const TimeHeader = wire.TimeHeader

// UnixMilli returns the instant ms milliseconds after the Unix epoch.
func UnixMilli(ms int64) Time { return wire.UnixMilli(ms) }
