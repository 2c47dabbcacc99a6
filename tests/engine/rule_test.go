package engine

import (
	"cmp"
	"fmt"
	"time"

	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/policy"
)

const unlimited = int64(policy.Unlimited)

// rule is a policy on the action "a", in a form that the model can read without expressions.
type rule struct {
	name                          string
	algorithm                     policy.Algorithm
	limit, per                    int64
	burst, slices, queue, warmup  int64
	zone                          *time.Location
	by, cost                      string
	conditional, distinct, shadow bool
	tiered                        bool
	tierLimit, tierBurst          int64
	banAfter, banWithin           int64
	banFor                        []int64
}

func (r *rule) GoString() string { return fmt.Sprintf("%+v", *r) }

func (r *rule) spec() policy.Spec {
	s := policy.Spec{Name: r.name, Action: []string{"a"}, Algorithm: r.algorithm, Limit: policy.Amount(r.limit), Per: policy.FormatDuration(r.per),
		Burst: r.burst, Slices: r.slices, Queue: r.queue, Cost: r.cost, By: []string{}}
	if r.by != "" {
		s.By = []string{r.by}
	}
	if r.zone != nil {
		s.Timezone = r.zone.String()
	}
	if r.warmup > 0 {
		s.Warmup = policy.FormatDuration(r.warmup)
	}
	if r.conditional {
		s.When = "attrs.on"
	}
	if r.distinct {
		s.Distinct = "attrs.value"
	}
	if r.shadow {
		s.Mode = policy.Shadow
	}
	if r.tiered {
		s.Tiers = []policy.Tier{{When: "attrs.pro", Limit: policy.Amount(r.tierLimit), Burst: r.tierBurst}}
	}
	if r.banAfter > 0 {
		s.Ban = &policy.BanSpec{After: r.banAfter, Within: policy.FormatDuration(r.banWithin)}
		for _, span := range r.banFor {
			s.Ban.For = append(s.Ban.For, policy.FormatDuration(span))
		}
	}
	return s
}

func (r *rule) applies(request *client.Request) bool {
	return !r.conditional || request.Attrs["on"] == true
}

func (r *rule) place(request *client.Request) place {
	if r.by == "" {
		return place{r, ""}
	}
	return place{r, request.Subject}
}

func (r *rule) terms(request *client.Request, cost int64) terms {
	t := terms{limit: r.limit, burst: r.burst, amount: cost}
	if r.tiered && request.Attrs["pro"] == true {
		t.limit, t.burst = r.tierLimit, cmp.Or(r.tierBurst, r.burst)
	}
	t.burst = cmp.Or(t.burst, t.limit)
	switch {
	case r.distinct:
		t.amount, t.value = 1, fmt.Sprint(request.Attrs["value"])
	case r.cost == "1":
		t.amount = 1
	case r.cost == "attrs.n":
		t.amount, _ = request.Attrs["n"].(int64)
	case r.cost == "cost * 2":
		t.amount = cost * 2
	}
	return t
}

func (r *rule) newTally() tally {
	switch {
	case r.warmup > 0:
		return &warming{rule: r}
	case r.isBucket():
		return &bucket{rule: r}
	}
	return &window{rule: r}
}

func (r *rule) isBucket() bool {
	return r.algorithm == policy.TokenBucket || r.algorithm == policy.LeakyBucket
}

// kinds are the ways of counting, each a change to a plain rule.
var kinds = map[string]func(*rapid.T, *rule){
	"fixed": func(t *rapid.T, r *rule) {
		if r.algorithm = policy.Fixed; chance(t, "forever", 8) {
			r.per = policy.Forever
		}
	},
	"calendar": func(t *rapid.T, r *rule) {
		r.algorithm, r.per = policy.Calendar, oneOf(t, "span", second, 10*minute, 90*minute, 8*hour, day, week)
		r.zone = must(time.LoadLocation(oneOf(t, "zone", "UTC", "Asia/Kathmandu", "America/Santiago", "Australia/Lord_Howe", "Europe/Berlin")))
	},
	"sliding": func(_ *rapid.T, r *rule) { r.algorithm = policy.Sliding },
	"slices": func(t *rapid.T, r *rule) {
		r.algorithm, r.slices = policy.Sliding, oneOf[int64](t, "slices", 2, 7, 60)
		r.per = max(1, r.per/r.slices) * r.slices
	},
	"distinct": func(t *rapid.T, r *rule) {
		if r.algorithm = oneOf(t, "window", policy.Fixed, policy.Sliding, policy.Calendar); r.algorithm == policy.Calendar {
			r.per, r.zone = hour, time.UTC
		}
		r.distinct, r.cost, r.limit, r.tierLimit = true, "", min(r.limit, 3), min(r.tierLimit, 2)
	},
	"token_bucket": func(t *rapid.T, r *rule) {
		r.algorithm = policy.TokenBucket
		r.burst = min(policy.MaxAmount, max(0, r.limit)*oneOf[int64](t, "burst in halves of the limit", 0, 1, 4)/2)
		r.tierBurst = min(policy.MaxAmount, max(0, r.tierLimit)*oneOf[int64](t, "tier's burst", 0, 2))
	},
	"warmup": func(t *rapid.T, r *rule) {
		r.algorithm, r.cost, r.tiered, r.limit = policy.TokenBucket, "", false, max(1, min(r.limit, 1000))
		r.per = min(r.per, day) // a warm-up is counted in floats, which longer spans would show
		r.warmup = max(1, r.per*oneOf[int64](t, "warm-up in halves of per", 1, 2, 7)/2)
	},
	"leaky_bucket": func(t *rapid.T, r *rule) {
		r.algorithm, r.queue = policy.LeakyBucket, oneOf[int64](t, "queue", 0, 1, 4)
	},
	"concurrency": func(_ *rapid.T, r *rule) { r.algorithm = policy.Concurrency },
}

// drawRule draws a valid rule. Its limits are small numbers of scale, give or take a little.
func drawRule(t *rapid.T, name, kind string, scale int64) *rule {
	limit := func(label string) int64 {
		n := oneOf[int64](t, label, 2, 1, 3, 3, 5, 7, 7, 10, 10, 0, unlimited)
		if n <= 0 || scale == 1 {
			return n
		}
		return n*scale - rapid.Int64Range(0, 9).Draw(t, "less")
	}
	r := &rule{name: name, limit: limit("limit"), by: oneOf(t, "by", "subject", "subject", ""),
		per:  oneOf(t, "per", second, 1, 7, 10*second+1, minute, hour, 30*day, 3650*day-1),
		cost: oneOf(t, "cost", "", "", "", "1", "attrs.n"), conditional: chance(t, "when", 6), shadow: chance(t, "shadow", 8)}
	if r.tiered = chance(t, "tiered", 3); r.tiered {
		r.tierLimit = limit("tier's limit")
	}
	if scale == 1 && chance(t, "cost derived", 8) {
		r.cost = "cost * 2"
	}
	kinds[kind](t, r)
	return r
}

func drawLadder(t *rapid.T, r *rule) {
	span := min(r.per, day)
	r.banAfter, r.banWithin, r.banFor = rapid.Int64Range(1, 3).Draw(t, "strikes"), span, []int64{span/2 + 1, 2 * span}
}

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// chance is true about once in n draws, and shrinks to false.
func chance(t *rapid.T, label string, n int) bool { return rapid.IntRange(1, n).Draw(t, label) == n }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
