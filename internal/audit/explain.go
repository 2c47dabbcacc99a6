package audit

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

const (
	// DefaultMoments and MaxMoments are the lengths of a timeline.
	DefaultMoments = 100
	MaxMoments     = 1000
	// maxCounters bounds the counters that are shown, and maxRelated the values.
	maxCounters = 100
	maxRelated  = 50
)

// ExplainQuery asks about a subject, or any other value of a key, such as an address or a phone number.
type ExplainQuery struct {
	Subject string
	// Policy leaves the other policies out.
	Policy string
	// Before is the Older of the page before, or zero for the latest moments.
	Before wire.Time
	Limit  int
}

// Story is how a subject stands, and how it came to.
type Story struct {
	Subject string    `json:"subject"`
	At      wire.Time `json:"at"`
	// Counters are those that it has used or that have an exception, refusing ones first.
	Counters []Standing `json:"counters"`
	// Timeline is newest first. Older is set if there is more.
	Timeline []Moment   `json:"timeline"`
	Older    wire.Time  `json:"older,omitzero"`
	Related  []Relation `json:"related"`
	Notes    []string   `json:"notes,omitempty"`
	// Exceptions are the overrides and bans of its counters that hold now or will.
	Exceptions []store.Exception `json:"-"`
}

// Standing is a live counter.
type Standing struct {
	wire.Limit
	// Sentence is the policy in plain words.
	Sentence string `json:"sentence"`
	// Reason is why one more unit would be refused now, and empty if it would pass.
	Reason wire.Reason `json:"reason,omitempty"`
	// FreesAt is when it would pass again. It is zero if it does now, or if no wait helps.
	FreesAt wire.Time `json:"frees_at,omitzero"`
}

// Relation is an attribute value that the subject sent, or a subject that sent the value explained.
type Relation struct {
	Attribute string `json:"attribute"`
	Value     string `json:"value"`
	Subject   string `json:"subject"`
	// Day is the last on which it was seen.
	Day wire.Time `json:"day"`
}

type counterID struct {
	policy *policy.Policy
	key    policy.Key
}

// inquiry is an explanation under way.
type inquiry struct {
	*Auditor
	scope
	query  ExplainQuery
	before int64
	// counters holds the candidates: true for those that are known to concern the subject.
	counters map[counterID]bool
	// limits holds the limit under which each counter was last decided.
	limits map[counterID]policy.Amount
	story  Story
}

// CheckSubject returns an Invalid fault for a value that no request can have sent.
func CheckSubject(value string) error {
	if value == "" || len(value) >= policy.MaxKeyBytes || strings.ContainsRune(value, 0) || strings.ToValidUTF8(value, "") != value {
		return fault.Invalid.Errorf("subject must be 1 to %d bytes of valid UTF-8 with no NUL character", policy.MaxKeyBytes-1)
	}
	return nil
}

// Explain tells a subject's story, as far as the caller sees it. It charges nothing.
func (a *Auditor) Explain(ctx context.Context, caller *catalog.Caller, q ExplainQuery) (story Story, err error) {
	if q.Limit < 0 || q.Limit > MaxMoments {
		return story, fault.Invalid.Errorf("limit must be from 1 to %d, not %d", MaxMoments, q.Limit)
	}
	q.Limit = cmp.Or(q.Limit, DefaultMoments)
	in := &inquiry{Auditor: a, query: q, before: policy.Forever, counters: map[counterID]bool{}, limits: map[counterID]policy.Amount{},
		story: Story{Subject: q.Subject, At: wire.UnixMilli(a.now())}}
	if !q.Before.IsZero() {
		in.before = q.Before.UnixMilli()
	}
	if err := CheckSubject(q.Subject); err != nil {
		return story, err
	}
	if in.scope, err = a.scopeOf(ctx, caller); err != nil {
		return story, err
	}
	if _, err := in.policies(q.Policy); err != nil {
		return story, err
	}
	for _, step := range []func(context.Context) error{in.readDecisions, in.guessKeys, in.readExceptions, in.survey, in.readLedger, in.readLinks} {
		if err := step(ctx); err != nil {
			return story, err
		}
	}
	in.cutTimeline()
	in.noteBuckets()
	return in.story, nil
}

// noteBuckets says how to read the usage of the buckets shown, which refuse above or below their limit.
func (in *inquiry) noteBuckets() {
	var names []string
	for _, s := range in.story.Counters {
		if p := in.set.Named(s.Policy); p.Spec.Algorithm == policy.TokenBucket || p.Spec.Algorithm == policy.LeakyBucket {
			names = append(names, p.Name)
		}
	}
	if len(names) > 0 {
		in.story.Notes = append(in.story.Notes, "Under "+strings.Join(distinct(names), ", ")+
			" the limit is a rate. What is used counts against the burst or queue, so refusals may start above or below the limit.")
	}
}

func (in *inquiry) wants(policyName string) bool {
	return in.sees(policyName) && (in.query.Policy == "" || in.query.Policy == policyName)
}

// consider makes a counter a candidate, if its policy is in force and makes keys of that form.
func (in *inquiry) consider(policyName string, key policy.Key, known bool) {
	if p := in.set.Named(policyName); p != nil && in.wants(p.Name) && len(p.ByParts()) == len(key.Parts()) {
		in.counters[counterID{p, key}] = known || in.counters[counterID{p, key}]
	}
}

var attributeUse = regexp.MustCompile(`attrs(?:\.(\w+)|\[["'](.+?)["']\])`)

