package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// The types of alert.
const (
	BanEvent      = "ban.started"
	SpikeEvent    = "refusals.spiked"
	FindingsEvent = "audit.found"
	// TestEvent is sent only when asked for.
	TestEvent = "webhook.test"
)

// Events lists the types that a webhook may choose among.
var Events = []string{BanEvent, SpikeEvent, FindingsEvent}

const (
	alertEvery   = time.Second
	alertTimeout = 30 * time.Second
	bansStep     = 1000
	// DefaultSpikeMin is how many refusals by one policy in a minute it takes, at least, to make a spike.
	DefaultSpikeMin = 100
	// spikeFactor is how many times the mean of the hour before it takes too.
	spikeFactor = 5
	// alertFindings bounds the findings that one alert lists.
	alertFindings = 50
)

// alert returns the delivery of an event. Whichever replica sees the event gives it the same identity.
func (a *Auditor) alert(event string, identity, data any) store.Delivery {
	now, sum := a.now(), sha256.Sum256(fmt.Append(nil, event, " ", identity))
	return store.Delivery{ID: fmt.Sprintf("msg_%x", sum[:16]), Event: event, At: now, Body: encode(struct {
		Type      string    `json:"type"`
		Timestamp wire.Time `json:"timestamp"`
		Data      any       `json:"data"`
	}{event, wire.UnixMilli(now), data})}
}

// Alert queues what there is to tell of, and sends what is due.
func (a *Auditor) Alert(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, alertTimeout)
	defer cancel()
	webhooks, err := a.store.View().Webhooks(ctx)
	failures := make([]error, len(webhooks))
	var all sync.WaitGroup
	for i := range webhooks {
		w := &webhooks[i]
		failures[i] = cmp.Or(a.queueBans(ctx, w), a.queueSpikes(ctx, w))
		// A receiver that is slow must not hold up the others.
		all.Go(func() { failures[i] = cmp.Or(failures[i], a.deliver(ctx, w)) })
	}
	all.Wait()
	return errors.Join(append(failures, err)...)
}

type banAlert struct {
	Policy string    `json:"policy"`
	Key    []string  `json:"key"`
	From   wire.Time `json:"from"`
	Until  wire.Time `json:"until,omitzero"`
	Author string    `json:"author"`
	Reason string    `json:"reason"`
}

func (a *Auditor) queueBans(ctx context.Context, w *store.Webhook) error {
	// Deliveries must not wait for the management lock. A ban that this leaves out is found in a later round.
	if err := a.store.TryPublishBans(ctx); err != nil {
		return err
	}
	entries, err := a.store.BansAfter(ctx, w.LastEntry, bansStep)
	if len(entries) == 0 {
		return err
	}
	var alerts []store.Delivery
	for _, e := range entries {
		if w.LastEntry = e.ID; e.Verb == "lift" || e.Shadow || e.Key == nil || !slices.Contains(w.Events, BanEvent) {
			continue
		}
		ban := banAlert{Policy: e.Name, Key: e.Key.Parts(), From: wire.UnixMilli(e.From), Author: e.Author, Reason: e.Reason}
		if e.Until < policy.Forever {
			ban.Until = wire.UnixMilli(e.Until)
		}
		alerts = append(alerts, a.alert(BanEvent, [2]int64{e.ID, e.At}, ban))
	}
	return a.store.Enqueue(ctx, w, alerts)
}

type spikeAlert struct {
	Policy  string    `json:"policy"`
	Minute  wire.Time `json:"minute"`
	Refused int64     `json:"refused"`
	// Usual is the mean of the hour before.
	Usual int64 `json:"usual"`
}

// queueSpikes looks at the last few minutes, and tells of a policy at most once in an hour of the clock.
func (a *Auditor) queueSpikes(ctx context.Context, w *store.Webhook) error {
	if !slices.Contains(w.Events, SpikeEvent) {
		return nil
	}
	minute := store.Floor(a.now(), store.Minute)
	recent, err := a.store.Totals(ctx, store.TotalsQuery{Span: policy.Span{From: minute - 2*store.Minute, Until: minute + store.Minute}, Policies: true, Step: store.Minute})
	var alerts []store.Delivery
	for _, t := range recent {
		if t.Refused < w.SpikeMin {
			continue
		}
		before, err := a.store.Totals(ctx, store.TotalsQuery{Span: policy.Span{From: t.At - store.Hour, Until: t.At}, Policies: true, Names: []string{t.Name}})
		if err != nil {
			return err
		}
		spike := spikeAlert{Policy: t.Name, Minute: wire.UnixMilli(t.At), Refused: t.Refused}
		if len(before) > 0 {
			spike.Usual = before[0].Refused / 60
		}
		if spike.Refused >= spikeFactor*spike.Usual {
			alerts = append(alerts, a.alert(SpikeEvent, []any{t.Name, t.At / store.Hour}, spike))
		}
	}
	if len(alerts) == 0 {
		return err
	}
	return a.store.Enqueue(ctx, w, alerts)
}

type findingsAlert struct {
	Audit string `json:"audit"`
	// Count is how many are new. Findings lists the gravest of them.
	Count    int       `json:"count"`
	Findings []Finding `json:"findings"`
}

// announce queues the new findings of the run that followed the one with this ID.
func (a *Auditor) announce(ctx context.Context, follows int64, fresh []Finding) error {
	if fresh = slices.DeleteFunc(fresh, func(f Finding) bool { return f.Severity == Notice }); len(fresh) == 0 {
		return nil
	}
	name := fresh[0].Audit
	alert := a.alert(FindingsEvent, []any{name, follows}, findingsAlert{name, len(fresh), fresh[:min(len(fresh), alertFindings)]})
	webhooks, err := a.store.View().Webhooks(ctx)
	for i := range webhooks {
		if slices.Contains(webhooks[i].Events, FindingsEvent) {
			err = cmp.Or(err, a.store.Enqueue(ctx, &webhooks[i], []store.Delivery{alert}))
		}
	}
	return err
}

// Ping queues a test alert for a webhook.
func (a *Auditor) Ping(ctx context.Context, w *store.Webhook) (store.Delivery, error) {
	alert := a.alert(TestEvent, time.Now().UnixNano(), map[string]string{"webhook": w.Name})
	alert.State, alert.Next = store.Pending, alert.At
	return alert, a.store.Enqueue(ctx, w, []store.Delivery{alert})
}
