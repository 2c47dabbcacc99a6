package audit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/durable"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/replay"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/words"
	"github.com/freqcap/freqcap/wire"
)

const (
	// maxTrialKeys bounds the live counters of each replay, and the subjects.
	maxTrialKeys = 2_000_000
	// sliceRows bounds the recorded calls that are read at once.
	sliceRows   = 20_000
	maxAffected = 100
	maxFailures = 10
)

// The two sides of a trial.
const (
	today = iota
	draft
)

// trial is a back-test under way.
type trial struct {
	*Auditor
	scope
	task
	status Backtest

	span     policy.Span
	file     []byte
	zone     *time.Location
	catalogs [2]*catalog.Catalog
	engines  [2]*limiter.Limiter
	// replayed holds the patterns of the changed policies, and of those that share an action with one.
	replayed []string
	// involved names the policies that a replayed event may meet. Only they and their exceptions are loaded.
	involved []string
	pace     *pacer

	events, imported int64
	result           Result
	policyResults    map[string]*PolicyResult
	subjects         map[string]*fate
}

// fate is what became of one subject's events.
type fate struct {
	events int64
	// refused is by side, and only counts those that the other side allowed.
	refused, only [2]int64
}

var errTooBig = fault.Invalid.Errorf("the traffic has more than %d subjects or live counters; choose a shorter span", maxTrialKeys)

func (t *trial) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, backtestBudget, fault.Invalid.Errorf("it takes more than %v; choose a shorter span", backtestBudget))
	defer cancel()
	err := t.prepare(ctx)
	if err == nil && t.file != nil {
		err = t.replayFile(ctx)
	} else if err == nil {
		err = t.replayRecorded(ctx)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	t.conclude()
	return nil
}

func (t *trial) prepare(ctx context.Context) error {
	t.pace, t.subjects, t.policyResults = newPacer(), map[string]*fate{}, map[string]*PolicyResult{}
	for _, name := range t.status.Policies {
		t.policyResults[name] = &PolicyResult{Name: name}
	}
	var granted []store.Exception
	for _, bans := range []bool{false, true} {
		err := t.eachException(ctx, store.ExceptionFilter{Bans: bans, Policies: t.involved}, func(x *store.Exception) {
			if x.Kind != store.LadderBan { // the replay starts those itself
				granted = append(granted, *x)
			}
		})
		if err != nil {
			return err
		}
	}
	for side, policies := range t.catalogs {
		policies.Grant(granted)
		counts := durable.InMemory(policies, counter.NewBoundedMemory(maxTrialKeys))
		t.engines[side] = limiter.New(limiter.Config{Catalog: policies, Counts: counts, Deadline: time.Hour})
	}
	return nil
}

// replayFile reads the file once to check it and find its span, and then in time order.
func (t *trial) replayFile(ctx context.Context) error {
	t.span = policy.Span{From: policy.Forever}
	for e, err := range replay.Read(bytes.NewReader(t.file), t.zone) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		t.span = policy.Span{From: min(t.span.From, e.At), Until: max(t.span.Until, e.At+1)}
	}
	if t.span.Until == 0 {
		return fault.Invalid.Errorf("the file holds no events")
	}
	events, err := replay.InTimeOrder(ctx, bytes.NewReader(t.file), t.zone)
	if err != nil {
		return err
	}
	var batch []request.Event
	for e, err := range events {
		if err == nil && len(batch) == request.MaxBatch {
			err, batch = t.decide(ctx, batch), batch[:0]
		}
		if batch = append(batch, e.Event); err != nil {
			return err
		}
	}
	return t.decide(ctx, batch)
}

// replayRecorded reads the span in slices, whose width it fits to the traffic.
func (t *trial) replayRecorded(ctx context.Context) error {
	totals, err := t.store.Totals(ctx, store.TotalsQuery{Span: t.span})
	if err != nil {
		return err
	}
	actions := t.replayed
	if len(actions) > maxActions || slices.ContainsFunc(actions, func(a string) bool { return strings.Contains(a, "*") }) {
		actions = nil
	}
	for from, width := t.span.From, store.Hour; from < t.span.Until; {
		until := min(from+width, t.span.Until)
		calls, fits, err := t.store.Traffic(ctx, policy.Span{From: from, Until: until}, actions, sliceRows)
		if err != nil {
			return err
		}
		if !fits {
			width = max(1, (until-from)/4)
			continue
		}
		if from = until; len(calls) < sliceRows/8 {
			width = min(2*width, maxSpan)
		}
		for chunk := range slices.Chunk(calls, request.MaxBatch) {
			if err := t.decide(ctx, t.eventsOf(chunk)); err != nil {
				return err
			}
		}
	}
	t.noteGaps(totals)
	return nil
}

func (t *trial) eventsOf(calls []store.Decision) []request.Event {
	events := make([]request.Event, len(calls))
	for i := range calls {
		e := &events[i]
		*e = calls[i].Event
		e.Attrs, _ = request.ParseAttrs([]byte(calls[i].RawAttrs)) // freqcap wrote them
		if e.Policy = calls[i].Resets; e.Op == store.OpImport {
			if e.Op = wire.OpConsume; t.counts(e) {
				t.imported++
			}
		}
	}
	return events
}

