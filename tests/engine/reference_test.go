package engine

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"golang.org/x/time/rate"
	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/replay"
	"github.com/freqcap/freqcap/internal/testenv"
)

func (b *backEnd) playsTheScenarios(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*.yaml")) {
		for _, test := range must(replay.LoadTests(path)) {
			t.Run(test.Name, func(t *testing.T) {
				if err := test.Run(t.Context(), b.factory(t)); err != nil {
					t.Error(err)
				}
			})
		}
	}
	if path, ok := testenv.Shared(t, "scenarios/guava-warmup.csv"); ok {
		t.Run("warm-up as recorded from Guava", func(t *testing.T) { playGuava(t, b, path) })
	}
	if path, ok := testenv.Shared(t, "traces/web-requests.csv"); ok && b == memory {
		t.Run("a real trace", func(t *testing.T) { playTrace(t, path) })
	}
}

// playGuava reads rows of case, limit, per_ms, warmup_ms, at_ms, cost, max_wait_ms, allowed and wait_ms.
func playGuava(t *testing.T, b *backEnd, path string) {
	rows := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(path)))).ReadAll())
	var e *engine
	for i := 1; i < len(rows); i++ {
		row := rows[i]
		number := func(column int) int64 { return must(strconv.ParseInt(row[column], 10, 64)) }
		if row[0] != rows[i-1][0] {
			e = b.start(t, (&rule{name: "p", algorithm: policy.TokenBucket, limit: number(1), per: number(2), warmup: number(3)}).spec())
		}
		got := e.decide(replay.TestStart+number(4), client.Request{Action: "a", Cost: new(number(5)), MaxWaitMS: number(6)})
		if strconv.FormatBool(got.Allowed) != row[7] || math.Abs(float64(got.WaitMS)-must(strconv.ParseFloat(row[8], 64))) > 1 {
			t.Fatalf("line %d: %v: got %s", i+1, row, asJSON(got))
		}
	}
}

func playTrace(t *testing.T, path string) {
	trace := must(os.ReadFile(path))
	for fields, want := range map[string][2]int64{
		"limit: 1, algorithm: fixed":                             {1923, 401},
		"limit: 1, algorithm: calendar":                          {1863, 384},
		"limit: 1, algorithm: calendar, timezone: Asia/Shanghai": {1850, 377},
		"limit: 5, algorithm: fixed":                             {1100, 55},
		"limit: 5, algorithm: calendar":                          {1028, 50},
		"limit: 5, algorithm: sliding":                           {1112, 55},
		"limit: 5, algorithm: sliding, slices: 24":               {1117, 55},
		"limit: 5, algorithm: token_bucket":                      {1034, 49},
	} {
		spec := must(policy.ParseOne(fmt.Appendf(nil, "{name: p, action: page, per: day, %s}", fields)))
		p := must(replay.RunFile(t.Context(), []policy.Spec{spec}, bytes.NewReader(trace), time.UTC, replay.Options{})).Policies[0]
		if got := [2]int64{p.Refused, int64(p.Subjects)}; got != want || p.Matched != 3194 {
			t.Errorf("%s: of %d events, refused and subjects are %v, want %v", fields, p.Matched, got, want)
		}
	}
}

func TestTokenBucketsAgreeWithXTimeRate(t *testing.T) {
	check(t, 300, func(t *rapid.T) {
		r := &rule{name: "p", algorithm: policy.TokenBucket, limit: rapid.Int64Range(1, 500).Draw(t, "limit"),
			per: rapid.Int64Range(1, minute).Draw(t, "per"), burst: rapid.Int64Range(1, 20).Draw(t, "burst")}
		e, now := memory.start(t, r.spec()), replay.TestStart
		peer := rate.NewLimiter(rate.Limit(float64(r.limit*second)/float64(r.per)), int(r.burst))
		span := rapid.Int64Range(0, 4*r.per/r.limit+1)
		for range 50 {
			now += span.Draw(t, "pause")
			at, cost, patience := time.UnixMilli(now), rapid.Int64Range(1, min(r.burst+1, 5)).Draw(t, "cost"), span.Draw(t, "patience")
			got := e.decide(now, client.Request{Action: "a", Cost: &cost, MaxWaitMS: patience})
			// The peer counts in floats. A wait that is not whole lies at least 1/limit ms from one that is.
			wait := int64(math.Ceil(max(0, float64(cost)-peer.TokensAt(at))/float64(peer.Limit())*1000 - 1e-4))
			switch {
			case cost > r.burst:
				if peer.ReserveN(at, int(cost)).OK() || got.Reason != client.ReasonNever {
					t.Fatalf("cost %d over the burst: got %s", cost, asJSON(got))
				}
			case wait > patience:
				if got.Allowed || got.RetryAfterMS != wait-patience {
					t.Fatalf("the peer would wait %d ms: got %s", wait, asJSON(got))
				}
			default:
				delay := peer.ReserveN(at, int(cost)).DelayFrom(at) - 100*time.Nanosecond
				if want := (delay + time.Millisecond - 1).Milliseconds(); !got.Allowed || got.WaitMS != want {
					t.Fatalf("the peer reserves with a wait of %d ms: got %s", want, asJSON(got))
				}
			}
		}
	})
}
