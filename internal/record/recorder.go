package record

import (
	"cmp"
	"context"
	"hash/maphash"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

const (
	recordEvery   = time.Second
	recordTimeout = 20 * time.Second
	// maxTotals bounds the counts, one for each name and minute, that wait for the database.
	maxTotals = 200_000
	// Up to eagerTotals counts are written with every batch. More than that wait until that many a batch is the mean.
	eagerTotals = 200
	// In any hour, so many actions that have a policy are counted by name, and as many that have none.
	maxActions = 500
	// partRows bounds each sort of detail in one transaction.
	partRows = 500
	// maxWaitingBytes bounds the detail that waits for the database.
	maxWaitingBytes = 32 << 20
)

// Recorder writes what was decided, behind the answer. Its totals are exact. Its detail is whole at
// ordinary rates, and beyond them is folded, so that memory and writes stay bounded. It goes by the
// events' own time, and is safe for concurrent use.
type Recorder struct {
	store *store.Store
	id    int64

	mu        sync.Mutex
	latest    int64
	totals    map[store.TotalID]*store.Counts
	actions   actionNames
	decisions []store.Decision
	serial    int64
	bytes     int
	// Each sort of decision has its own allowance, so that a flood of one does not crowd out the others.
	allows, refusals, repeats allowance
	tallies                   tallies
	links                     links

	// flushing is a lock that can be given up on. Only its holder touches the fields below it.
	flushing chan struct{}
	batch    int64
	// unsure holds the recordings still to store, of which the first may have been.
	unsure []store.Recording
	// held is how many batches have passed the totals over.
	held int
}

// Answer is what a request came to, as the limiter reports it.
type Answer struct {
	// Decision is nil if the request failed.
	Decision         *wire.Decision
	Refusing, Banned []int
}

// NewRecorder returns a recorder that stores nothing until it is run or flushed.
func NewRecorder(s *store.Store) *Recorder {
	id, seed := rand.Int64N(1<<62), maphash.MakeSeed() //nolint:gosec // the ids need only differ between replicas
	return &Recorder{store: s, id: id, serial: id, totals: map[store.TotalID]*store.Counts{}, flushing: make(chan struct{}, 1),
		tallies: tallies{seed: seed, byHash: map[uint64]*tally{}}, links: links{seed: seed}}
}

// See takes note of an answer that was not a repeat. It keeps neither pointer, and passes peeks over.
func (r *Recorder) See(e *request.Event, a Answer) {
	adjusts := request.Adjusts(e.Op)
	if e.Op == wire.OpPeek || adjusts && a.Decision == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = max(r.latest, e.At)
	d := a.Decision
	if d == nil {
		r.actionTotal(e, false).Failed++
		return
	}
	budget, whole := &r.allows, true
	for i := range d.Limits {
		limit, refuses := &d.Limits[i], a.refuses(i)
		if kind, notable := tallyKind(e, d, limit, refuses); notable {
			known, counted := r.tallies.add(kind, e.At, limit)
			if whole = whole && counted; refuses && !known {
				budget = &r.refusals
			} else if refuses && budget == &r.allows {
				budget = &r.repeats
			}
		}
	}
	whole = r.keep(budget, e, a) && whole
	if !adjusts {
		r.count(e, a, r.links.add(e) && whole)
	}
}

// refuses reports whether the policy at this index of the limits refused, or would have.
func (a Answer) refuses(i int) bool {
	d := a.Decision
	return slices.Contains(a.Refusing, i) || !d.Allowed && d.Policy == d.Limits[i].Policy
}

func (r *Recorder) count(e *request.Event, a Answer, whole bool) {
	d := a.Decision
	common := store.Counts{Decisions: 1, Allowed: one(d.Allowed), Degraded: one(d.Degraded), Folded: one(!whole)}
	action := common
	action.Refused, action.NoPolicy = one(!d.Allowed), one(d.Reason == wire.ReasonNoPolicy)
	for i := range d.Limits {
		own, limit := common, &d.Limits[i]
		if a.refuses(i) {
			own.Refused, own.Shadow = one(!limit.Shadow), one(limit.Shadow)
			action.Shadow |= own.Shadow
		}
		r.total(store.TotalID{Name: limit.Policy, At: store.Floor(e.At, store.Minute), Policy: true}).Add(own)
	}
	r.actionTotal(e, action.NoPolicy > 0).Add(action)
}

func one(counts bool) int64 {
	if counts {
		return 1
	}
	return 0
}

// total returns the counts to add to. Past the bound, they are thrown away.
func (r *Recorder) total(id store.TotalID) *store.Counts {
	counts := r.totals[id]
	if counts == nil {
		if counts = new(store.Counts); len(r.totals) < maxTotals {
			id.Name = strings.Clone(id.Name)
			r.totals[id] = counts
		}
	}
	return counts
}

func (r *Recorder) actionTotal(e *request.Event, unknown bool) *store.Counts {
	id := store.TotalID{Name: e.Action, At: store.Floor(e.At, store.Minute)}
	if counts := r.totals[id]; counts != nil {
		return counts
	}
	if !r.actions.admit(e, unknown) {
		id.Name = store.OtherActions
	}
	return r.total(id)
}

// actionNames are the actions that are counted by name in the current hour: those with a policy, and those without.
type actionNames struct {
	hour  int64
	names [2]map[string]bool
}

func (n *actionNames) admit(e *request.Event, unknown bool) bool {
	if hour := e.At/store.Hour + 1; hour > n.hour {
		*n = actionNames{hour, [2]map[string]bool{{}, {}}}
	}
	names := n.names[one(unknown)]
	if len(names) < maxActions && !names[e.Action] {
		names[strings.Clone(e.Action)] = true
	}
	return names[e.Action]
}

// keep copies a decision if there is room for it.
func (r *Recorder) keep(budget *allowance, e *request.Event, a Answer) bool {
	if r.bytes > maxWaitingBytes || !budget.take(e.At, detailPace) {
		return false
	}
	r.serial++
	d := a.Decision
	kept := store.Decision{RawAttrs: request.FormatAttrs(e.Attrs), Serial: r.serial, Allowed: d.Allowed,
		Event: request.Event{At: e.At, Request: wire.Request{Op: cmp.Or(e.Op, wire.OpConsume), Action: strings.Clone(e.Action),
			Subject: strings.Clone(e.Subject), ID: strings.Clone(e.ID), MaxWaitMS: e.MaxWaitMS, Partial: e.Partial}},
		Verdict: store.Verdict{Retry: d.RetryAfterMS, Degraded: d.Degraded, Resets: slices.Clone(e.Policy), Marks: make([]store.Mark, len(d.Limits))}}
	if d.Reason != wire.ReasonOK {
		kept.Reason = d.Reason
	}
	if e.Cost != nil {
		kept.Cost = new(*e.Cost)
	}
	size := 256 + len(kept.RawAttrs) + len(e.Action) + len(e.Subject) + len(e.ID)
	for i := range d.Limits {
		limit := &d.Limits[i]
		kept.Marks[i] = store.Mark{Policy: limit.Policy, Version: limit.Version, Key: slices.Clone(limit.Key), Used: limit.Used,
			Refuses: a.refuses(i), Banned: slices.Contains(a.Banned, i), Shadow: limit.Shadow}
		if limit.Limit != nil {
			kept.Marks[i].Limit = new(*limit.Limit)
		}
		for _, part := range limit.Key {
			size += 64 + len(part)
		}
	}
	budget.spend(size / 1024)
	r.decisions, r.bytes = append(r.decisions, kept), r.bytes+size
	return true
}

// Run stores what is seen, about once a second, until ctx ends. Flush stores the rest.
func (r *Recorder) Run(ctx context.Context, log *slog.Logger) {
	every(ctx, recordEvery, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, recordTimeout)
		defer cancel()
		if err := r.flush(ctx, false); fault.KindOf(err) == fault.Unavailable {
			log.Debug("the record of recent decisions waits for the database", "error", err)
		} else if err != nil {
			log.Error("a batch of recent decisions could not be recorded", "error", err)
		}
	})
}