func (t *trial) noteGaps(totals []store.Total) {
	r := &t.result
	counted, failed := int64(0), int64(0)
	for _, total := range totals {
		if policy.MatchAny(t.status.Actions, total.Name) {
			counted, failed = counted+total.Decisions, failed+total.Failed
		}
	}
	if r.Unseen = max(0, counted-t.events+t.imported); r.Unseen > 0 {
		t.note("The replay lacks %s of %s, folded under a flood or past retention: expect more refusals than shown.",
			words.Number(r.Unseen), words.Count(counted, "request"))
	}
	if failed > 0 {
		t.note("The replay lacks %s that failed with an error at the time.", words.Count(failed, "call"))
	}
	if t.span.From < t.cutoff() {
		t.note("Traffic from before %s is past retention.", words.Instant(t.cutoff()))
	}
}

func (t *trial) note(format string, args ...any) {
	t.result.Notes = append(t.result.Notes, fmt.Sprintf(format, args...))
}

// counts reports whether an event is one that the result is about.
func (t *trial) counts(e *request.Event) bool {
	return !request.Adjusts(e.Op) && e.Op != wire.OpPeek && policy.MatchAny(t.status.Actions, e.Action)
}

// decide takes some events through both engines.
func (t *trial) decide(ctx context.Context, events []request.Event) error {
	reached := events[len(events)-1].At
	events = slices.DeleteFunc(events, func(e request.Event) bool { return !policy.MatchAny(t.replayed, e.Action) })
	answers := [2][]limiter.Answer{t.engines[today].Batch(ctx, events), t.engines[draft].Batch(ctx, events)}
	for i := range events {
		if answers[today][i].Decision.Degraded || answers[draft][i].Decision.Degraded || len(t.subjects) > maxTrialKeys {
			return errTooBig
		}
		if t.counts(&events[i]) {
			t.tally(&events[i], [2]*limiter.Answer{&answers[today][i], &answers[draft][i]})
		}
	}
	t.mu.Lock()
	t.status.Events, t.status.Percent = t.events, int(99*(reached-t.span.From)/(t.span.Until-t.span.From))
	t.mu.Unlock()
	return t.pace.rest(ctx)
}

func (t *trial) tally(e *request.Event, answers [2]*limiter.Answer) {
	t.events++
	if r, err := &t.result, answers[draft].Err; err != nil && answers[today].Err == nil {
		if r.Failed++; len(r.Failures) < maxFailures && !slices.Contains(r.Failures, err.Error()) {
			r.Failures = append(r.Failures, err.Error())
		}
	}
	f := t.subjects[e.Subject]
	if f == nil {
		f = &fate{}
		t.subjects[strings.Clone(e.Subject)] = f
	}
	f.events++
	for side, answer := range answers {
		if answer.Err != nil {
			continue
		}
		if !answer.Decision.Allowed {
			if f.refused[side]++; answers[1-side].Decision.Allowed {
				f.only[side]++
			}
		}
		for i, limit := range answer.Decision.Limits {
			p, refuses := t.policyResults[limit.Policy], slices.Contains(answer.Refusing, i)
			switch {
			case p == nil:
			case side == draft:
				if p.Matched++; refuses {
					p.Draft++
				}
			case refuses:
				p.Today++
			}
		}
	}
}

func (s *Share) add(subject string, events int64) {
	if s.Events += events; events > 0 && subject != "" {
		s.Subjects++
	}
}

func (t *trial) conclude() {
	r := &t.result
	for subject, f := range t.subjects {
		r.Today.add(subject, f.refused[today])
		r.Draft.add(subject, f.refused[draft])
		r.NewlyAllowed.add(subject, f.only[today])
		r.NewlyRefused.add(subject, f.only[draft])
		if subject == "" {
			continue
		}
		if r.Subjects++; f.refused[draft] > 0 || f.only[today] > 0 {
			r.Who = append(r.Who, Affected{subject, f.events, f.refused[today], f.refused[draft]})
		}
	}
	change := func(a Affected) int64 { return max(a.Draft-a.Today, a.Today-a.Draft) }
	slices.SortFunc(r.Who, func(a, b Affected) int {
		return cmp.Or(cmp.Compare(change(b), change(a)), cmp.Compare(b.Draft, a.Draft), strings.Compare(a.Subject, b.Subject))
	})
	r.Who = slices.Clone(r.Who[:min(len(r.Who), maxAffected)])
	for _, name := range slices.Sorted(maps.Keys(t.policyResults)) {
		r.Policies = append(r.Policies, *t.policyResults[name])
	}
	if t.events == 0 {
		t.note("No traffic of %s was found.", strings.Join(t.status.Actions, ", "))
	} else {
		t.note("Both replays start from empty counters, and callers are taken to act the same whatever they are told.")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.status.Span, t.status.Percent, t.status.Result = spanOf(t.span), 100, r
}
