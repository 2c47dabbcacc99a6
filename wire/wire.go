// Package wire holds the requests and decisions of freqcap's API, as they travel in JSON. The service and
// its Go client share them, and the client offers each under its own name too. It depends on the standard library only.
package wire

import "time"

// Op names a decision call.
type Op string

// The decision calls.
const (
	OpConsume Op = "consume"
	OpPeek    Op = "peek"
	OpRecord  Op = "record"
	OpSettle  Op = "settle"
	OpRefund  Op = "refund"
	OpReset   Op = "reset"
)

// Request is the body of every decision call. Only Action is required.
type Request struct {
	// Op is the call to make within a batch. It defaults to consume.
	Op      Op     `json:"op,omitempty"`
	Action  string `json:"action"`
	Subject string `json:"subject,omitempty"`
	// Cost is the amount to charge. Nil means 1; in a settle it means the cost first sent.
	Cost  *int64         `json:"cost,omitempty"`
	Attrs map[string]any `json:"attrs,omitempty"`
	// ID makes a consume or record safe to repeat, and names it for settle and refund.
	ID string `json:"id,omitempty"`
	// MaxWaitMS is how long the caller is willing to wait for a bucket.
	MaxWaitMS int64 `json:"max_wait_ms,omitzero"`
	// Partial takes as much of Cost as fits, at least 1.
	Partial bool `json:"partial,omitzero"`
	// Policy names the policies whose counters a reset clears.
	Policy []string `json:"policy,omitempty"`
}

// Reason says why a request was allowed or refused.
type Reason string

// The first two reasons allow; the rest refuse.
const (
	ReasonOK          Reason = "ok"
	ReasonNoPolicy    Reason = "no_policy"
	ReasonLimit       Reason = "limit"
	ReasonBanned      Reason = "banned"
	ReasonUnavailable Reason = "unavailable"
	ReasonNever       Reason = "never"
)

// Decision is the answer to a decision call. A refusal is a Decision, not an error.
type Decision struct {
	Allowed bool   `json:"allowed"`
	Reason  Reason `json:"reason"`
	// Policy and Message come from the refusing policy with the longest wait.
	Policy  string `json:"policy,omitempty"`
	Message string `json:"message,omitempty"`
	// Remaining is the least over the enforced policies, or nil if none limits.
	Remaining *int64 `json:"remaining,omitempty"`
	// RetryAfterMS is when the same request would pass. It is 0 where no wait helps.
	RetryAfterMS int64 `json:"retry_after_ms,omitzero"`
	// WaitMS is how long an allowed caller must wait before it acts.
	WaitMS int64 `json:"wait_ms,omitzero"`
	// Granted is how much of its cost a partial request was given.
	Granted int64   `json:"granted,omitzero"`
	Limits  []Limit `json:"limits"`
	// Degraded is true when a store was out of reach and the answer is weaker for it.
	Degraded bool `json:"degraded,omitzero"`
}

// Limit is the standing of one matched policy. Where the policy charged several
// counters, it describes the tightest.
type Limit struct {
	Policy  string   `json:"policy"`
	Version int      `json:"version"`
	Key     []string `json:"key"`
	// Limit and Remaining are nil where the policy is unlimited.
	Limit     *int64 `json:"limit,omitempty"`
	Remaining *int64 `json:"remaining,omitempty"`
	Used      int64  `json:"used"`
	// PerMS is the length of the policy's period, or 0 for a cap that lasts forever.
	PerMS int64 `json:"per_ms,omitzero"`
	// ResetAt is when the counter is empty again. It is zero if that is never.
	ResetAt Time `json:"reset_at,omitzero"`
	Shadow  bool `json:"shadow,omitzero"`
	// WouldRefuse is set for a shadow policy only.
	WouldRefuse *bool `json:"would_refuse,omitempty"`
}

// Result is one answer of a batch: a decision, or the problem with that request.
type Result struct {
	*Decision
	Error *Problem `json:"error,omitempty"`
}

// Problem is an RFC 9457 problem document.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Errors lists each mistake in a policy document.
	Errors []Mistake `json:"errors,omitempty"`
}

func (p *Problem) Error() string { return p.Detail }

// Mistake is one thing that is wrong in a document.
type Mistake struct {
	Line    int    `json:"line,omitzero"`
	Policy  string `json:"policy,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// Time is an instant that JSON carries in UTC, to the millisecond.
type Time struct{ time.Time }

const timeLayout = "2006-01-02T15:04:05.000Z"

// UnixMilli returns the instant ms milliseconds after the Unix epoch.
func UnixMilli(ms int64) Time { return Time{time.UnixMilli(ms).UTC()} }

// MarshalJSON writes the instant as "2027-01-02T16:00:00.000Z".
func (t Time) MarshalJSON() ([]byte, error) {
	text := append(make([]byte, 0, len(timeLayout)+2), '"')
	return append(t.UTC().AppendFormat(text, timeLayout), '"'), nil
}
