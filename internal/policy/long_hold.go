package policy

// IsLongHold reports whether a canonical spec is that of a concurrency policy whose holds last an hour or more.
// Such a policy is durable by default, but was not in freqcap 0.1.0.
func (s *Spec) IsLongHold() bool {
	if s.Algorithm != Concurrency {
		return false
	}
	per, err := ParseDuration(s.Per)
	return err == nil && per >= hour
}

// HasAmbiguousDefault reports whether a canonical spec is durable for this freqcap, and not for freqcap 0.1.0.
func (s *Spec) HasAmbiguousDefault() bool { return s.Durable == nil && s.IsLongHold() }
