package audit

import (
	"context"
	"encoding/json/v2"
	"errors"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
)

// Erasure asks that a subject be forgotten. That gives it a fresh allowance, and lifts its bans.
type Erasure struct {
	Subject string
	// AnyKey also erases the counters that have this value in another part of their key, such as a phone number.
	AnyKey bool
	// Reason goes in the history, which does not name the subject.
	Reason string
}

// Erased counts what an erasure removed.
type Erased struct {
	// Counters includes the receipts of request ids.
	Counters int64 `json:"counters"`
	Charges  int64 `json:"charges"`
	// Anonymised charges were made to counters that others share. They still count, but name nobody.
	Anonymised int64 `json:"anonymised"`
	Exceptions int64 `json:"exceptions"`
	// Records are decisions, tallies, attribute values, samples, findings, alerts and back-tests.
	Records int64 `json:"records"`
	// LiveKeys were in Redis or, embedded, in memory.
	LiveKeys int64 `json:"live_keys"`
}

// eraser is an erasure under way.
type eraser struct {
	*Auditor
	Erasure
	// values are the subject, and what policies make of it in their keys.
	values []string
	// Each map gives the places in the keys of some versions at which a value stands for the subject.
	bySeries, byShape map[int64][]place
	byName            map[string][]place
	erased            Erased
}

type place struct {
	index, lead int
	value       string
}

// Erase removes a subject from every store, and writes that to the history. It is safe to repeat.
func (a *Auditor) Erase(ctx context.Context, author string, request Erasure) (Erased, error) {
	if err := CheckSubject(request.Subject); err != nil {
		return Erased{}, err
	}
	e := &eraser{Auditor: a, Erasure: request, values: []string{request.Subject}}
	if _, err := a.scopeOf(ctx, system); err != nil {
		return Erased{}, err
	}
	records := func(ctx context.Context) error { return e.records(ctx, author) }
	// The sweep stores the charges that wait in Redis, which would otherwise bring the subject back.
	steps := []func(context.Context) error{
		a.config.Stores.Sweep, e.findPlaces, e.ledger, e.liveKeys, e.findings, e.alerts, records,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return e.erased, outage(err)
		}
	}
	return e.erased, nil
}

// outage makes a fault of an outage of Redis, and returns any other error as it is.
func outage(err error) error {
	if errors.Is(err, counter.ErrUnavailable) || errors.Is(err, counter.ErrOverloaded) {
		return fault.Unavailable.Errorf("Redis is out of reach; try again later")
	}
	return err
}

// findPlaces tells the subject 42 from the post 42 by where each stands in a key.
func (e *eraser) findPlaces(ctx context.Context) error {
	versions, err := e.store.AllVersions(ctx)
	e.bySeries, e.byShape, e.byName = map[int64][]place{store.ReceiptSeries: {{value: e.Subject}}}, map[int64][]place{0: {{value: e.Subject}}}, map[string][]place{}
	for _, v := range versions {
		if e.byShape[v.Shape] != nil {
			continue
		}
		places := e.placesIn(v.Spec)
		e.bySeries[v.Series], e.byShape[v.Shape], e.byShape[-v.Series] = places, places, places
		e.byName[v.Spec.Name] = append(e.byName[v.Spec.Name], places...)
	}
	e.values = distinct(e.values)
	return err
}

// placesIn works out each part of a key alone, as the rest of the policy may need attributes, or be
// one that only another release can compile.
func (e *eraser) placesIn(spec policy.Spec) (places []place) {
	if spec.By == nil {
		return []place{{value: e.Subject}}
	}
	parts := make([]*policy.Policy, len(spec.By))
	for i := range parts {
		parts[i], _ = policy.Compile(policy.Spec{Name: spec.Name, Action: spec.Action, By: spec.By[i : i+1], Per: "1s", Algorithm: policy.Fixed}, policy.Stamp{})
	}
	lead := max(0, slices.IndexFunc(parts, func(p *policy.Policy) bool { return p != nil && p.PerSubject }))
	for i, part := range parts {
		if e.AnyKey || part != nil && part.PerSubject {
			places = append(places, place{i, lead, e.Subject})
		}
		if part != nil && !part.PerSubject {
			for _, key := range e.madeOfSubject(part) {
				value := key.Parts()[0]
				places, e.values = append(places, place{i, lead, value}), append(e.values, value)
			}
		}
	}
	return places
}

