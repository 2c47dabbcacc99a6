// Package demo fills an empty installation with the cookbook's policies and a week of generated
// traffic. Every request goes through the real engine, on a clock that the demo drives.
package demo

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/freqcap/freqcap/examples/cookbook"
	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// batchSize is how many requests are decided, and then recorded, together.
	batchSize = 500
	pollEvery = 100 * time.Millisecond
)

// Clock is the real time, except while Fill drives it. Its zero value is ready for use.
type Clock struct{ driven atomic.Int64 }

// Now returns the time.
func (c *Clock) Now() time.Time {
	if ms := c.driven.Load(); ms != 0 {
		return time.UnixMilli(ms)
	}
	return time.Now()
}

// Service is what the demo fills. All of it must read the time from Clock.
type Service struct {
	Clock   *Clock
	Admin   *admin.Admin
	Limiter *limiter.Limiter
	// Flush stores what has been recorded so far.
	Flush func(context.Context) error
}

// The keys that the history names.
var (
	product = &catalog.Caller{Name: "demo-product", Role: catalog.RoleEditor}
	support = &catalog.Caller{Name: "demo-support", Role: catalog.RoleSupport}
	analyst = &catalog.Caller{Name: "demo-analyst", Role: catalog.RoleSupport}
)

// deed is something that a person does during the week.
type deed struct {
	ago time.Duration
	do  func(context.Context) error
}

// Fill plays the week that ends now, runs the audits, and returns the number of requests. The clock is real afterwards.
func (s Service) Fill(ctx context.Context) (requests int, err error) {
	end := time.Now()
	events := traffic(end)
	requests = len(events)
	for _, d := range s.deeds() {
		at := end.Add(-d.ago).UnixMilli()
		n, _ := slices.BinarySearchFunc(events, at, func(e request.Event, at int64) int { return int(e.At - at) })
		if err = s.play(ctx, events[:n]); err == nil {
			s.Clock.driven.Store(at)
			events, err = events[n:], d.do(ctx)
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		err = s.play(ctx, events)
	}
	if s.Clock.driven.Store(0); err != nil {
		return 0, fmt.Errorf("generating the demo: %w", err)
	}
	return requests, s.runAudits(ctx)
}

func (s Service) play(ctx context.Context, events []request.Event) error {
	for batch := range slices.Chunk(events, batchSize) {
		s.Clock.driven.Store(batch[0].At)
		for i, answer := range s.Limiter.Batch(ctx, batch) {
			// A request that was refused left nothing to settle or refund.
			if answer.Err != nil && !request.Adjusts(batch[i].Op) {
				return answer.Err
			}
		}
		if err := s.Flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

// deeds lists what people do, earliest first.
func (s Service) deeds() []deed {
	exception := func(policyName, key, length, reason string) admin.Exception {
		return admin.Exception{Target: admin.Target{Policy: policyName, Key: admin.Parts{key}}, For: length, Reason: reason}
	}
	comments := policy.Spec{Name: "comments-hourly", Description: "Slows down comment spam.", Action: []string{"post_comment"},
		Limit: 20, Per: "1h", Algorithm: policy.Sliding, Mode: policy.Shadow, Message: "评论太频繁，请稍后再试。"}
	put := func(limit policy.Amount, replaces int, reason string) func(context.Context) error {
		return func(ctx context.Context) error {
			comments.Limit = limit
			_, err := s.Admin.PutPolicy(ctx, product, comments, replaces, admin.Options{Reason: reason})
			return err
		}
	}
	return []deed{
		{week + time.Hour, s.setUp},
		{5 * day, put(20, 0, "See what a cap on comments would do")},
		{3 * day, put(8, 1, "20 lets too much spam through")},
		{2 * day, func(ctx context.Context) error {
			_, err := s.Admin.SetOverride(ctx, support, admin.Override{Limit: new(policy.Amount(500_000)),
				Exception: exception("llm-tokens-month", "u1007", "3d", "Trying the pro plan")})
			return err
		}},
		{5 * time.Hour, func(ctx context.Context) error {
			_, err := s.Admin.SetBan(ctx, analyst, admin.Ban{Exception: exception("api-points", scraper, "30d", "Scrapes the catalogue")})
			return err
		}},
	}
}

func (s Service) setUp(ctx context.Context) error {
	for _, holder := range []*catalog.Caller{product, support, analyst, {Name: "demo-website", Role: catalog.RoleCaller}} {
		owner := &catalog.Caller{Name: admin.StartupKeyName, Role: catalog.RoleAdmin}
		if _, err := s.Admin.CreateKey(ctx, owner, admin.NewKey{Name: holder.Name, Role: holder.Role}); err != nil {
			return err
		}
	}
	names, _ := fs.Glob(cookbook.Files, "*.yaml") // the pattern is well formed
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.yaml") }) {
		file, err := cookbook.Files.ReadFile(name)
		if err == nil {
			_, err = s.Admin.Apply(ctx, product, file, false, admin.Options{Reason: "From the cookbook"})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s Service) runAudits(ctx context.Context) error {
	audits, err := s.Admin.Audits(ctx, product)
	for _, a := range audits.Items {
		run, err := s.Admin.RunAudit(ctx, product, a.Name)
		for fault.KindOf(err) == fault.Conflict { // a scheduled run, which began before the week was over
			time.Sleep(pollEvery)
			run, err = s.Admin.RunAudit(ctx, product, a.Name)
		}
		for err == nil && run.State == audit.Running {
			time.Sleep(pollEvery)
			run, err = s.Admin.AuditRun(ctx, product, a.Name, run.ID)
		}
		if err != nil {
			return fmt.Errorf("running the %s audit: %w", a.Name, err)
		}
	}
	return err
}
