package rls

import (
	descriptors "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// opEntry chooses the call. Envoy reports what a finished stream used with the same message as it
// asks with, and such usage must be recorded, since a consume that does not fit charges nothing.
const opEntry = "freqcap.op"

// readRequest makes one request of the entries of all descriptors. What it cannot honour is an
// Invalid fault, never passed over.
func readRequest(in *pb.RateLimitRequest) (r wire.Request, err error) {
	if len(in.Descriptors) == 0 {
		return r, fault.Invalid.Errorf("a request needs at least one descriptor")
	}
	hits, err := hitsOf(in)
	if err != nil {
		return r, err
	}
	r.Op, r.Action = wire.OpConsume, in.Domain
	seen := make(map[string]string, 8)
	for _, descriptor := range in.Descriptors {
		for _, entry := range descriptor.Entries {
			if earlier, ok := seen[entry.Key]; ok && earlier != entry.Value {
				return r, fault.Invalid.Errorf("the entry %.60q has two values; all descriptors form one request, so give each its own descriptor_key", entry.Key)
			}
			seen[entry.Key] = entry.Value
			addEntry(&r, entry)
		}
	}
	switch {
	case r.Op != wire.OpConsume && r.Op != wire.OpRecord && r.Op != wire.OpPeek:
		return r, fault.Invalid.Errorf("the entry %s must be consume, record or peek, not %.40q", opEntry, r.Op)
	case hits == 0:
		r.Op = wire.OpPeek
	case hits > 1:
		r.Cost = new(int64(hits))
	}
	return r, nil
}

func addEntry(r *wire.Request, entry *descriptors.RateLimitDescriptor_Entry) {
	switch entry.Key {
	case opEntry:
		r.Op = wire.Op(entry.Value)
	case "action":
		r.Action = entry.Value
	case "subject":
		r.Subject = entry.Value
	default:
		if r.Attrs == nil {
			r.Attrs = map[string]any{}
		}
		r.Attrs[entry.Key] = request.Typed(entry.Value)
	}
}

// hitsOf returns the cost on which the descriptors agree. The request's 0 means 1, as it cannot be
// told from none; a descriptor's 0 is meant.
func hitsOf(in *pb.RateLimitRequest) (agreed uint64, err error) {
	for i, descriptor := range in.Descriptors {
		hits := uint64(max(in.HitsAddend, 1))
		if descriptor.HitsAddend != nil {
			hits = descriptor.HitsAddend.Value
		}
		switch {
		case descriptor.Limit != nil:
			return 0, fault.Invalid.Errorf("a descriptor cannot override the limit; use a policy's tiers, or an override")
		case descriptor.IsNegativeHits:
			return 0, fault.Invalid.Errorf("is_negative_hits names no charge to give back; use POST /v1/refund with an id")
		case hits > uint64(policy.MaxAmount):
			return 0, fault.Invalid.Errorf("hits_addend must be at most 10^12, not %d", hits)
		case i > 0 && hits != agreed:
			return 0, fault.Invalid.Errorf("the descriptors have different hits_addend, %d and %d, but form one request; send amounts as entries, for a policy's cost to read", agreed, hits)
		}
		agreed = hits
	}
	return agreed, nil
}