// Flush stores everything that was seen before it was called. After an outage, a later call stores it once.
func (r *Recorder) Flush(ctx context.Context) error { return r.flush(ctx, true) }

func (r *Recorder) flush(ctx context.Context, all bool) error {
	select {
	case r.flushing <- struct{}{}:
		defer func() { <-r.flushing }()
	case <-ctx.Done():
		return fault.Unavailable.Errorf("the database is unavailable: recording takes too long")
	}
	if err := r.save(ctx); err != nil {
		return err
	}
	r.unsure = r.take(all)
	return r.save(ctx)
}

// save gives up on a recording only if the database refuses it.
func (r *Recorder) save(ctx context.Context) (refusal error) {
	for ; len(r.unsure) > 0; r.unsure = r.unsure[1:] {
		err := r.store.SaveRecording(ctx, &r.unsure[0])
		if fault.KindOf(err) == fault.Unavailable {
			return err
		}
		refusal = cmp.Or(refusal, err)
	}
	r.unsure = nil
	return refusal
}

// take returns what there is to store, in parts small enough that a decision can wait for one.
func (r *Recorder) take(all bool) (parts []store.Recording) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rest := store.Recording{Decisions: r.decisions, Tallies: r.tallies.take(), Links: r.links.pending}
	r.decisions, r.bytes, r.links.pending = nil, 0, nil
	if r.held++; all || len(r.totals) <= r.held*eagerTotals || r.held == 10 {
		rest.Totals, r.totals, r.held = r.totals, map[store.TotalID]*store.Counts{}, 0
	}
	for ; len(rest.Totals)+len(rest.Decisions)+len(rest.Tallies)+len(rest.Links) > 0; rest.Totals = nil {
		r.batch++
		parts = append(parts, store.Recording{Recorder: r.id, Batch: r.batch, At: r.latest, Totals: rest.Totals,
			Decisions: cut(&rest.Decisions), Tallies: cut(&rest.Tallies), Links: cut(&rest.Links)})
	}
	return parts
}

// cut takes one part's rows off the front of a list.
func cut[T any](rows *[]T) (front []T) {
	n := min(len(*rows), partRows)
	front, *rows = (*rows)[:n], (*rows)[n:]
	return front
}
