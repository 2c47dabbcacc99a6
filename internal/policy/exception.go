package policy

// Exceptions is everything that sets one key of one policy apart. Any field may be nil,
// and any may lie outside its span.
type Exceptions struct {
	Override *Override
	// ManualBan was set by a person, and LadderBan by the policy's ladder.
	ManualBan *Ban
	LadderBan *Ban
}

// Span is the half-open stretch of time from From to Until, which may be Forever.
type Span struct{ From, Until int64 }

// Holds reports whether now lies in the span.
func (s Span) Holds(now int64) bool { return s.From <= now && now < s.Until }

// Override replaces the limit of one key, whatever its tier.
type Override struct {
	Span
	Limit Amount
	// Burst is 0 if the override leaves it to the policy.
	Burst int64
}

// Ban refuses one key a policy's actions.
type Ban struct {
	Span
	// Step is the rung of the ladder, from 0.
	Step int
	// Shadow marks a ban that a shadow policy started. It lapses when the policy is enforced.
	Shadow bool
}

// LadderMemory is how long after a ban's end the next one still climbs the ladder.
const LadderMemory int64 = 7 * 24 * 60 * 60 * 1000

// Next returns the ban that starts at now, given the key's last one, which may be nil.
func (l *Ladder) Next(last *Ban, now int64) Ban {
	step := 0
	if last != nil && now < last.Until+LadderMemory {
		step = min(last.Step+1, len(l.For)-1)
	}
	return Ban{Span: Span{From: now, Until: min(now+l.For[step], Forever)}, Step: step}
}

// BannedUntil returns the end of the ban that holds the key at now under p, or 0 if there is none.
func (e Exceptions) BannedUntil(p *Policy, now int64) int64 {
	until := now
	// Twice, because either ban may begin inside the other and outlast it.
	for range 2 {
		for _, ban := range [...]*Ban{e.ManualBan, e.LadderBan} {
			if ban != nil && ban.Holds(until) && (!ban.Shadow || p.Mode == Shadow) {
				until = ban.Until
			}
		}
	}
	if until == now {
		return 0
	}
	return until
}
