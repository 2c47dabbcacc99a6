package wire

import (
	"iter"
	"strconv"
	"time"
)

// The headers of the IETF's draft 10 on rate limits, and HTTP's own.
const (
	RateLimitHeader       = "RateLimit"
	RateLimitPolicyHeader = "RateLimit-Policy"
	RetryAfterHeader      = "Retry-After"
)

// TimeHeader, sent with any value on a decision call, comes back with the service's time after the
// decision, in Unix milliseconds. It lets a client read ResetAt without trusting its own clock.
const TimeHeader = "Freqcap-Time"

// Headers yields the HTTP headers that tell an end user how they stand at the service's time now.
// Shadow and unlimited policies are left out, and so are keys and messages. Times are rounded up.
func (d *Decision) Headers(now time.Time) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		quotas, standings := make([]byte, 0, 128), make([]byte, 0, 128)
		for i := range d.Limits {
			l := &d.Limits[i]
			if l.Shadow || l.Limit == nil {
				continue
			}
			if quotas = appendItem(quotas, l.Policy, ";q=", *l.Limit); l.PerMS > 0 {
				quotas = appendSeconds(append(quotas, ";w="...), l.PerMS)
			}
			if l.Remaining == nil {
				continue
			}
			standings = appendItem(standings, l.Policy, ";r=", *l.Remaining)
			if ms, ok := d.UntilReset(l, now); ok {
				standings = appendSeconds(append(standings, ";t="...), ms)
			}
		}
		if len(quotas) > 0 && !yield(RateLimitPolicyHeader, string(quotas)) {
			return
		}
		if len(standings) > 0 && !yield(RateLimitHeader, string(standings)) {
			return
		}
		if d.RetryAfterMS > 0 {
			yield(RetryAfterHeader, string(appendSeconds(nil, d.RetryAfterMS)))
		}
	}
}

// UntilReset returns the milliseconds from now until one of the decision's limits resets, and
// whether it ever does. For the refusing policy, that is when the request would pass.
func (d *Decision) UntilReset(l *Limit, now time.Time) (ms int64, ok bool) {
	if l.Policy == d.Policy {
		return d.RetryAfterMS, d.RetryAfterMS > 0
	}
	return max(l.ResetAt.UnixMilli()-now.UnixMilli(), 0), !l.ResetAt.IsZero()
}

// appendItem adds a member to a structured list. What its string cannot hold becomes an underscore.
func appendItem(list []byte, name, parameter string, value int64) []byte {
	if len(list) > 0 {
		list = append(list, ", "...)
	}
	list = append(list, '"')
	for _, b := range []byte(name) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			b = '_'
		}
		list = append(list, b)
	}
	return strconv.AppendInt(append(append(list, '"'), parameter...), value, 10)
}

func appendSeconds(b []byte, ms int64) []byte { return strconv.AppendInt(b, (ms+999)/1000, 10) }
