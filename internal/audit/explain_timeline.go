package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// Moment is one line of a timeline: one policy's part in a call, or something that a person did to a counter.
type Moment struct {
	At wire.Time `json:"at"`
	// Kind is charged, refused, would_refuse, recorded, imported, settled, refunded, reset, or
	// allowed where no policy applied. From the history it is override, ban or counter, with a Verb.
	Kind string `json:"kind"`
	Verb string `json:"verb,omitempty"`
	// Version is the policy's, as it was then in force.
	Policy  string   `json:"policy,omitempty"`
	Version int      `json:"version,omitzero"`
	Key     []string `json:"key,omitzero"`
	// Used is the usage that the call found or left, and Limit is nil where there was none.
	Used  int64  `json:"used"`
	Limit *int64 `json:"limit,omitzero"`
	// Amount is what a durable counter was charged, or else the request's cost.
	Amount int64 `json:"amount,omitzero"`
	// Reason is that of a refusal, or the one that a person gave.
	Reason       string `json:"reason,omitempty"`
	RetryAfterMS int64  `json:"retry_after_ms,omitzero"`
	Degraded     bool   `json:"degraded,omitzero"`
	Author       string `json:"author,omitempty"`

	Action  string         `json:"action,omitempty"`
	Subject string         `json:"subject,omitempty"`
	ID      string         `json:"id,omitempty"`
	Attrs   map[string]any `json:"attrs,omitempty"`
}

var kindOfOp = map[string]string{"consume": "charged", "record": "recorded", "settle": "settled", "refund": "refunded",
	"reset": "reset", store.OpImport: "imported"}

func (in *inquiry) readDecisions(ctx context.Context) error {
	return in.readDecisionsOf(ctx, in.query.Subject)
}

// readDecisionsOf adds the kept decisions that have a value as their subject or in a key.
func (in *inquiry) readDecisionsOf(ctx context.Context, value string) error {
	depth := in.query.Limit + 1
	if in.query.Policy != "" || !in.Covers(nil) {
		depth += MaxMoments // many may not be wanted
	}
	decisions, err := in.store.DecisionsOf(ctx, value, in.before, depth)
	if len(decisions) == depth {
		in.reaches(decisions[depth-1].At)
	}
	for i := range decisions {
		// A decision of the subject itself has been read already.
		if d := &decisions[i]; in.May(d.Action) && (value == in.query.Subject || d.Subject != in.query.Subject) {
			in.addDecision(d, value)
		}
	}
	return err
}

func (in *inquiry) addDecision(d *store.Decision, value string) {
	call := Moment{At: wire.UnixMilli(d.At), Kind: "allowed", Action: d.Action, Subject: d.Subject, ID: d.ID, Degraded: d.Degraded}
	call.Attrs, _ = request.ParseAttrs([]byte(d.RawAttrs)) // freqcap wrote them
	if !request.Adjusts(d.Op) {
		call.Amount = request.CostOf(&d.Request)
	}
	if len(d.Marks) == 0 && in.query.Policy == "" {
		call.Reason = string(d.Reason)
		in.story.Timeline = append(in.story.Timeline, call)
	}
	for _, mark := range d.Marks {
		if !in.wants(mark.Policy) || d.Subject != value && !slices.Contains(mark.Key, value) {
			continue
		}
		key := policy.KeyOf(mark.Key...)
		in.consider(mark.Policy, key, true)
		id := counterID{in.set.Named(mark.Policy), key}
		if _, later := in.limits[id]; !later {
			in.limits[id] = policy.Amount(*cmp.Or(mark.Limit, new(int64(policy.Unlimited))))
		}
		m := call
		m.Kind, m.Policy, m.Version, m.Key, m.Used, m.Limit = kindOfOp[string(d.Op)], mark.Policy, mark.Version, mark.Key, mark.Used, mark.Limit
		switch {
		case mark.Refuses && mark.Shadow:
			m.Kind = "would_refuse"
		case mark.Refuses:
			m.Kind, m.RetryAfterMS = "refused", d.Retry
			if m.Reason = string(d.Reason); !mark.Banned && d.Reason == wire.ReasonBanned {
				m.Reason = string(wire.ReasonLimit)
			}
		case !d.Allowed || d.Op == wire.OpReset && !slices.Contains(d.Resets, mark.Policy):
			continue // it left this counter alone
		}
		if mark.Banned {
			m.Reason = string(wire.ReasonBanned)
		}
		in.story.Timeline = append(in.story.Timeline, m)
	}
}

