package engine

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
)

// The model is the referee: the documented behaviour, written to be plainly right and not fast.
// It shares no arithmetic with the engine. It keeps every charge, counts in exact fractions, and
// finds each wait by trying instants.

const (
	second  int64 = 1000
	minute        = 60 * second
	hour          = 60 * minute
	day           = 24 * hour
	week          = 7 * day
	never   int64 = 1 << 60 // the wait that does not end
	horizon       = 1 << 47 // longer than any wait that does
)

// tally is one key's usage under one algorithm.
type tally interface {
	// wait returns how long from now until amount is admitted to a caller with this much patience,
	// and how long a caller admitted now must hold back.
	wait(t terms, now, patience int64) (retry, hold int64)
	charge(t terms, now int64) *charge
	// amend changes what a charge amounts to.
	amend(t terms, c *charge, amount, now int64)
	// standing returns what is left and when the counter is empty again, which is -1 if the docs leave that open.
	standing(t terms, now int64) (remaining, resetAt int64)
}

// terms is what a rule asks of one request.
type terms struct {
	limit, burst, amount int64
	value                string
}

// receipt is what is remembered of an allowed call that had an id.
type receipt struct {
	request           client.Request
	decision          client.Decision
	charges           map[*rule]*charge
	keptUntil         int64
	settled, refunded bool
}

type place struct {
	rule *rule
	key  string
}

type ban struct{ until, rung int64 }

type model struct {
	rules    []*rule
	tallies  map[place]tally
	strikes  map[place][]int64
	bans     map[place]ban
	receipts map[string]*receipt // by id, which timelines never share between subjects
}

func newModel(rules []*rule) *model {
	return &model{rules, map[place]tally{}, map[place][]int64{}, map[place]ban{}, map[string]*receipt{}}
}

func (m *model) tally(r *rule, request *client.Request) tally {
	at := r.place(request)
	if m.tallies[at] == nil {
		m.tallies[at] = r.newTally()
	}
	return m.tallies[at]
}

func (m *model) matched(request *client.Request) []*rule {
	return slices.DeleteFunc(slices.Clone(m.rules), func(r *rule) bool { return !r.applies(request) })
}

// decide returns the answer to a request, or the kind of its error.
func (m *model) decide(request client.Request, now int64) (client.Decision, fault.Kind) {
	known := m.receipts[request.ID]
	switch request.Op {
	case client.OpReset:
		for _, r := range m.matched(&request) {
			if slices.Contains(request.Policy, r.name) {
				delete(m.tallies, r.place(&request))
			}
		}
		return m.standing(&request, now), 0
	case client.OpSettle, client.OpRefund:
		if known == nil {
			return client.Decision{}, fault.NotFound
		}
		return m.amend(known, &request, now), 0
	}
	switch {
	case known == nil || known.refunded:
		return m.consume(request, now), 0
	case costOf(&request) != costOf(&known.request) || !maps.Equal(request.Attrs, known.request.Attrs):
		return client.Decision{}, fault.Conflict
	}
	return known.decision, 0
}

func costOf(request *client.Request) int64 { return *cmp.Or(request.Cost, new(int64(1))) }

// verdict is one rule's view of a request.
type verdict struct {
	cost, retry, hold int64
	banned            bool
}

func (m *model) verdict(r *rule, request *client.Request, cost, now int64) verdict {
	v := verdict{cost: cost}
	if t := r.terms(request, cost); t.limit == 0 {
		v.retry = never
	} else if t.limit != unlimited {
		v.retry, v.hold = m.tally(r, request).wait(t, now, request.MaxWaitMS)
	}
	if until := m.bans[r.place(request)].until; now < until {
		v.retry, v.banned = max(v.retry, until-now), true
	}
	return v
}

// grant returns the cost at which a request is decided: for a partial one the most that fits, or 1.
// A shadow rule has a say in its own cost only.
func (m *model) grant(own *rule, request *client.Request, now int64) int64 {
	if !request.Partial || request.Op == client.OpRecord {
		return costOf(request)
	}
	return max(1, first(costOf(request), func(less int64) bool {
		return slices.ContainsFunc(m.matched(request), func(r *rule) bool {
			return (!r.shadow || r == own) && m.verdict(r, request, less+1, now).retry > 0
		})
	}))
}

