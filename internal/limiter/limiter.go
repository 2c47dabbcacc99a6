// Package limiter is the one decision path. It plans a request's counters from the policies, asks Counts how they
// stand, and renders the decision.
package limiter

import (
	"cmp"
	"context"
	"hash/maphash"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// DefaultDeadline is how long a decision may take when a store is down or hung.
const DefaultDeadline = 500 * time.Millisecond

// Config is what a Limiter decides with. Catalog and Counts are required.
type Config struct {
	Catalog  *catalog.Catalog
	Counts   Counts
	Clock    func() time.Time
	Deadline time.Duration
	// Floods has a counter that is being hammered refused from memory, for up to 250 ms at a time.
	Floods bool
	// Observe hears of every answer to a well-formed request. It must be quick, and keep neither pointer.
	Observe func(*request.Event, *Answer)
}

// Limiter decides requests. It is safe for concurrent use.
type Limiter struct {
	config    Config
	floods    *floods // nil if they are not wanted
	admission admission
	buffers   buffers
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
	l := &Limiter{config: config}
	l.admission.window = config.Deadline / 5
	if config.Floods {
		l.floods = &floods{seed: maphash.MakeSeed()}
	}
	return l
}

// Now returns the limiter's time.
func (l *Limiter) Now() int64 { return l.config.Clock().UnixMilli() }

// newDeadline returns when work that starts now must be done. A little time is kept for writing the answer.
func (l *Limiter) newDeadline() time.Time {
	return time.Now().Add(l.config.Deadline - l.config.Deadline/20)
}

// refreshPolicies learns of a change that the ledger knows and this replica does not yet.
func (l *Limiter) refreshPolicies(ctx context.Context, deadline time.Time) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	_ = l.config.Catalog.Refresh(ctx) // if it fails, the plans are found outdated again, and say so
}
