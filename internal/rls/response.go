package rls

import (
	"math"
	"slices"
	"time"

	core "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/freqcap/freqcap/wire"
)

const day = 24 * 60 * 60 * 1000

// units holds the periods that the protocol can name, by Limit.PerMS. Any other is UNKNOWN.
var units = map[int64]pb.RateLimitResponse_RateLimit_Unit{
	1000:           pb.RateLimitResponse_RateLimit_SECOND,
	60 * 1000:      pb.RateLimitResponse_RateLimit_MINUTE,
	60 * 60 * 1000: pb.RateLimitResponse_RateLimit_HOUR,
	day:            pb.RateLimitResponse_RateLimit_DAY,
	7 * day:        pb.RateLimitResponse_RateLimit_WEEK,
	31 * day:       pb.RateLimitResponse_RateLimit_MONTH,
	366 * day:      pb.RateLimitResponse_RateLimit_YEAR,
}

// respond gives every descriptor the same status, since they were decided as one.
func respond(d *wire.Decision, descriptors int, now time.Time) *pb.RateLimitResponse {
	status := &pb.RateLimitResponse_DescriptorStatus{Code: pb.RateLimitResponse_OK}
	out := &pb.RateLimitResponse{Statuses: slices.Repeat([]*pb.RateLimitResponse_DescriptorStatus{status}, descriptors),
		ResponseHeadersToAdd: make([]*core.HeaderValue, 0, 3)}
	if !d.Allowed {
		status.Code, out.RawBody = pb.RateLimitResponse_OVER_LIMIT, []byte(d.Message)
	}
	out.OverallCode = status.Code
	if l := tightest(d); l != nil {
		status.CurrentLimit = &pb.RateLimitResponse_RateLimit{Name: l.Policy, RequestsPerUnit: clamp(*l.Limit), Unit: units[l.PerMS]}
		status.LimitRemaining = clamp(*l.Remaining)
		if ms, ok := d.UntilReset(l, now); ok {
			// Envoy drops a fraction from X-RateLimit-Reset, which would call its clients back too soon.
			status.DurationUntilReset = &durationpb.Duration{Seconds: (ms + 999) / 1000}
		}
	}
	for name, value := range d.Headers(now) {
		out.ResponseHeadersToAdd = append(out.ResponseHeadersToAdd, &core.HeaderValue{Key: name, Value: value})
	}
	return out
}

// tightest returns the enforced limit that refused, or else the one with the least remaining.
func tightest(d *wire.Decision) (found *wire.Limit) {
	for i := range d.Limits {
		switch l := &d.Limits[i]; {
		case l.Shadow || l.Limit == nil || l.Remaining == nil:
		case l.Policy == d.Policy:
			return l
		case found == nil || *l.Remaining < *found.Remaining:
			found = l
		}
	}
	return found
}

func clamp(n int64) uint32 { return uint32(min(n, math.MaxUint32)) }
