package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
)

// compareStep is how many counters are compared at once.
const compareStep = 250

// reconciling is a run of reconcile under way.
type reconciling struct {
	*pass
	redis          *counter.Redis // nil when embedded
	byShape        map[int64]*policy.Policy
	keys, expiries int64
	compared       int
	// high and low count, by policy, the counters of which Redis had too much or too little.
	high, low map[string]int
}

func (p *pass) reconcile(ctx context.Context) error {
	r := &reconciling{pass: p, byShape: map[int64]*policy.Policy{}, high: map[string]int{}, low: map[string]int{}}
	r.redis, _ = p.config.Keyspace.(*counter.Redis)
	for _, x := range p.set.All() {
		r.byShape[x.Shape] = x
	}
	r.checkEviction(ctx)
	// The ledger comes first, as only its walk can be taken up again.
	err := r.eachAccount(ctx, func(accounts []store.Account) error { return r.fromLedger(ctx, accounts) })
	if err == nil {
		err = p.config.Keyspace.Scan(ctx, func(names []string) error { return r.fromRedis(ctx, names) })
	}
	r.conclude()
	return outage(err)
}

func (r *reconciling) checkEviction(ctx context.Context) {
	if r.redis == nil {
		return
	}
	switch setting, err := r.redis.Eviction(ctx); {
	case err != nil:
		r.find(Finding{Kind: "eviction_unknown", Severity: Notice}, "Redis did not answer INFO memory, so its eviction setting is not known.")
	case setting != "":
		r.find(Finding{Kind: "eviction", Severity: Warning}, "Redis has maxmemory-policy %s, so when it is full it drops live counters, "+
			"and those that are not durable start again. Set it to noeviction.", setting)
	}
}

// eachAccount walks the ledger from the cursor, a page at a time, and leaves the cursor at its start if it gets
// through.
func (p *pass) eachAccount(ctx context.Context, visit func([]store.Account) error) error {
	after := cmp.Or(p.cursor, store.CounterID{Series: -1})
	for {
		accounts, err := p.store.Accounts(ctx, after, 1000)
		if err != nil {
			return err
		}
		if len(accounts) == 0 {
			p.cursor = store.CounterID{}
			return nil
		}
		if err := visit(accounts); err != nil {
			return err
		}
		after = accounts[len(accounts)-1].CounterID
		p.cursor = after
		if err := p.rest(ctx); err != nil {
			return err
		}
	}
}

// fromLedger compares the rows that may be live, and so finds what Redis has lost.
func (r *reconciling) fromLedger(ctx context.Context, accounts []store.Account) error {
	var ids []store.CounterID
	for _, a := range accounts {
		if a.MayBeLive(r.set.OfSeries(a.Series), r.now()) {
			ids = append(ids, a.CounterID)
		}
	}
	r.compared += len(ids)
	return r.compare(ctx, ids)
}

// fromRedis gives keys their missing expiries, and finds what Redis has and the ledger has not.
func (r *reconciling) fromRedis(ctx context.Context, names []string) error {
	var ids []store.CounterID
	lives := map[string]int64{}
	for _, name := range names {
		k, ours := counter.ParseName(name)
		if !ours {
			continue
		}
		r.keys++
		p := r.byShape[k.Shape]
		lives[name] = r.lifeUnder(p)
		if p != nil && p.Durable && !k.Marker {
			ids = append(ids, store.CounterID{Series: p.Series, Key: k.Key(p.Lead)})
		}
	}
	if r.redis != nil {
		repaired, err := r.redis.Expire(ctx, lives)
		r.expiries += repaired
		if err != nil {
			return err
		}
	}
	return cmp.Or(r.compare(ctx, ids), r.rest(ctx))
}

// lifeUnder returns the expiry for a key that lacks one. The policy is nil for a receipt, for strikes, and for a
// counter that no policy reads any more.
func (r *reconciling) lifeUnder(p *policy.Policy) int64 {
	switch {
	case p == nil:
		return store.Day
	case p.Algorithm == policy.Calendar:
		return p.WindowEnd(r.now()) - r.now()
	}
	return p.Per
}

// compare has the counters checked, and counts those that were put right.
func (r *reconciling) compare(ctx context.Context, ids []store.CounterID) error {
	for chunk := range slices.Chunk(ids, compareStep) {
		drifts, err := r.config.Stores.Check(ctx, chunk)
		for _, drift := range drifts {
			if drift.TooHigh {
				r.high[drift.Policy.Name]++
			} else {
				r.low[drift.Policy.Name]++
			}
		}
		if err := cmp.Or(err, r.pacer.rest(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reconciling) conclude() {
	repaired := 0
	for _, p := range r.set.All() {
		high, low := r.high[p.Name], r.low[p.Name]
		if repaired += high + low; high > 0 {
			r.find(Finding{Kind: "drift", Severity: Warning, Lead: Lead{Policy: p.Name}},
				"Under %s, live counters that stood above the ledger, and may have refused too much, were put right: %d.", p.Name, high)
		}
		if low > 0 {
			r.find(Finding{Kind: "lost", Severity: Notice, Lead: Lead{Policy: p.Name}},
				"Under %s, live counters that were missing or behind the ledger, which admits nothing extra, were restored: %d.", p.Name, low)
		}
	}
	if r.expiries > 0 {
		r.find(Finding{Kind: "missing_ttl", Severity: Warning}, "Keys in Redis that had no expiry were given one: %d.", r.expiries)
	}
	r.summary = fmt.Sprintf("Compared %s, looked at %s, and repaired %s.",
		words.Count(r.compared, "durable counter"), words.Count(r.keys, "live key"), words.Count(repaired, "counter"))
}
