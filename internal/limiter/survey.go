package limiter

import (
	"context"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// Probe names a counter to survey.
type Probe struct {
	Policy *policy.Policy
	Key    policy.Key
	// Tier is the tier that the key is believed to be in, or nil. An override beats it.
	Tier *policy.Tier
}

// Survey answers, for each counter on its own, as a peek of one unit would. It charges and records nothing.
func (l *Limiter) Survey(ctx context.Context, now int64, probes []Probe) []Answer {
	e := &request.Event{At: now, Request: wire.Request{Op: wire.OpPeek}}
	answers, run := make([]Answer, len(probes)), make([]*attempt, len(probes))
	for i, probe := range probes {
		it := l.plainItem(probe.Policy, probe.Key, e.At)
		if probe.Tier != nil {
			it.Limit, it.Burst = probe.Tier.Limit, max(probe.Tier.Burst, it.Burst)
			l.override(&it, e.At)
		}
		if it.Verb, it.Amount = counter.Take, 1; it.Policy.Shards > 1 {
			it.Shard = 1
		}
		if it.Policy.Spec.Distinct != "" {
			it.Member = counter.MemberOf("\x00") // no request can have sent it
		}
		run[i] = &attempt{Plan: Plan{Event: e, Named: true}, answer: &answers[i]}
		run[i].Call = counter.Call{Now: e.At, Dry: true, Items: []counter.Item{it}}
		if until := l.config.Catalog.Exceptions(it.Policy.Name, it.Key).BannedUntil(it.Policy, e.At); until != 0 {
			run[i].ban(0, until)
		}
	}
	l.decide(ctx, run)
	return answers
}
