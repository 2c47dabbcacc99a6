package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
)

const (
	// compareStep is how many counters are compared at once.
	compareStep = 250
	// settleTime is allowed for a charge that is on its way from Redis to the ledger.
	settleTime = 200 * time.Millisecond
)

// reconciling is a run of reconcile under way.
type reconciling struct {
	*pass
	redis             *counter.Redis // nil when embedded
	bySeries, byShape map[int64]*policy.Policy
	keys, expiries    int64
	compared          int
	// high and low count, by policy, the counters of which Redis had too much or too little.
	high, low map[string]int
}

func (p *pass) reconcile(ctx context.Context) error {
	r := &reconciling{pass: p, bySeries: map[int64]*policy.Policy{}, byShape: map[int64]*policy.Policy{}, high: map[string]int{}, low: map[string]int{}}
	r.redis, _ = p.config.Keyspace.(*counter.Redis)
	for _, x := range p.set.All() {
		r.bySeries[x.Series], r.byShape[x.Shape] = x, x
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

// eachAccount walks the ledger from the cursor, a page at a time, and leaves the cursor at its start if it gets through.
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

func (r *reconciling) reading(p *policy.Policy, key policy.Key) ledger.Reading {
	now := r.now()
	// Any limit will do, as both stores are read under the same one.
	return ledger.Reading{Now: now, Item: counter.Item{Policy: p, Key: key, Limit: max(1, p.Spec.Limit), WindowEnd: p.WindowEnd(now)}}
}

// fromLedger compares the rows that may be live, and so finds what Redis has lost.
func (r *reconciling) fromLedger(ctx context.Context, accounts []store.Account) error {
	var readings []ledger.Reading
	for _, a := range accounts {
		if p := r.bySeries[a.Series]; p != nil && p.Durable && a.Shape != 0 && (a.Ends > r.now() || a.Shape != p.Shape) {
			readings = append(readings, r.reading(p, a.Key))
		}
	}
	r.compared += len(readings)
	return r.compare(ctx, readings)
}

// fromRedis gives keys their missing expiries, and finds what Redis has and the ledger has not.
func (r *reconciling) fromRedis(ctx context.Context, names []string) error {
	var readings []ledger.Reading
	lives := map[string]int64{}
	for _, name := range names {
		k, ours := counter.ParseName(name)
		p := r.byShape[k.Shape]
		if !ours {
			continue
		}
		if r.keys++; p == nil { // a receipt, strikes, or a counter that no policy reads any more
			lives[name] = store.Day
			continue
		}
		if lives[name] = p.Per; p.Algorithm == policy.Calendar {
			lives[name] = p.WindowEnd(r.now()) - r.now()
		}
		if p.Durable && !k.Marker {
			readings = append(readings, r.reading(p, k.Key(p.Lead)))
		}
	}
	if r.redis != nil {
		repaired, err := r.redis.Expire(ctx, lives)
		if r.expiries += repaired; err != nil {
			return err
		}
	}
	return cmp.Or(r.compare(ctx, readings), r.rest(ctx))
}

// compare restores each counter that differs in the same way twice running, which one that is being charged does not.
func (r *reconciling) compare(ctx context.Context, readings []ledger.Reading) error {
	books := r.config.Ledger
	for chunk := range slices.Chunk(readings, compareStep) {
		if err := cmp.Or(books.Read(chunk), r.pacer.rest(ctx)); err != nil {
			return err
		}
	}
	first := slices.DeleteFunc(readings, func(x ledger.Reading) bool { return !x.Differs() })
	if len(first) > 0 {
		time.Sleep(settleTime)
		r.since = time.Now()
	}
	for chunk := range slices.Chunk(first, compareStep) {
		second := slices.Clone(chunk)
		if err := books.Read(second); err != nil {
			return err
		}
		var wrong []ledger.Reading
		for i, x := range second {
			if x.Redis != chunk[i].Redis || x.Ledger != chunk[i].Ledger {
				continue
			}
			if wrong = append(wrong, x); x.Redis.Used > x.Ledger.Used {
				r.high[x.Item.Policy.Name]++
			} else {
				r.low[x.Item.Policy.Name]++
			}
		}
		if err := cmp.Or(books.Restore(wrong), r.pacer.rest(ctx)); err != nil {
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