// keysFor returns the keys that a policy would make if the subject and every attribute were this
// value. That turns an address into its network.
func keysFor(p *policy.Policy, value string, now int64) []policy.Key {
	for _, typed := range []any{value, request.Typed(value)} {
		in := policy.Input{Action: p.Spec.Action[0], Subject: value, Cost: 1, Now: now, Attrs: map[string]any{}}
		for _, use := range attributeUse.FindAllStringSubmatch(strings.Join(p.Spec.By, " "), -1) {
			in.Attrs[use[1]+use[2]] = typed
		}
		if keys, err := p.EvaluateKeys(&in); err == nil {
			return keys
		}
	}
	return nil
}

// guessKeys finds the counters that the timeline may not show: those used long ago, or under a flood.
func (in *inquiry) guessKeys(ctx context.Context) error {
	value, compound := in.query.Subject, map[int64]string{}
	for _, p := range in.set.All() {
		switch by := p.ByParts(); {
		case !in.wants(p.Name):
		case len(by) == 1 && by[0] == "subject":
			in.consider(p.Name, policy.KeyOf(value), false)
		case len(by) == 1 && (strings.Contains(by[0], "subject") || strings.Contains(by[0], "attrs")):
			for _, key := range append(keysFor(p, value, in.now()), policy.KeyOf(value)) {
				in.consider(p.Name, key, false)
			}
		case len(by) > 1 && p.Durable:
			compound[p.Series] = p.Name
		}
	}
	stored, err := in.store.KeysFrom(ctx, slices.Collect(maps.Keys(compound)), value, maxCounters)
	if err != nil {
		return err
	}
	for _, id := range stored {
		in.consider(compound[id.Series], id.Key, false)
	}
	// The refusals of an address are filed under its network.
	derived := map[string]bool{}
	for id, known := range in.counters {
		if parts := id.key.Parts(); !known && len(parts) == 1 && parts[0] != value && len(derived) < 5 {
			derived[parts[0]] = true
		}
	}
	for _, part := range slices.Sorted(maps.Keys(derived)) {
		if err := in.readDecisionsOf(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

func (in *inquiry) readExceptions(ctx context.Context) error {
	rows, err := in.store.ExceptionsWith(ctx, in.query.Subject, MaxMoments)
	if err != nil {
		return err
	}
	for _, row := range rows {
		in.consider(row.Policy, row.Key, true)
	}
	for _, id := range in.candidates() {
		if slices.Contains(id.key.Parts(), in.query.Subject) || in.config.Catalog.Exceptions(id.policy.Name, id.key) == (policy.Exceptions{}) {
			continue
		}
		in.counters[id] = true
		for _, bans := range []bool{false, true} {
			more, err := in.store.View().Exceptions(ctx, store.ExceptionFilter{Bans: bans, Policy: id.policy.Name, Key: &id.key, Limit: 2})
			if rows = append(rows, more...); err != nil {
				return err
			}
		}
	}
	in.story.Exceptions = slices.DeleteFunc(rows, func(x store.Exception) bool {
		p := in.set.Named(x.Policy)
		return x.Removed || x.Until <= in.now() || !in.wants(x.Policy) || x.Shadow && (p == nil || p.Mode != policy.Shadow)
	})
	return nil
}

func (in *inquiry) candidates() []counterID {
	return slices.SortedFunc(maps.Keys(in.counters), func(a, b counterID) int {
		return cmp.Or(strings.Compare(a.policy.Name, b.policy.Name), cmp.Compare(a.key, b.key))
	})
}

// survey reads the candidates, and keeps those that are in use or known to concern the subject.
func (in *inquiry) survey(ctx context.Context) error {
	ids := in.candidates()
	probes := make([]limiter.Probe, len(ids))
	for i, id := range ids {
		probes[i] = limiter.Probe{Policy: id.policy, Key: id.key}
		limit, decided := in.limits[id]
		if tier := slices.IndexFunc(id.policy.Spec.Tiers, func(t policy.Tier) bool { return t.Limit == limit }); decided && tier >= 0 {
			probes[i].Tier = &id.policy.Spec.Tiers[tier]
		}
	}
	now, degraded := in.story.At.UnixMilli(), false
	for i, answer := range in.config.Limiter.Survey(ctx, now, probes) {
		if answer.Err != nil {
			return answer.Err
		}
		d := &answer.Decision
		if degraded = degraded || d.Degraded; d.Limits[0].Used == 0 && !in.counters[ids[i]] {
			continue
		}
		s := Standing{Limit: d.Limits[0], Sentence: ids[i].policy.Sentence()}
		if !d.Allowed {
			s.Reason = d.Reason
		}
		if d.RetryAfterMS > 0 {
			s.FreesAt = wire.UnixMilli(now + d.RetryAfterMS)
		}
		in.story.Counters = append(in.story.Counters, s)
	}
	if degraded {
		in.story.Notes = append(in.story.Notes, "A store is out of reach, so some counters may not be as shown.")
	}
	slices.SortStableFunc(in.story.Counters, func(a, b Standing) int {
		return cmp.Or(cmp.Compare(min(len(b.Reason), 1), min(len(a.Reason), 1)), cmp.Compare(min(b.Used, 1), min(a.Used, 1)))
	})
	if len(in.story.Counters) > maxCounters {
		in.story.Counters = in.story.Counters[:maxCounters]
		in.story.Notes = append(in.story.Notes, "There are more counters; name a policy to see its own.")
	}
	return nil
}

func (in *inquiry) readLinks(ctx context.Context) error {
	links, err := in.store.LinksOf(ctx, in.query.Subject, maxRelated)
	seen := map[[3]string]bool{}
	for _, l := range links {
		if id := [3]string{l.Attribute, l.Value, l.Subject}; in.May(l.Action) && !seen[id] {
			seen[id] = true
			in.story.Related = append(in.story.Related, Relation{l.Attribute, l.Value, l.Subject, wire.UnixMilli(l.At)})
		}
	}
	return err
}