func (m *model) consume(request client.Request, now int64) client.Decision {
	rules, granted, forced := m.matched(&request), m.grant(nil, &request, now), request.Op == client.OpRecord
	verdicts := map[*rule]verdict{}
	var retry, hold int64
	var banned bool
	strikes := request.Op == client.OpConsume && !slices.ContainsFunc(rules, func(r *rule) bool { return !r.shadow && m.verdict(r, &request, 1, now).banned })
	for _, r := range rules {
		v := m.verdict(r, &request, m.grant(r, &request, now), now)
		if v.retry > 0 && !v.banned && strikes && m.strike(r, &request, now) {
			v = m.verdict(r, &request, v.cost, now)
		}
		if verdicts[r] = v; !r.shadow && !forced {
			if v.retry > retry {
				retry, banned = v.retry, v.banned
			}
			hold = max(hold, v.hold)
		}
	}
	paid := &receipt{request: request, charges: map[*rule]*charge{}, keptUntil: now + 10*minute}
	for _, r := range rules {
		if retry == 0 && request.Op != client.OpPeek && (forced || verdicts[r].retry == 0) {
			t := r.terms(&request, verdicts[r].cost)
			paid.charges[r], paid.keptUntil = m.tally(r, &request).charge(t, now), max(paid.keptUntil, now+r.per)
			if left, _ := m.tally(r, &request).standing(t, now); forced && left == 0 && t.limit != unlimited && !verdicts[r].banned {
				m.strike(r, &request, now)
			}
		}
	}
	d := m.standing(&request, now)
	for i, r := range rules {
		if r.shadow && !forced {
			d.Limits[i].WouldRefuse = new(verdicts[r].retry > 0)
		}
	}
	if retry > 0 {
		return refusal(d, retry, banned, rules, verdicts)
	}
	if d.WaitMS = hold; request.Partial {
		d.Granted = granted
	}
	if paid.decision = d; request.ID != "" && request.Op != client.OpPeek && len(rules) > 0 {
		m.receipts[request.ID] = paid
	}
	return d
}

// refusal names the first of the policies with the longest wait.
func refusal(d client.Decision, retry int64, banned bool, rules []*rule, verdicts map[*rule]verdict) client.Decision {
	d.Allowed, d.Reason, d.RetryAfterMS = false, client.ReasonLimit, retry
	d.Policy = rules[slices.IndexFunc(rules, func(r *rule) bool { return !r.shadow && verdicts[r].retry == retry })].name
	if retry == never {
		d.Reason, d.RetryAfterMS = client.ReasonNever, 0
	}
	if banned {
		d.Reason = client.ReasonBanned
	}
	return d
}

// strike counts a strike, and reports whether it starts a ban.
func (m *model) strike(r *rule, request *client.Request, now int64) bool {
	if r.banAfter == 0 {
		return false
	}
	at := r.place(request)
	m.strikes[at] = append(slices.DeleteFunc(m.strikes[at], func(t int64) bool { return t+r.banWithin <= now }), now)
	if int64(len(m.strikes[at])) < r.banAfter {
		return false
	}
	var rung int64
	if last, ok := m.bans[at]; ok && now < last.until+week {
		rung = min(last.rung+1, int64(len(r.banFor)-1))
	}
	m.bans[at], m.strikes[at] = ban{now + r.banFor[rung], rung}, nil
	return true
}

func (m *model) amend(paid *receipt, sent *client.Request, now int64) client.Decision {
	request, refund := paid.request, sent.Op == client.OpRefund
	request.Cost = new(cmp.Or(paid.decision.Granted, costOf(&request)))
	request.Op, request.Attrs = sent.Op, maps.Clone(request.Attrs)
	if !refund {
		request.Cost = cmp.Or(sent.Cost, request.Cost)
		maps.Copy(request.Attrs, sent.Attrs)
	}
	if paid.refunded || paid.settled && !refund {
		return m.standing(&request, now)
	}
	for r, c := range paid.charges {
		t := r.terms(&request, *request.Cost)
		switch counter := m.tally(r, &request); {
		case refund || r.algorithm == policy.Concurrency:
			counter.amend(t, c, 0, now)
		case r.distinct:
		case c.amount == 0:
			paid.charges[r] = counter.charge(t, now)
		default:
			counter.amend(t, c, t.amount, now)
		}
	}
	paid.settled, paid.refunded = true, refund
	return m.standing(&request, now)
}

// standing is an allowing answer with the numbers as they are.
func (m *model) standing(request *client.Request, now int64) client.Decision {
	d := client.Decision{Allowed: true, Reason: client.ReasonOK}
	for _, r := range m.matched(request) {
		t := r.terms(request, 1)
		remaining, resetAt := m.tally(r, request).standing(t, now)
		if now < m.bans[r.place(request)].until && (request.Op == client.OpConsume || request.Op == client.OpPeek) {
			remaining = 0
		}
		limit := client.Limit{Policy: r.name, Shadow: r.shadow}
		if r.shadow {
			limit.WouldRefuse = new(false)
		}
		if resetAt > now && resetAt < never {
			limit.ResetAt = client.UnixMilli(resetAt)
		}
		if t.limit != unlimited {
			limit.Limit, limit.Remaining = &t.limit, &remaining
			if !r.shadow && (d.Remaining == nil || remaining < *d.Remaining) {
				d.Remaining = &remaining
			}
		}
		d.Limits = append(d.Limits, limit)
	}
	return d
}

// first returns the least n below end for which holds is true, or end. Once true, it must stay so.
func first(end int64, holds func(n int64) bool) int64 {
	return int64(sort.Search(int(end), func(n int) bool { return holds(int64(n)) }))
}

// until returns how long it is before holds is true, or never.
func until(now int64, holds func(at int64) bool) int64 {
	if holds(now) {
		return 0
	}
	if wait := first(horizon, func(wait int64) bool { return holds(now + wait) }); wait < horizon {
		return wait
	}
	return never
}
