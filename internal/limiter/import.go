package limiter

import (
	"context"
	"fmt"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// Imported counts what an import did.
type Imported struct {
	Events int64 `json:"events"`
	// Charges were new to the ledger, and Known had been imported before.
	Charges int64 `json:"charges"`
	Known   int64 `json:"known"`
	// Skipped events were peeks or repeats of an id, or matched no durable policy.
	Skipped int64 `json:"skipped"`
}

// importSlack is how far ahead of this clock an exporter's may be.
const importSlack = 5 * 60 * 1000

// Import charges past consumes and records to the durable policies, at their own time and even past
// the limit. An event is known by its content and by how many identical ones precede it in the call,
// so importing it again does nothing. If any event is wrong, nothing is imported.
func (l *Limiter) Import(ctx context.Context, events []request.Event) (Imported, error) {
	result := Imported{Events: int64(len(events))}
	var (
		imports []Import
		charges int64
	)
	seen, now := map[string]int{}, l.Now()
	for i := range events {
		e := &events[i]
		items, err := l.importItems(e, now)
		if err != nil {
			at := wire.UnixMilli(e.At).Format(time.RFC3339Nano)
			return result, fmt.Errorf("the event at %s of %.60q by %.60q: %w", at, e.Action, e.Subject, err)
		}
		identity := identityOf(e)
		if len(items) > 0 {
			seen[identity]++
		}
		if len(items) == 0 || e.ID != "" && seen[identity] > 1 {
			result.Skipped++
			continue
		}
		id := counter.MemberOf(fmt.Sprint(identity, "\x00", seen[identity])) &^ 1
		imports = append(imports, Import{Event: e, Items: items, ID: id})
		charges += int64(len(items))
	}
	if len(imports) == 0 {
		return result, nil
	}
	added, err := l.config.Counts.Import(ctx, imports)
	result.Charges, result.Known = added, charges-added
	return result, err
}

// identityOf returns what an imported event is known by. The ids of stored charges depend on it.
func identityOf(e *request.Event) string {
	identity := string(policy.KeyOf(e.Action, e.Subject, e.ID))
	if e.ID == "" {
		identity += fmt.Sprint(e.At, request.CostOf(&e.Request), request.FormatAttrs(e.Attrs))
	}
	return identity
}

// importItems returns the durable charges of a past event.
func (l *Limiter) importItems(e *request.Event, now int64) (charged []counter.Item, err error) {
	if err := checkImport(e, now); err != nil || e.Op == wire.OpPeek {
		return nil, err
	}
	in := e.Input()
	for _, p := range l.config.Catalog.Policies().ForAction(e.Action) {
		if !p.Durable || p.Algorithm == policy.Concurrency {
			continue
		}
		items, err := l.appendItems(nil, p, &in)
		if err != nil && p.Mode != policy.Shadow {
			return nil, err
		}
		for _, it := range items {
			if it.Amount > 0 {
				it.Outcome.Charged = it.Amount
				charged = append(charged, it)
			}
		}
	}
	return charged, nil
}

func checkImport(e *request.Event, now int64) error {
	if err := request.Check(&e.Request); err != nil || e.Op == wire.OpPeek {
		return err
	}
	switch {
	case request.Adjusts(e.Op):
		return fault.Invalid.Errorf("a %s cannot be imported: leave it out, and give each action its final cost", e.Op)
	case e.At > now+importSlack:
		return fault.Invalid.Errorf("it lies in the future; check the file's time zone and units")
	}
	return nil
}