// madeOfSubject returns the keys that a policy makes of the subject with no attributes, less those that it makes of others too.
func (e *eraser) madeOfSubject(p *policy.Policy) []policy.Key {
	now := e.now()
	keysOf := func(subject string) []policy.Key {
		keys, _ := p.EvaluateKeys(&policy.Input{Action: p.Spec.Action[0], Subject: subject, Cost: 1, Now: now})
		return keys
	}
	others := keysOf("~" + e.Subject + "~")
	return slices.DeleteFunc(keysOf(e.Subject), func(key policy.Key) bool { return slices.Contains(others, key) })
}

func owns(places []place, key policy.Key) bool {
	parts := key.Parts()
	return slices.ContainsFunc(places, func(p place) bool { return p.index < len(parts) && parts[p.index] == p.value })
}

func (e *eraser) ledger(ctx context.Context) error {
	for _, value := range e.values {
		ids, err := e.store.CountersWith(ctx, value)
		if err != nil {
			return err
		}
		for _, id := range slices.DeleteFunc(ids, func(id store.CounterID) bool { return !owns(e.bySeries[id.Series], id.Key) }) {
			charges, err := e.store.EraseCounter(ctx, id)
			if err != nil {
				return err
			}
			e.erased.Counters, e.erased.Charges = e.erased.Counters+1, e.erased.Charges+charges
		}
	}
	shared, err := e.store.CountersChargedBy(ctx, e.Subject)
	for _, id := range shared {
		charges, err := e.store.Anonymise(ctx, id, e.Subject)
		if e.erased.Anonymised += charges; err != nil {
			return err
		}
	}
	return err
}

func (e *eraser) liveKeys(ctx context.Context) error {
	return e.config.Keyspace.Scan(ctx, func(names []string) error {
		deleted, err := e.config.Keyspace.Delete(ctx, slices.DeleteFunc(names, func(name string) bool {
			k, ok := counter.ParseName(name)
			places := e.byShape[k.Shape]
			return !ok || len(places) == 0 || !owns(places, k.Key(places[0].lead))
		}))
		e.erased.LiveKeys += deleted
		return err
	})
}

// isAbout reports whether a finding or an alert names the subject.
func (e *eraser) isAbout(l Lead) bool {
	return l.Key == nil && slices.Contains(e.values, l.Subject) || owns(e.byName[l.Policy], policy.KeyOf(l.Key...))
}

func (e *eraser) findings(ctx context.Context) error {
	for _, value := range e.values {
		rows, err := e.store.JobsNaming(ctx, value)
		if err != nil {
			return err
		}
		for i := range rows {
			r, err := runOf(&rows[i])
			if err != nil {
				return err
			}
			before := len(r.Findings)
			kept := slices.DeleteFunc(r.Findings, func(f Finding) bool { return e.isAbout(f.Lead) })
			if err := e.store.ReplaceFindings(ctx, r.ID, encode(kept)); err != nil {
				return err
			}
			e.erased.Records += int64(before - len(kept))
		}
	}
	return nil
}

func (e *eraser) alerts(ctx context.Context) error {
	for _, value := range e.values {
		rows, err := e.store.DeliveriesNaming(ctx, value)
		if err != nil {
			return err
		}
		for i := range rows {
			var alert struct {
				Data struct {
					Lead
					Findings []Lead `json:"findings"`
				} `json:"data"`
			}
			if err := json.Unmarshal([]byte(rows[i].Body), &alert); err != nil {
				return err
			}
			if !slices.ContainsFunc(append(alert.Data.Findings, alert.Data.Lead), e.isAbout) {
				continue
			}
			if err := e.store.DeleteDelivery(ctx, &rows[i]); err != nil {
				return err
			}
			e.erased.Records++
		}
	}
	return nil
}

// records drops the recorded detail, and ends with the exceptions and the history.
func (e *eraser) records(ctx context.Context, author string) error {
	var keys []store.PolicyKey
	for _, value := range e.values {
		found, err := e.store.NamedKeysWith(ctx, value)
		if err != nil {
			return err
		}
		for _, k := range found {
			if owns(e.byName[k.Policy], k.Key) && !slices.Contains(keys, k) {
				keys = append(keys, k)
			}
		}
	}
	records, err := e.store.EraseDetail(ctx, e.Subject, keys, e.AnyKey)
	if e.erased.Records += records; err != nil {
		return err
	}
	err = e.store.Edit(ctx, func(edit *store.Edit) error {
		for _, k := range keys {
			exceptions, err := edit.EraseKey(ctx, k, e.now())
			if e.erased.Exceptions += exceptions; err != nil {
				return err
			}
		}
		return edit.Log(ctx, store.Entry{At: e.now(), Author: author, Kind: store.ErasureEntry, Verb: "erase", Reason: e.Reason})
	})
	if err != nil {
		return err
	}
	return e.config.Catalog.Refresh(ctx)
}
