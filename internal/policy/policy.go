package policy

// Policy is a compiled Spec with its defaults filled in. It is valid and never changes.
type Policy struct {
	Spec Spec
	Stamp

	Name      string
	Algorithm Algorithm
	Mode      Mode
	OnError   OnError
	Durable   bool
	// Per is the period: Forever for a lifetime cap, and 31 or 366 days for a month or a year.
	Per    int64
	Warmup int64
	// Shards is at least 1.
	Shards int64
	// Ladder is nil if the policy bans nobody.
	Ladder *Ladder
	// Lead is the index of the key part that is the bare subject, or 0 if there is none.
	Lead int
	// PerSubject is true if there is one, so that no two subjects share a counter.
	PerSubject bool
	// CostUse is how the amount charged depends on a request's cost.
	CostUse CostUse

	// An expression that was left out is nil.
	when, cost, distinct, zoneFrom *expression

	by       []*expression
	tiers    []*expression // the conditions of Spec.Tiers
	calendar *calendar     // nil unless the algorithm is Calendar
}

// Bucket reports whether the policy is a token bucket or a leaky bucket.
func (p *Policy) Bucket() bool { return p.Algorithm == TokenBucket || p.Algorithm == LeakyBucket }

// Strikes returns the policy that counts the strikes of a policy that has a ladder: a sliding window with no limit,
// whose keys in Redis are named after the negative of the series.
func (p *Policy) Strikes() *Policy {
	return &Policy{
		Spec: Spec{Limit: Unlimited}, Stamp: Stamp{Shape: -p.Series},
		Algorithm: Sliding, Mode: Enforce, OnError: Local, Per: p.Ladder.Within, Shards: 1, Lead: p.Lead,
	}
}

// ByParts returns the expressions that make the key, with the default filled in. It is never nil.
func (p *Policy) ByParts() []string {
	if p.Spec.By == nil {
		return []string{"subject"}
	}
	return append([]string{}, p.Spec.By...)
}

// Stamp places one version of a policy in its history.
type Stamp struct {
	Version int `json:"version"`
	// Series identifies what is counted. It changes when usage starts afresh.
	// No two policies ever share one.
	Series int64 `json:"series"`
	// Shape identifies how it is counted, and names the policy's keys in Redis. It changes with
	// Series and when usage is recounted, and only grows. No two policies ever share one.
	Shape int64 `json:"shape"`
}

// CostUse is how the amount that a policy charges depends on a request's cost.
type CostUse int

// The ways.
const (
	CostAsSent  CostUse = iota // no cost expression, or just "cost"
	CostIgnored                // an expression that does not read cost, or a distinct policy
	CostDerived                // any other expression
)

// Ladder is a compiled BanSpec.
type Ladder struct {
	After  int64
	Within int64
	For    []int64
}

// Input is a request as expressions see it.
type Input struct {
	Action  string
	Subject string
	Cost    int64
	Now     int64
	// Attrs holds string, bool, int64, float64, []any and map[string]any.
	Attrs map[string]any
}

// Terms is what a policy asks of one request.
type Terms struct {
	// Keys names the counters to charge: one, unless `by` yields a list.
	Keys  []Key
	Limit Amount
	// Burst is the burst written on the matching tier or else the policy, and 0 if there is none.
	Burst  int64
	Amount int64
	// Distinct is the value to count, for a distinct policy.
	Distinct string
	// WindowEnd is the end of the calendar window that holds Input.Now, for a calendar policy.
	WindowEnd int64
}
