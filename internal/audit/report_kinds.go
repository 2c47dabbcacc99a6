package audit

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
)

const (
	topRefused = "top-refused"
	atCap      = "at-cap"
	fanOut     = "fan-out"
	refunders  = "refunders"
)

func reportKinds() []reportKind {
	return []reportKind{
		{ReportKind{topRefused, "Most refused", "The keys that were refused most often."},
			store.Hour, "policy key refused# hours# last@", tallied(store.Refusals)},
		{ReportKind{atCap, "At the cap", "The keys that use their whole cap day after day."},
			store.Day, "policy key times# days# last@", tallied(store.FullCaps)},
		{ReportKind{fanOut, "Fan-out", "One attribute value behind many subjects, and one subject behind many values."},
			store.Day, "pattern attribute who count# typical#", (*drawing).fanOut},
		{ReportKind{refunders, "Refunders", "The keys that give back most of what they take, most often."},
			store.Hour, "policy key refunds# consumes# percent# last@", (*drawing).refunders},
		{ReportKind{"shadow", "Shadow refusals", "What the policies in shadow would have refused, had they been enforced."},
			store.Hour, "policy key would_refuse# hours# last@", (*drawing).shadow},
		{ReportKind{"traffic", "Traffic", "The exact counts of each policy, and of each action that has none."},
			store.Minute, "policy action decisions# allowed# refused# would_refuse# degraded#", (*drawing).traffic},
	}
}

func tallied(kind store.TallyKind) func(*drawing, context.Context) error {
	return func(d *drawing, ctx context.Context) error {
		leaders, err := d.store.Leaders(ctx, kind, d.span, d.names, d.query.Limit+1)
		for _, l := range leaders {
			d.add(d.lead(l.Policy, l.Key), l.Policy, words.Key(l.Key.Parts()), l.Count, l.Periods, words.Instant(l.Last))
		}
		return err
	}
}

func (d *drawing) shadow(ctx context.Context) error {
	for _, t := range d.totals {
		if t.Shadow > 0 {
			d.note("%s would have refused %s of %s (%.1f%%).",
				t.Name, words.Number(t.Shadow), words.Count(t.Decisions, "request"), 100*float64(t.Shadow)/float64(t.Decisions))
		}
	}
	return tallied(store.ShadowRefusals)(d, ctx)
}

// refunders ranks by refunds times the share refunded, so that a busy key with a few failures does not lead.
func (d *drawing) refunders(ctx context.Context) error {
	const spare = 100 // the order by refunds alone is only near the final one
	leaders, err := d.store.Leaders(ctx, store.Refunds, d.span, d.names, d.query.Limit+spare)
	if err != nil {
		return err
	}
	type refunder struct {
		store.Leader
		consumes int64
		share    float64
	}
	all := make([]refunder, len(leaders))
	for i, l := range leaders {
		var consumes int64
		if p := d.set.Named(l.Policy); p != nil {
			if consumes, err = d.store.Consumes(ctx, p, l.Key, d.span); err != nil {
				return err
			}
		}
		consumes = max(consumes, l.Count)
		all[i] = refunder{l, consumes, float64(l.Count) / float64(consumes)}
	}
	slices.SortStableFunc(all, func(a, b refunder) int { return cmp.Compare(float64(b.Count)*b.share, float64(a.Count)*a.share) })
	for _, r := range all {
		d.add(d.lead(r.Policy, r.Key), r.Policy, words.Key(r.Key.Parts()), r.Count, r.consumes, int64(math.Round(100*r.share)), words.Instant(r.Last))
	}
	return nil
}

// The two patterns of fan-out.
const (
	manySubjects = "subjects per value"
	manyValues   = "values per subject"
)

func (d *drawing) fanOut(ctx context.Context) error {
	actions, err := d.actionsOf(ctx, d.scope, d.span, d.query.Policy)
	if err != nil {
		return err
	}
	spreads, err := d.store.Spreads(ctx, store.LinkFilter{Span: d.span, Actions: actions, Attribute: d.query.Attribute}, d.query.Limit+1)
	for _, s := range spreads {
		pattern := manySubjects
		if s.Reverse {
			pattern = manyValues
		}
		d.add(Lead{Subject: s.One}, pattern, s.Attribute, s.One, s.Count, math.Round(10*s.Typical)/10)
	}
	return err
}

func (d *drawing) traffic(ctx context.Context) error {
	for _, t := range d.totals {
		d.add(Lead{Policy: t.Name}, t.Name, "", t.Decisions, t.Allowed, t.Refused, t.Shadow, t.Degraded)
	}
	if d.query.Policy != "" {
		return nil
	}
	actions, err := d.busiest(ctx, store.TotalsQuery{Span: d.span})
	var all Counts
	for _, t := range actions {
		if !d.May(t.Name) {
			continue
		}
		if all.Add(t.Counts); t.NoPolicy > 0 {
			d.add(Lead{}, "(no policy)", cmp.Or(t.Name, "(other actions)"), t.NoPolicy, t.NoPolicy, int64(0), int64(0), int64(0))
		}
	}
	d.note("In all: %s, %s allowed and %s refused; %s failed.",
		words.Count(all.Decisions, "decision"), words.Number(all.Allowed), words.Number(all.Refused), words.Count(all.Failed, "call"))
	return err
}