// readLedger adds the charges and the history of the counters that are shown. A charge is the last
// word on a call that was also kept as a decision.
func (in *inquiry) readLedger(ctx context.Context) error {
	type call struct {
		at                    int64
		kind, policy, subject string
		key                   policy.Key
	}
	kept := map[call][]int{}
	for i, m := range in.story.Timeline {
		c := call{m.At.UnixMilli(), m.Kind, m.Policy, m.Subject, policy.KeyOf(m.Key...)}
		kept[c] = append(kept[c], i)
	}
	for _, s := range in.story.Counters {
		p, key := in.set.Named(s.Policy), policy.KeyOf(s.Key...)
		if err := in.readHistory(ctx, p, key); err != nil {
			return err
		}
		if !p.Durable || len(s.Key) == 0 {
			continue
		}
		charges, err := in.store.ChargesOf(ctx, store.CounterID{Series: p.Series, Key: key}, in.before, in.query.Limit+1)
		if err != nil {
			return err
		}
		for i := range charges {
			m := momentOf(&charges[i])
			if c := (call{charges[i].At, m.Kind, m.Policy, m.Subject, key}); len(kept[c]) > 0 {
				in.story.Timeline[kept[c][0]], kept[c] = m, kept[c][1:]
			} else if m.Action != "" { // a counter that support cleared is in the history
				in.story.Timeline = append(in.story.Timeline, m)
			}
		}
	}
	return nil
}

func momentOf(c *store.Charge) Moment {
	m := Moment{At: wire.UnixMilli(c.At), Kind: kindOfOp[c.Op], Policy: c.Policy, Version: int(c.Version), Key: c.Key.Parts(),
		Used: c.Used, Amount: c.Amount, Degraded: c.Degraded, Action: c.Action, Subject: c.Subject, ID: c.RequestID}
	m.Attrs, _ = request.ParseAttrs([]byte(c.Attrs)) // freqcap wrote them
	if c.Cap != policy.Unlimited {
		m.Limit = new(int64(c.Cap))
	}
	return m
}

func (in *inquiry) readHistory(ctx context.Context, p *policy.Policy, key policy.Key) error {
	if in.config.Catalog.Exceptions(p.Name, key).LadderBan != nil {
		if err := in.store.PublishBans(ctx); err != nil {
			return err
		}
	}
	entries, err := in.store.View().History(ctx, store.HistoryFilter{Name: p.Name, Key: &key, Until: in.before, Limit: in.query.Limit + 1})
	for _, e := range entries {
		m := Moment{At: wire.UnixMilli(e.At), Kind: e.Kind, Verb: e.Verb, Policy: p.Name, Version: e.Version, Key: key.Parts(), Reason: e.Reason, Author: e.Author}
		if e.Limit != nil && *e.Limit != policy.Unlimited {
			m.Limit = new(int64(*e.Limit))
		}
		in.story.Timeline = append(in.story.Timeline, m)
	}
	return err
}

// reaches notes that what happened at this instant and before may not all have been read.
func (in *inquiry) reaches(at int64) {
	if in.story.Older.IsZero() || at >= in.story.Older.UnixMilli() {
		in.story.Older = wire.UnixMilli(at + 1)
	}
}

// cutTimeline keeps the newest moments, and ends the page between two milliseconds where it can.
func (in *inquiry) cutTimeline() {
	s := &in.story
	slices.SortStableFunc(s.Timeline, func(a, b Moment) int { return b.At.Compare(a.At.Time) })
	if len(s.Timeline) > in.query.Limit {
		in.reaches(s.Timeline[in.query.Limit].At.UnixMilli())
	}
	switch end := slices.IndexFunc(s.Timeline, func(m Moment) bool { return m.At.Before(s.Older.Time) }); {
	case end > 0:
		s.Timeline = s.Timeline[:end]
	case end == 0: // one millisecond holds more than a page
		s.Timeline = s.Timeline[:min(len(s.Timeline), in.query.Limit)]
		s.Older = s.Timeline[len(s.Timeline)-1].At
	}
}
