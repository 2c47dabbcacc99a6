package durable

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// simDeadline is never reached on the machine's clock. The simulation decides itself what takes too long.
const simDeadline = time.Hour

var background = context.Background()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// engines are the two stores, which one run after another empties and uses.
type engines struct {
	keyspace *counter.Memory
	store    *store.Store
	sql      *sql.DB
}

func newEngines(t *testing.T) *engines {
	// Commits are far quicker in memory, where the machine offers a folder there.
	folder, err := os.MkdirTemp("/dev/shm", "freqcap-test-")
	if err != nil {
		folder = t.TempDir()
	}
	path := filepath.Join(folder, "ledger.db")
	e := &engines{keyspace: counter.NewMemory()}
	e.store, err = store.OpenSQLite(path)
	check(err)
	e.sql, err = sql.Open("sqlite", path)
	check(err)
	t.Cleanup(func() { _, _, _ = e.store.Close(), e.sql.Close(), os.RemoveAll(folder) })
	check(e.store.Migrate(t.Context()))
	return e
}

// failing is the store that misbehaves in a phase.
type failing int

const (
	nothingFails failing = iota
	ledgerFails
	redisFails
)

// world is one run.
type world struct {
	*engines
	seed   uint64
	random *rand.Rand
	log    []string
	seen   *tally

	// What the seed has chosen for the whole run.
	algorithm                  policy.Algorithm
	limit                      int64
	isClustered, settles       bool
	faultPercent, pausePercent int

	activities     []*activity
	current        *activity
	steps, spawned int
	// policyTime moves by milliseconds, so that a window ends only when the run passes two days.
	policyTime, realTime time.Time

	replicas [2]*replica
	started  int64
	failing  failing
	// locks holds the transaction that has each row locked.
	locks map[store.CounterID]*simBooks
	// snapshot is an earlier state of the keyspace, and epoch counts the times that it has lost keys.
	snapshot []byte
	epoch    int
	// shapes counts the shapes that the subject's policy has had.
	shapes int

	history history
}

// The two durable policies count in different slots. The third is not durable, and never refuses.
const ownPolicy, teamPolicy, volatilePolicy = "own", "team", "volatile"

// highTier is a limit that the subject had before the run. What it spent then must not count against it now.
const highTier = 1000

func newWorld(e *engines, seed uint64, seen *tally) *world {
	random := rand.New(rand.NewPCG(seed, 0))
	start := time.Date(2030, time.March, 4, 1, 0, 0, 0, time.UTC)
	w := &world{
		engines: e, seed: seed, random: random, seen: seen, policyTime: start, realTime: start, shapes: 1,
		algorithm:    pick(random, policy.Fixed, policy.Calendar, policy.Sliding, policy.TokenBucket),
		limit:        pick[int64](random, 1, 2, 3),
		isClustered:  pick(random, false, true),
		faultPercent: pick(random, 2, 10, 30),
		pausePercent: pick(random, 1, 5, 12),
		locks:        map[store.CounterID]*simBooks{},
	}
	w.settles = w.algorithm != policy.TokenBucket && w.chance(25)
	check(e.keyspace.Load(&bytes.Buffer{}))
	_, err := e.sql.Exec(`DELETE FROM counters; DELETE FROM charges; DELETE FROM stale_rows;
		DELETE FROM policies; DELETE FROM policy_versions`)
	check(err)
	w.note("limit %d, %s, clustered %t", w.limit, w.algorithm, w.isClustered)
	team := w.version(teamPolicy, 2, "two")
	team.Spec.By = []string{"attrs.team"}
	volatile := w.version(volatilePolicy, 3, "two")
	volatile.Spec.Limit, volatile.Spec.Algorithm, volatile.Spec.Durable = 1000, policy.Sliding, new(false)
	w.save(w.version(ownPolicy, 1, "one", "two"), team, volatile)
	for i := range w.replicas {
		w.replicas[i] = w.startReplica(i, &simCatalog{Catalog: catalog.New(w.store), w: w})
	}
	return w
}

