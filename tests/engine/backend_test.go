// Package engine holds the engine to the documented behaviour, on every kind of store.
//
// The property tests are seeded. To search further, give -rapid.seed, and -rapid.checks as a
// percentage of the usual number of timelines.
package engine

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/durable"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/replay"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// check tries a property on this many cases.
func check(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	seed, checks := flag.Lookup("rapid.seed").Value, flag.Lookup("rapid.checks").Value
	if seed.String() == "0" {
		_ = seed.Set("1")
	}
	percent := checks.String()
	defer func() { _ = checks.Set(percent) }()
	_ = checks.Set(strconv.Itoa(max(1, cases*must(strconv.Atoi(percent))/100)))
	_ = flag.Set("rapid.nofailfile", "true")
	rapid.Check(t, property)
}

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// backEnd is a choice of stores. Each limiter that it makes starts with empty counters.
type backEnd struct {
	redisURL string        // empty: counters are in memory
	redis    *redis.Client // nil unless it is one server
	store    *store.Store  // nil: nothing is confirmed
	db       *sql.DB       // the store's database
	// forgetful asks timelines to flush Redis as they go.
	forgetful bool
	timelines int
	made      int64
}

// shift keeps the expiries of every timeline, none of which starts before 2027, in Redis's future.
var shift = max(0, time.Since(time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC))).Truncate(time.Hour)

var memory = &backEnd{timelines: 150}

func TestEveryBackEnd(t *testing.T) {
	run := func(t *testing.T, b *backEnd) {
		t.Run("scenarios", b.playsTheScenarios)
		t.Run("model", b.agreesWithTheModel)
		t.Run("batch", b.answersABatchAsItsCalls)
		t.Run("clock steps back", b.refillsNothingWhenTheClockStepsBack)
		t.Run("key collision", b.keepsKeysApart)
	}
	t.Run("memory", func(t *testing.T) { run(t, memory) })
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "ledger.db")
		b := &backEnd{timelines: 12}
		run(t, b.withLedger(t, must(store.OpenSQLite(path)), must(sql.Open("sqlite", path))))
	})
	t.Run("redis", func(t *testing.T) { run(t, onRedis(t)) })
	t.Run("postgres", func(t *testing.T) {
		b, url := onRedis(t), testenv.Postgres(t)
		b.timelines, b.forgetful = 12, true
		run(t, b.withLedger(t, must(store.OpenPostgres(url)), must(sql.Open("pgx", url))))
	})
	t.Run("cluster", func(t *testing.T) { run(t, &backEnd{timelines: 20, redisURL: testenv.Cluster(t, 0).URL}) })
}

func onRedis(t *testing.T) *backEnd {
	server := testenv.Redis(t)
	return &backEnd{timelines: 30, redis: server.Client(), redisURL: server.URL}
}

func (b *backEnd) withLedger(t *testing.T, s *store.Store, db *sql.DB) *backEnd {
	b.store, b.db = s, db
	t.Cleanup(func() { _, _ = s.Close(), db.Close() })
	if err := s.Migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *backEnd) flush(t tester) {
	if err := b.redis.FlushAll(context.Background()).Err(); err != nil {
		t.Fatalf("%v", err)
	}
}

// factory makes limiters that last until t ends.
func (b *backEnd) factory(t tester) replay.Engine {
	return func(specs []policy.Spec, clock func() time.Time) (*limiter.Limiter, error) {
		specs = slices.Clone(specs)
		for i := range specs {
			// Where Redis keeps what it is given, every second policy is left to it alone.
			specs[i].Durable = new(b.forgetful || i%2 == 0)
		}
		policies, err := catalog.Of(specs)
		if err != nil {
			return nil, err
		}
		config := durable.Config{Catalog: policies, Redis: counter.NewMemory(), Embedded: true, Clock: clock, Deadline: time.Minute}
		if b.redisURL != "" {
			b.made++
			runner := must(counter.NewRedis(counter.RedisConfig{URL: b.redisURL, Prefix: fmt.Sprint(b.made, ":"), Timeout: 20 * time.Second, Shift: shift}))
			t.Cleanup(func() { _ = runner.Close() })
			config.Redis, config.Embedded = runner, false
		}
		if b.store != nil {
			must(b.db.Exec("DELETE FROM counters; DELETE FROM charges"))
			config.Database = b.store
		}
		stores := durable.New(config)
		t.Cleanup(func() { _ = stores.Close(context.Background()) })
		return limiter.New(limiter.Config{Catalog: policies, Counts: stores, Clock: clock, Deadline: time.Minute}), nil
	}
}

// engine is a limiter on a driven clock.
type engine struct {
	t       tester
	limiter *limiter.Limiter
	now     atomic.Int64
}

func (b *backEnd) start(t tester, specs ...policy.Spec) *engine {
	t.Helper()
	e := &engine{t: t}
	e.now.Store(replay.TestStart)
	var err error
	if e.limiter, err = b.factory(t)(specs, func() time.Time { return time.UnixMilli(e.now.Load()) }); err != nil {
		t.Fatalf("%v", err)
	}
	return e
}

func (e *engine) try(at int64, request client.Request) (client.Decision, error) {
	e.now.Store(at)
	return e.limiter.Decide(context.Background(), &request)
}

func (e *engine) decide(at int64, request client.Request) client.Decision {
	e.t.Helper()
	decision, err := e.try(at, request)
	if err != nil || decision.Degraded {
		e.t.Fatalf("%s: %s, %v", asJSON(request), asJSON(decision), err)
	}
	return decision
}

func asJSON(value any) string { return string(must(json.Marshal(value, json.Deterministic(true)))) }
