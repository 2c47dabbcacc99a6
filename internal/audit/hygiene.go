package audit

import (
	"context"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
	"github.com/freqcap/freqcap/wire"
)

const (
	hygieneSpan = 7 * store.Day
	// endingSoon is how far ahead the ends of overrides are looked for.
	endingSoon = 3 * store.Day
)

func (p *pass) hygiene(ctx context.Context) error {
	span := widen(policy.Span{From: p.now() - hygieneSpan, Until: p.now() + 1}, store.Hour)
	for _, check := range []func(context.Context, policy.Span) error{p.idlePolicies, p.bareActions, p.endingOverrides} {
		if err := check(ctx, span); err != nil {
			return err
		}
	}
	p.summary = "Looked at every policy and a week of traffic."
	return nil
}

func (p *pass) idlePolicies(ctx context.Context, span policy.Span) error {
	totals, err := p.store.Totals(ctx, store.TotalsQuery{Span: span, Policies: true})
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for _, t := range totals {
		used[t.Name] = true
	}
	versions, err := p.store.View().Policies(ctx)
	saved := map[string]int64{}
	for _, v := range versions {
		saved[v.Spec.Name] = v.At
	}
	for _, x := range p.set.All() {
		f := Finding{Kind: "idle_policy", Severity: Warning, Lead: Lead{Policy: x.Name}}
		if saved[x.Name] > p.now()-store.Day { // its traffic may be yet to come
			f.Kind, f.Severity = "unused_policy", Notice
		}
		if !used[x.Name] && x.Mode != policy.Off {
			p.find(f, "The policy %s has matched no request in the last week; check its action and its condition.", x.Name)
		}
	}
	return err
}

func (p *pass) bareActions(ctx context.Context, span policy.Span) error {
	totals, err := p.busiest(ctx, store.TotalsQuery{Span: span})
	for _, t := range totals {
		f := Finding{Kind: "no_policy", Severity: Warning, Action: t.Name}
		switch {
		case t.NoPolicy == 0:
		case t.Name == store.OtherActions:
			p.find(f, "%s in the last week had further actions that no policy names; an action should not hold an id.", words.Count(t.NoPolicy, "request"))
		case len(p.set.ForAction(t.Name)) == 0:
			p.find(f, "No policy names the action %s, so it is always allowed. Requests in the last week: %d.", t.Name, t.NoPolicy)
		}
	}
	return err
}

func (p *pass) endingOverrides(ctx context.Context, _ policy.Span) error {
	now := p.now()
	return p.eachException(ctx, store.ExceptionFilter{EndsAfter: now}, func(x *store.Exception) {
		if x.Until > now+endingSoon || p.set.Named(x.Policy) == nil {
			return
		}
		f := Finding{Kind: "override_ending", Severity: Warning, Lead: p.lead(x.Policy, x.Key), At: wire.UnixMilli(x.Until)}
		if x.Until-x.From <= endingSoon { // it was meant to be brief
			f.Severity = Notice
		}
		p.find(f, "The override of %s under %s, with the limit %s, ends at %s.", words.Key(f.Key), x.Policy, x.Limit, words.Instant(x.Until))
	})
}

func (a *Auditor) eachException(ctx context.Context, f store.ExceptionFilter, visit func(*store.Exception)) error {
	for f.Limit = 5000; ; {
		rows, err := a.store.View().Exceptions(ctx, f)
		for i := range rows {
			visit(&rows[i])
		}
		if len(rows) < f.Limit {
			return err
		}
		f.After = &rows[len(rows)-1].ExceptionID
	}
}
