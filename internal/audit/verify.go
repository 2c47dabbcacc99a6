package audit

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
	"github.com/freqcap/freqcap/wire"
)

const (
	postingsStep = 2000
	// maxPostings bounds the charges of one counter that are checked together.
	maxPostings = 500_000
)

// verifying is a run of verify under way.
type verifying struct {
	*pass
	// versions holds the policies by series and version: nil for one that only another release can compile.
	versions          map[[2]int64]*policy.Policy
	charges, counters int
	unchecked         int
	degraded          map[string]int
}

func (p *pass) verify(ctx context.Context) error {
	v := &verifying{pass: p, versions: map[[2]int64]*policy.Policy{}, degraded: map[string]int{}}
	stored, err := p.store.AllVersions(ctx)
	if err != nil {
		return err
	}
	for _, version := range stored {
		v.versions[[2]int64{version.Series, int64(version.Version)}], _ = policy.Compile(version.Spec, version.Stamp)
	}
	err = v.walk(ctx)
	for _, name := range slices.Sorted(maps.Keys(v.degraded)) {
		p.find(Finding{Kind: "degraded", Severity: Notice, Lead: Lead{Policy: name}},
			"%s allowed %s while the database was out of reach.", name, words.Count(v.degraded[name], "charge"))
	}
	p.summary = fmt.Sprintf("Checked %s of %s.", words.Count(v.charges, "charge"), words.Count(v.counters, "counter"))
	if v.unchecked > 0 {
		p.summary += fmt.Sprintf(" Passed over %s charged under a version that this run could not read.", words.Count(v.unchecked, "counter"))
	}
	return err
}

// walk reads the charges from the cursor on, and checks each counter's once it has them all.
func (v *verifying) walk(ctx context.Context) error {
	var own []store.Posting
	for after := (store.ChargeID{CounterID: v.cursor, At: math.MinInt64}); ; {
		page, err := v.store.Postings(ctx, after, postingsStep)
		if err != nil {
			return err
		}
		for _, posting := range page {
			if len(own) > 0 && (posting.CounterID != v.cursor || len(own) == maxPostings) {
				if err, own = v.check(ctx, own), own[:0]; err != nil {
					return err
				}
			}
			own, v.cursor, after = append(own, posting), posting.CounterID, posting.ChargeID
		}
		if len(page) < postingsStep {
			return v.check(ctx, own)
		}
		if err := v.rest(ctx); err != nil {
			return err
		}
	}
}

// check looks at the charges of one counter, shape by shape.
func (v *verifying) check(ctx context.Context, all []store.Posting) error {
	shapes, degraded := map[int64]*policy.Policy{}, false
	for i := range all {
		p := v.versions[[2]int64{all[i].Series, all[i].Version}]
		if p == nil { // it cannot be compiled, or was saved during this run
			v.unchecked++
			return nil
		}
		if all[i].Consume {
			shapes[all[i].Shape] = p
		}
		if all[i].Degraded {
			degraded = true
			v.degraded[p.Name]++
		}
	}
	v.charges, v.counters = v.charges+len(all), v.counters+min(1, len(all))
	if err := v.boundCaps(ctx, all); err != nil {
		return err
	}
	for _, p := range shapes {
		a := account{policy: p, all: all, whole: min(v.cutoff(), v.now()-reach(p, false)) + p.Per}
		f := Finding{Kind: "over_admission", Severity: Critical, Lead: v.lead(p.Name, all[0].Key)}
		b, how := a.breach(), ""
		if a.withDegraded = true; b == nil && degraded {
			b, how = a.breach(), ", counting degraded answers"
			f.Kind, f.Severity = "degraded_over_cap", Notice
		}
		if b != nil {
			f.At = wire.UnixMilli(b.At)
			v.find(f, "At %s version %d of %s let %s reach %d against a cap of %d%s.", words.Instant(b.At), b.Version, p.Name, words.Key(f.Key), b.usage, b.allowed, how)
		}
	}
	return nil
}

// above reports whether a limit is higher than another.
func above(a, b policy.Amount) bool { return b != policy.Unlimited && (a == policy.Unlimited || a > b) }

// boundCaps lowers each cap that a consume claims to the most that its version, or an override of the time, could give.
func (v *verifying) boundCaps(ctx context.Context, all []store.Posting) (err error) {
	var overrides []store.Entry
	for i, read := 0, false; i < len(all); i++ {
		c := &all[i]
		p := v.versions[[2]int64{c.Series, c.Version}]
		most := p.Spec.Limit
		for _, tier := range p.Spec.Tiers {
			if above(tier.Limit, most) {
				most = tier.Limit
			}
		}
		if !c.Consume || c.Degraded || !above(c.Cap, most) {
			continue
		}
		if !read {
			read = true
			overrides, err = v.store.View().History(ctx, store.HistoryFilter{Kind: store.OverrideEntry, Name: p.Name, Key: &c.Key, Limit: maxPostings})
			if err != nil {
				return err
			}
		}
		replaced := policy.Forever
		for _, e := range overrides { // newest first
			if e.From <= c.At && c.At < min(e.Until, replaced+slack) && above(*e.Limit, most) {
				most = *e.Limit
			}
			replaced = e.At
		}
		if above(c.Cap, most) {
			c.Cap = most
		}
	}
	return nil
}
