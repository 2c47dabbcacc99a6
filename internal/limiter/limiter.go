// Package limiter is the one decision path: request, matched policies, counters, ledger, decision.
package limiter

import (
	"cmp"
	"context"
	"hash/maphash"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// DefaultDeadline is how long a decision may take when a store is down or hung.
const DefaultDeadline = 500 * time.Millisecond

// maxLocalKeys bounds the counters that `on_error: local` keeps.
const maxLocalKeys = 1_000_000

// Config is what a Limiter decides with. Catalog and Runner are required.
type Config struct {
	Catalog *catalog.Catalog
	// Runner must give up within half of Deadline.
	Runner counter.Runner
	// Ledger confirms durable charges. Without one, no policy is treated as durable.
	Ledger   *ledger.Ledger
	Clock    func() time.Time
	Deadline time.Duration
	// Replicas returns how many replicas are live, for `on_error: local`.
	Replicas func() int
	// Floods has a counter that is being hammered refused from memory, for up to 250 ms at a time.
	Floods bool
	// Observe hears of every answer to a well-formed request. It must be quick, and keep neither pointer.
	Observe func(*request.Event, *Answer)
}

// Limiter decides requests. It is safe for concurrent use.
type Limiter struct {
	config Config
	// local stands in for the runner during an outage.
	local     func() *counter.Memory
	floods    *floods // nil if they are not wanted
	lastID    atomic.Int64
	admission admission
	desks     desks
}

// Answer is a decision, or the reason why none could be reached.
type Answer struct {
	Decision wire.Decision
	Err      error
	// Refusing holds the index in Decision.Limits of each policy that refused or, in shadow, would have.
	Refusing []int
	// Banned holds the index of each of those whose refusal is a ban.
	Banned []int
	// Repeat is true if the request's id had been seen, and nothing was changed.
	Repeat bool
}

// New returns a limiter.
func New(config Config) *Limiter {
	config.Deadline = cmp.Or(config.Deadline, DefaultDeadline)
	if config.Clock == nil {
		config.Clock = time.Now
	}
	if config.Replicas == nil {
		config.Replicas = func() int { return 1 }
	}
	l := &Limiter{config: config, local: sync.OnceValue(func() *counter.Memory { return counter.NewBoundedMemory(maxLocalKeys) })}
	l.admission.window = config.Deadline / 5
	if config.Floods {
		l.floods = &floods{seed: maphash.MakeSeed()}
	}
	l.lastID.Store(rand.Int64N(1<<51) * 2) //nolint:gosec // the ids need only differ between replicas
	return l
}

// newID returns an even number that fits a double, and is above the last.
func (l *Limiter) newID() int64 { return l.lastID.Add(2) }

// Now returns the limiter's time.
func (l *Limiter) Now() int64 { return l.config.Clock().UnixMilli() }

// decide takes consumes, peeks and records through the stores together.
func (l *Limiter) decide(ctx context.Context, run []*attempt) {
	if len(run) == 0 {
		return
	}
	// A little of the deadline is kept for writing the answer.
	deadline := time.Now().Add(l.config.Deadline - l.config.Deadline/20)
	for round := run; len(round) > 0; {
		if asked := l.floods.screen(round); len(asked) > 0 {
			l.count(asked)
			l.confirm(deadline, asked)
			l.repair(deadline, asked)
			l.floods.learn(asked)
		}
		var next []*attempt
		for _, a := range round {
			if (a.again || a.nextShard()) && a.tries < maxTries && l.hasTime(deadline) {
				next = append(next, a.restart())
			}
		}
		round = next
	}
	l.strike(ctx, deadline, run)
	for _, a := range run {
		a.render()
	}
}

// maxTries bounds how often a request goes round again, after a repair or to try another shard.
const maxTries = 2

// hasTime reports whether a call to the runner would end before the deadline, even if it hung.
func (l *Limiter) hasTime(deadline time.Time) bool { return time.Until(deadline) > l.config.Deadline/2 }

func (l *Limiter) isDurable(it *counter.Item) bool {
	return it.Policy.Durable && l.config.Ledger != nil
}

func (l *Limiter) isVolatile(it *counter.Item) bool { return !l.isDurable(it) }

type counterID struct {
	series int64
	key    policy.Key
}

// ErrOverloaded is the error of a request that was turned away, and charged nothing.
var ErrOverloaded = ledger.ErrOverloaded
