package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Off is the schedule of an audit that runs only by hand.
const Off = "off"

// catchUpEvery is how often a replica looks for a period that nobody has claimed.
const catchUpEvery = 10 * time.Second

// audit is one of the scheduled jobs.
type audit struct {
	name, description, spec string
	check                   func(*pass, context.Context) error
	schedule                cron.Schedule // nil if it is off
}

type audits []*audit

// plan lists the audits, each with its default schedule or the one chosen for it.
func plan(chosen map[string]string) (all audits, err error) {
	all = audits{
		{name: "reconcile", spec: "7 * * * *", check: (*pass).reconcile,
			description: "Compares Redis with the ledger, repairs drift and missing expiries, and reports an unsafe eviction setting."},
		{name: "verify", spec: "20 3 * * *", check: (*pass).verify,
			description: "Checks, from the charges alone, that no consume was admitted past a durable cap."},
		{name: "abuse", spec: "10 0 * * *", check: (*pass).abuse,
			description: "Names the keys that stand out in the reports of the last day."},
		{name: "hygiene", spec: "40 * * * *", check: (*pass).hygiene,
			description: "Finds policies that match nothing, actions with no policy, and overrides about to end."},
		{name: "retention", spec: "50 4 * * *", check: (*pass).retention,
			description: "Drops old detail, but never a charge that still counts."},
	}
	for name, spec := range chosen {
		x, err := all.named(name)
		if err != nil {
			return nil, fmt.Errorf("--audit: %w", err)
		}
		x.spec = strings.TrimSpace(spec)
	}
	for _, x := range all {
		if x.schedule, err = parseSchedule(x.spec); err != nil {
			return nil, fmt.Errorf("--audit: the schedule of %s must be off, a cron expression such as '0 3 * * *', or one such as '@every 6h': %w", x.name, err)
		}
	}
	return all, nil
}

func parseSchedule(spec string) (cron.Schedule, error) {
	if spec == Off {
		return nil, nil
	}
	if !strings.HasPrefix(spec, "CRON_TZ=") && !strings.HasPrefix(spec, "TZ=") {
		spec = "CRON_TZ=UTC " + spec
	}
	schedule, err := cron.ParseStandard(spec + " ") // the parser panics on a zone that no space follows
	if every, ok := schedule.(cron.ConstantDelaySchedule); ok {
		if every.Delay <= time.Second { // the parser makes a second of anything less, even of 0
			return nil, errors.New("@every needs 2s or more")
		}
		return aligned(every.Delay), nil
	}
	if fields, ok := schedule.(*cron.SpecSchedule); ok && fields.Location == time.Local {
		return nil, errors.New("replicas may not agree on the zone Local; name one, such as Europe/Berlin")
	}
	if err == nil && schedule.Next(time.Now()).IsZero() {
		err = errors.New("that day never comes")
	}
	return schedule, err
}

// aligned is @every, at instants on which all replicas agree.
type aligned time.Duration

func (d aligned) Next(t time.Time) time.Time {
	return t.Truncate(time.Duration(d)).Add(time.Duration(d))
}

// lastDue returns the latest instant of a schedule that is not after now, or 0.
func lastDue(schedule cron.Schedule, now time.Time) int64 {
	for back := time.Second; back < 10*365*24*time.Hour; back *= 2 {
		due := int64(0)
		for t := schedule.Next(now.Add(-back)); !t.IsZero() && !t.After(now); t = schedule.Next(t) {
			due = t.UnixMilli()
		}
		if due != 0 {
			return due
		}
	}
	return 0
}

// Run starts the audits when they are due, and sends alerts, until ctx ends.
func (a *Auditor) Run(ctx context.Context) {
	// Recover must be innermost, or a panic would leave its job marked as running for good.
	logger := cron.PrintfLogger(slog.NewLogLogger(a.config.Log.Handler(), slog.LevelError))
	job := func(what string, pass func(context.Context) error) cron.Job {
		return cron.NewChain(cron.SkipIfStillRunning(cron.DiscardLogger), cron.Recover(logger)).Then(cron.FuncJob(func() {
			if err := pass(ctx); err != nil {
				a.config.Log.Debug(what+" must wait", "error", err)
			}
		}))
	}
	clock, due := cron.New(), job("audits", a.RunDue)
	clock.Schedule(cron.Every(catchUpEvery), due)
	for _, x := range a.audits {
		if x.schedule != nil {
			clock.Schedule(x.schedule, due)
		}
	}
	clock.Schedule(cron.Every(alertEvery), job("alerts", a.Alert))
	clock.Start()
	<-ctx.Done()
	<-clock.Stop().Done()
}

// RunDue runs, one after another, each audit whose latest period no replica has claimed.
// However many periods were missed, it runs once.
func (a *Auditor) RunDue(ctx context.Context) error {
	if err := a.store.ReapJobs(ctx, a.now()); err != nil {
		return err
	}
	for _, x := range a.audits {
		if x.schedule == nil {
			continue
		}
		due := lastDue(x.schedule, time.UnixMilli(a.now()))
		last, err := a.store.LastPeriod(ctx, x.name)
		if err != nil {
			return err
		}
		if due <= last {
			continue
		}
		_, ended, err := a.startRun(ctx, x, due, system.Name)
		if err != nil {
			return err
		}
		if ended != nil {
			select {
			case <-ended:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}