func (w *world) version(name string, series int64, actions ...string) store.PolicyVersion {
	spec := policy.Spec{Name: name, Action: actions, Limit: policy.Amount(w.limit), Per: "day", Algorithm: w.algorithm}
	spec.Tiers = []policy.Tier{{When: "has(attrs.pro)", Limit: highTier}}
	return store.PolicyVersion{Spec: spec, Stamp: policy.Stamp{Version: 1, Series: series, Shape: series}}
}

func (w *world) save(versions ...store.PolicyVersion) {
	check(w.store.Edit(background, func(e *store.Edit) error { return e.AddVersions(background, versions) }))
}

// reshape has the subject's policy count the same usage in another way. The replicas hear of it when they next ask.
func (w *world) reshape() {
	w.shapes++
	v := w.version(ownPolicy, 1, "one", "two")
	v.Version, v.Shape = w.shapes, int64(10+w.shapes)
	if w.algorithm != policy.TokenBucket {
		v.Spec.Algorithm = pick(w.random, policy.Fixed, policy.Calendar, policy.Sliding)
	}
	w.note("the policy takes shape %d, %s", v.Shape, v.Spec.Algorithm)
	w.save(v)
	w.history.reshaped = true
	w.seen.add("new shape")
}

func (w *world) passTwoDays() {
	w.note("two days pass")
	w.policyTime = w.policyTime.Add(48 * time.Hour)
	w.history.addDays()
}

// replica is one life of a freqcap process.
type replica struct {
	name    string
	catalog *simCatalog
	stores  *Stores
	limiter *limiter.Limiter
	// isCutOff is true while the replica cannot reach the store that fails.
	isCutOff, isRefilling bool
}

// simCatalog does not ask the database while no policy has changed, which would take much of a run's time.
type simCatalog struct {
	*catalog.Catalog
	w *world
	// shapes is the world's count at the last refresh.
	shapes int
}

func (c *simCatalog) Refresh(ctx context.Context) error {
	if c.shapes == c.w.shapes {
		return nil
	}
	c.shapes = c.w.shapes
	return c.Catalog.Refresh(ctx)
}

func (w *world) startReplica(place int, policies *simCatalog) *replica {
	w.started++
	r := &replica{name: string(rune('A' + place)), catalog: policies}
	check(r.catalog.Refresh(background))
	clock := func() time.Time { return w.policyTime }
	s := newStores(Config{
		Catalog: r.catalog, Redis: simRedis{w, r}, Database: simDatabase{w.store, w, r},
		Clock: clock, RealClock: func() time.Time { return w.realTime }, Deadline: simDeadline,
	})
	s.lastID.Store(w.started * 1000)
	s.writes, s.reads = &simQueue{w: w, replica: r, run: s.write}, &simQueue{w: w, replica: r, run: s.read}
	s.behind = func(work func()) { w.spawn(r, "behind", work) }
	s.pause = func(context.Context) error {
		w.idle(10)
		return nil
	}
	r.stores = s
	r.limiter = limiter.New(limiter.Config{Catalog: r.catalog.Catalog, Counts: s, Clock: clock, Deadline: simDeadline})
	return r
}

// kill ends a replica as a crash would, and starts another in its place.
func (w *world) kill(place int) {
	old := w.replicas[place]
	w.note("%s is killed", old.name)
	w.stopActivities(old)
	for _, books := range w.locks {
		if books.replica == old {
			books.end()
		}
	}
	w.replicas[place] = w.startReplica(place, old.catalog)
	w.replicas[place].isCutOff = old.isCutOff
	w.history.disturb()
	w.seen.add("kill")
}

func (w *world) killAll() {
	for _, a := range w.activities {
		a.stop()
	}
}

func (w *world) note(format string, args ...any) {
	who := ""
	if a := w.current; a != nil && a.replica != nil {
		who = a.replica.name + " " + a.name + ": "
	}
	w.log = append(w.log, fmt.Sprintf("%4d ", w.steps)+who+fmt.Sprintf(format, args...))
}
