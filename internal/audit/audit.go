// Package audit looks back at what was decided: it explains one subject, draws up reports, runs the
// scheduled audits and back-tests, sends alerts, and erases a subject. Its types are wire types.
// It checks no roles, but shows a caller only what concerns that caller's actions.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/durable"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/record"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// DefaultRetention is how long detail is kept unless Settings says otherwise.
const DefaultRetention = 30 * 24 * time.Hour

// maxReaders is how many reports a replica draws up at once, so that decisions keep their connections.
const maxReaders = 2

// Settings is what an operator may choose. Its zero value is the defaults.
type Settings struct {
	// Retention is how long detail is kept.
	Retention time.Duration
	// Schedules gives audits, by name, a cron expression or "off" in place of their default.
	Schedules map[string]string
}

// Config is what an Auditor works with. Only Settings and Log may be left out.
type Config struct {
	Settings
	Store    *store.Store
	Catalog  *catalog.Catalog
	Limiter  *limiter.Limiter
	Stores   *durable.Stores
	Recorder *record.Recorder
	Keyspace counter.Keyspace
	Log      *slog.Logger
}

// Auditor is one replica's share of the work. It is safe for concurrent use, and must be closed.
type Auditor struct {
	config    Config
	store     *store.Store
	audits    audits
	readers   chan struct{}
	backtests chan struct{}
	sender    *http.Client

	// life ends when the auditor is closed, and with it the jobs.
	life context.Context // it is the auditor's own, not a call's
	end  context.CancelFunc
	jobs sync.WaitGroup
}

// Check says what is wrong with the settings, if anything.
func (s Settings) Check() error {
	if s.Retention != 0 && s.Retention < 24*time.Hour {
		return fmt.Errorf("--retention must be at least a day, not %v", s.Retention)
	}
	_, err := plan(s.Schedules)
	return err
}

// New returns an auditor that does nothing unasked until it is run. The settings must have passed Check.
func New(c Config) *Auditor {
	c.Retention, c.Log = cmp.Or(c.Retention, DefaultRetention), cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	a := &Auditor{config: c, store: c.Store, sender: newSender(), readers: make(chan struct{}, maxReaders), backtests: make(chan struct{}, maxBacktests)}
	a.audits, _ = plan(c.Schedules)
	a.life, a.end = context.WithCancel(context.Background())
	return a
}

// Close interrupts the jobs under way, and waits until they have said so.
func (a *Auditor) Close() {
	a.end()
	a.jobs.Wait()
}

func (a *Auditor) now() int64 { return a.config.Limiter.Now() }

// cutoff returns the instant before which detail is dropped.
func (a *Auditor) cutoff() int64 { return a.now() - a.config.Retention.Milliseconds() }

// system is the caller of what freqcap does by itself.
var system = &catalog.Caller{Name: store.SystemAuthor, Role: catalog.RoleAdmin}

// scope is what one caller may see of the policies in force.
type scope struct {
	*catalog.Caller
	set *policy.Set
}

// scopeOf also stores what this replica has recorded, so that a caller finds the call that it has just made.
func (a *Auditor) scopeOf(ctx context.Context, caller *catalog.Caller) (scope, error) {
	err := a.config.Catalog.Refresh(ctx)
	if fault.KindOf(err) != fault.Unavailable {
		err = a.config.Recorder.Flush(ctx)
	}
	return scope{caller, a.config.Catalog.Policies()}, err
}

// sees reports whether the caller covers a policy. Only an unrestricted one covers a deleted policy, or no policy.
func (s scope) sees(name string) bool {
	if p := s.set.Named(name); p != nil {
		return s.Covers(p.Spec.Action)
	}
	return s.Covers(nil)
}

// policies returns the one policy that was asked for, or else those that the caller sees: nil for all.
func (s scope) policies(name string) ([]string, error) {
	switch {
	case name != "" && (s.set.Named(name) == nil || !s.sees(name)):
		return nil, fault.NotFound.Errorf("there is no policy named %.200q", name)
	case name != "":
		return []string{name}, nil
	case s.Covers(nil):
		return nil, nil
	}
	names := []string{}
	for _, p := range s.set.All() {
		if s.sees(p.Name) {
			names = append(names, p.Name)
		}
	}
	return names, nil
}

// Span is the half-open stretch of time that is asked about. Until defaults to now.
type Span struct {
	From  wire.Time `json:"from,omitzero"`
	Until wire.Time `json:"until,omitzero"`
}

// maxSpan bounds a span, and is how long hourly totals are kept.
const maxSpan = 400 * store.Day

// resolve fills in the defaults, and widens the span to whole grains.
func (s Span) resolve(now, length, grain int64) (policy.Span, error) {
	until := now + 1
	if !s.Until.IsZero() {
		until = s.Until.UnixMilli()
	}
	from := until - length
	if !s.From.IsZero() {
		from = s.From.UnixMilli()
	}
	switch {
	case from >= until:
		return policy.Span{}, fault.Invalid.Errorf("from must be earlier than until, which defaults to now")
	case until-from > maxSpan || from < 0:
		return policy.Span{}, fault.Invalid.Errorf("a span covers at most %d days, none of them before 1970", maxSpan/store.Day)
	}
	return widen(policy.Span{From: from, Until: until}, grain), nil
}

func widen(s policy.Span, grain int64) policy.Span {
	return policy.Span{From: store.Floor(s.From, grain), Until: store.Floor(s.Until+grain-1, grain)}
}

func spanOf(s policy.Span) Span { return Span{wire.UnixMilli(s.From), wire.UnixMilli(s.Until)} }

// pacer makes a long job rest for as long as it works, so that it never takes more than half a core.
type pacer struct{ since time.Time }

func newPacer() *pacer { return &pacer{time.Now()} }

// rest returns an error once ctx has ended.
func (p *pacer) rest(ctx context.Context) error {
	if worked := time.Since(p.since); worked > 10*time.Millisecond {
		select {
		case <-ctx.Done():
		case <-time.After(min(worked, time.Second)):
		}
		p.since = time.Now()
	}
	return ctx.Err()
}
