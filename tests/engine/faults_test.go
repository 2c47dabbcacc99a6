package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/replay"
)

// These are the faults that a timeline in testdata/faults.yaml cannot show.

// onePerMinute has a rule of each way of counting, which admits one request a minute.
var onePerMinute = map[string]rule{
	"fixed":        {algorithm: policy.Fixed},
	"calendar":     {algorithm: policy.Calendar},
	"sliding":      {algorithm: policy.Sliding},
	"slices":       {algorithm: policy.Sliding, slices: 60},
	"distinct":     {algorithm: policy.Sliding, distinct: true},
	"token_bucket": {algorithm: policy.TokenBucket},
	"warmup":       {algorithm: policy.TokenBucket, warmup: second},
	"leaky_bucket": {algorithm: policy.LeakyBucket},
	"concurrency":  {algorithm: policy.Concurrency},
}

func (b *backEnd) onePerMinute(t tester, r rule) (allowed func(at int64) bool) {
	r.name, r.limit, r.per = "p", 1, minute
	e, calls := b.start(t, r.spec()), int64(0)
	return func(at int64) bool {
		calls++
		return e.decide(replay.TestStart+at, client.Request{Action: "a", ID: fmt.Sprint(calls), Attrs: map[string]any{"value": calls}}).Allowed
	}
}

func (b *backEnd) refillsNothingWhenTheClockStepsBack(t *testing.T) {
	for kind, r := range onePerMinute {
		allowed := b.onePerMinute(t, r)
		got := []bool{allowed(2 * minute), allowed(30 * second), allowed(2*minute - 1), allowed(2 * minute), allowed(3*minute - 1)}
		if want := []bool{true, false, false, false, false}; !slices.Equal(got, want) {
			t.Errorf("%s: allowed %v, want %v", kind, got, want)
		}
	}
	e := b.start(t, (&rule{name: "p", algorithm: policy.TokenBucket, limit: 2, per: minute}).spec())
	for i, at := range []int64{10 * minute, 0, 10 * minute, 10*minute + 29*second} {
		if got := e.decide(replay.TestStart+at, client.Request{Action: "a"}); got.Allowed && i > 1 {
			t.Errorf("a late caller rewound the bucket: call %d got %s", i+1, asJSON(got))
		}
	}
}

func TestEveryKeyExpiresButNotBeforeItsStateEnds(t *testing.T) {
	b := onRedis(t)
	for kind, r := range onePerMinute {
		b.flush(t)
		b.onePerMinute(t, r)(0)
		keys := b.redis.Keys(t.Context(), "*").Val()
		if len(keys) == 0 {
			t.Errorf("%s wrote no key", kind)
		}
		for _, key := range keys {
			ends := b.redis.PExpireTime(t.Context(), key).Val() - shift - time.Duration(replay.TestStart)*time.Millisecond
			if ends <= time.Minute || ends > 11*time.Minute {
				t.Errorf("%s: %q expires %v after the call", kind, key, ends)
			}
		}
	}
}

func TestAKeyWithoutAnExpiryHeals(t *testing.T) {
	b := onRedis(t)
	for kind, r := range onePerMinute {
		b.flush(t)
		allowed := b.onePerMinute(t, r)
		allowed(0)
		for _, key := range b.redis.Keys(t.Context(), "*").Val() {
			b.redis.Persist(t.Context(), key)
		}
		allowed(second)
		if !allowed(3 * minute) {
			t.Errorf("%s refuses for ever once its key has lost its expiry", kind)
		}
	}
}

func (b *backEnd) keepsKeysApart(t *testing.T) {
	part := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{":", "{", "}", "%", "\\", "\x01", "1", "a", "é", " ", "%3A"}), 1, 3),
		func(pieces []string) string { return strings.Join(pieces, "") })
	check(t, b.timelines/3, func(t *rapid.T) {
		spec := (&rule{name: "p", algorithm: policy.Fixed, limit: 1, per: minute}).spec()
		spec.By = oneOf(t, "by", []string{"subject", "attrs.x"}, []string{"attrs.x", "subject"})
		e, seen := b.start(t, spec), map[[2]string]bool{}
		for i := range 40 {
			key := [2]string{part.Draw(t, "subject"), part.Draw(t, "x")}
			got := e.decide(replay.TestStart, client.Request{Action: "a", Subject: key[0], ID: fmt.Sprint("}", i), Attrs: map[string]any{"x": key[1]}})
			if got.Allowed == seen[key] {
				t.Fatalf("%q, seen before: %v, got %s", key, seen[key], asJSON(got))
			}
			seen[key] = true
		}
	})
}

func TestMergedSlidingChargesNeverAdmitTooMuch(t *testing.T) {
	const limit = 1500
	e := memory.start(t, (&rule{name: "p", algorithm: policy.Sliding, limit: limit, per: minute}).spec())
	var admitted []int64
	for i := range int64(5000) {
		if now := replay.TestStart + i*30 + i*i%7; e.decide(now, client.Request{Action: "a"}).Allowed {
			if n := len(admitted); n >= limit && admitted[n-limit]+minute > now {
				t.Fatalf("call %d is one too many within a minute", i)
			}
			admitted = append(admitted, now)
		}
	}
	// An exact log admits the limit in each of two minutes, and all 1,000 calls of the last half.
	if len(admitted) < (2*limit+1000)*99/100 {
		t.Errorf("only %d were admitted", len(admitted))
	}
}
