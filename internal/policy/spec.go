// Package policy says what a policy is: how it is written, checked and matched, and what it
// asks of a request. It does no I/O.
//
// Instants are Unix milliseconds and spans are milliseconds, unless they have a type of their own.
package policy

// Spec is a policy as it is written, in a file, the API or the database.
// A field at its zero value was left out.
type Spec struct {
	Name         string    `json:"name"`
	Description  string    `json:"description,omitempty"`
	Action       []string  `json:"action"`
	Limit        Amount    `json:"limit"`
	Per          string    `json:"per"`
	Algorithm    Algorithm `json:"algorithm"`
	By           []string  `json:"by,omitzero"` // nil is [subject]; empty is one counter for everybody
	When         string    `json:"when,omitempty"`
	Tiers        []Tier    `json:"tiers,omitempty"`
	Cost         string    `json:"cost,omitempty"`
	Distinct     string    `json:"distinct,omitempty"`
	Ban          *BanSpec  `json:"ban,omitempty"`
	Mode         Mode      `json:"mode,omitempty"`
	Timezone     string    `json:"timezone,omitempty"`
	TimezoneFrom string    `json:"timezone_from,omitempty"`
	Slices       int64     `json:"slices,omitzero"`
	Burst        int64     `json:"burst,omitzero"`
	Warmup       string    `json:"warmup,omitempty"`
	Queue        int64     `json:"queue,omitzero"`
	Shards       int64     `json:"shards,omitzero"`
	Durable      *bool     `json:"durable,omitempty"`
	OnError      OnError   `json:"on_error,omitempty"`
	Message      string    `json:"message,omitempty"`
}

// Tier replaces a policy's limit where its condition holds.
type Tier struct {
	When  string `json:"when"`
	Limit Amount `json:"limit"`
	Burst int64  `json:"burst,omitzero"`
}

// BanSpec is a ban ladder as it is written.
type BanSpec struct {
	After  int64    `json:"after"`
	Within string   `json:"within,omitempty"`
	For    []string `json:"for"`
}

// Amount is a limit: a whole number up to MaxAmount, or Unlimited.
type Amount int64

const (
	// Unlimited is written as the word "unlimited".
	Unlimited Amount = -1
	// MaxAmount bounds limits, bursts and costs.
	MaxAmount = 1_000_000_000_000
	// Forever is the instant that never comes, in the year 9000, and the span that reaches it.
	Forever int64 = 221_845_392_000_000
)

// Algorithm is how a policy counts.
type Algorithm string

// The algorithms.
const (
	Fixed       Algorithm = "fixed"
	Calendar    Algorithm = "calendar"
	Sliding     Algorithm = "sliding"
	TokenBucket Algorithm = "token_bucket"
	LeakyBucket Algorithm = "leaky_bucket"
	Concurrency Algorithm = "concurrency"
)

// Mode is whether a policy refuses, only reports, or is ignored.
type Mode string

// The modes.
const (
	Enforce Mode = "enforce"
	Shadow  Mode = "shadow"
	Off     Mode = "off"
)

// OnError is what a policy answers when no store can decide.
type OnError string

// The answers.
const (
	Deny  OnError = "deny"
	Allow OnError = "allow"
	Local OnError = "local"
)
