package limiter

import (
	"cmp"
	"maps"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// line is one counter's part in a settle or refund: the item, and how the next receipt lists it.
type line struct {
	item   counter.Item
	charge charge
}

// planAmend works out the call that settles or refunds the request's receipt. It touches no store.
func (l *Limiter) planAmend(j *adjustment) error {
	e, r, expect := j.event, j.receipt, j.ledgerHolds
	j.answer.Repeat = r.Binding == 0 || e.Op == wire.OpSettle && r.Settled
	in, err := r.input(e, j.answer.Repeat)
	if err != nil {
		return err
	}
	lines, err := l.lines(j, r, in)
	if err != nil {
		return err
	}
	j.call = counter.Call{Now: e.At}
	next := &receipt{Receipt: counter.Receipt{Ends: r.Ends, Nonce: r.Nonce}, note: r.note}
	next.Amended, next.Charges = true, nil
	next.First, next.FirstOutcomes = r.first()
	for i, line := range lines {
		j.call.Items, next.Charges = append(j.call.Items, line.item), append(next.Charges, line.charge)
		j.targets = append(j.targets, ledger.Target{At: line.charge.At, ID: line.charge.ID, Shape: line.charge.Stamp.Shape})
		j.inLedger = j.inLedger || l.isDurable(&line.item)
		if line.charge.Gone {
			j.gone = append(j.gone, i)
		}
	}
	if j.inLedger = j.inLedger && !j.answer.Repeat; !j.answer.Repeat {
		if e.Op == wire.OpSettle {
			next.Binding, next.Settled, next.SettledAttrs = r.Ends, true, request.FormatAttrs(in.Attrs)
		}
		if !j.inLedger {
			expect = r.text
		}
		j.call.Guard = &counter.Guard{Key: receiptKey(&e.Request), Expect: expect, Value: next.String(), Expires: r.Ends}
	}
	return nil
}

func (j *adjustment) renderAmend() {
	for _, i := range slices.Backward(j.gone) {
		j.call.Items = slices.Delete(j.call.Items, i, i+1)
	}
	j.render()
}

// input returns the receipt's request, with what a first settle now says of it.
func (r *receipt) input(e *request.Event, repeat bool) (*policy.Input, error) {
	attrs, err := request.ParseAttrs([]byte(cmp.Or(r.SettledAttrs, r.Attrs)))
	in := &policy.Input{Action: e.Action, Subject: e.Subject, Cost: r.Cost, Now: r.At, Attrs: attrs}
	if r.Partial {
		in.Cost = cmp.Or(r.answer().Granted, r.Cost)
	}
	if e.Op == wire.OpSettle && !repeat {
		in.Cost, in.Attrs = *cmp.Or(e.Cost, &in.Cost), map[string]any{}
		maps.Copy(in.Attrs, attrs)
		maps.Copy(in.Attrs, e.Attrs)
	}
	return in, err
}

// wanted returns the items that a request would charge today, under today's overrides.
func (l *Limiter) wanted(in *policy.Input, now int64, strict bool) (items []counter.Item, err error) {
	for _, p := range l.config.Catalog.Policies().ForAction(in.Action) {
		first := len(items)
		if items, err = l.appendItems(items, p, in); err != nil && strict && p.Mode != policy.Shadow {
			return nil, err
		}
		// The counters and amounts are those of the request's own time, and the limits those of now.
		later := *in
		later.Now = now
		current, _ := l.appendItems(nil, p, &later)
		for i := range items[first:] {
			it := &items[first+i]
			if it.WindowEnd = p.WindowEnd(now); i < len(current) && current[i].Key == it.Key {
				it.Limit, it.Burst, it.WindowEnd = current[i].Limit, current[i].Burst, current[i].WindowEnd
			}
			if p.Algorithm == policy.Concurrency {
				it.Amount = 0
			}
		}
	}
	if len(items) > counter.MaxItems/2 && strict {
		return nil, fault.Invalid.Errorf("this settle would charge more than %d counters", counter.MaxItems/2)
	}
	return items, nil
}

// lines returns what takes each counter from what the receipt holds to what it should now.
func (l *Limiter) lines(j *adjustment, r *receipt, in *policy.Input) ([]line, error) {
	now := j.event.At
	settling := j.event.Op == wire.OpSettle && !j.answer.Repeat
	wanted, err := l.wanted(in, now, settling)
	if err != nil {
		return nil, err
	}
	for i := range wanted {
		if r.wouldRefuse(wanted[i].Policy.Name) {
			wanted[i].Amount = 0 // had the policy been enforced, there would be nothing to settle
		}
	}
	var lines []line
	for i, c := range r.Charges {
		// A charge that today's policy no longer counts is left to expire.
		p := l.config.Catalog.Policies().Named(c.Policy)
		if c.Gone || p == nil || p.Series != c.Stamp.Series || p.Shape != c.Stamp.Shape && (!p.Durable || l.config.Ledger == nil) {
			continue
		}
		it, outcome := l.plainItem(p, c.Key, now), r.Outcomes[i]
		if c.Held += outcome.Charged; p.Durable && r.unconfirmed {
			c.Held = 0
		}
		target := int64(0)
		if found := slices.IndexFunc(wanted, func(it counter.Item) bool { return c.isOf(&it) }); found >= 0 {
			it, target = wanted[found], wanted[found].Amount
			wanted = slices.Delete(wanted, found, found+1)
		} else if p.Mode == policy.Off {
			target = c.Held
		} else {
			c.Gone = settling
		}
		switch {
		case j.answer.Repeat:
			target = c.Held
		case !settling:
			target = 0
		}
		c.At, c.ID = cmp.Or(c.At, r.At), cmp.Or(c.ID, r.Nonce)
		it.Verb, it.Amount, it.Shard, it.Member, it.Stamp, it.Era = counter.Amend, target-c.Held, c.Shard, c.Member, outcome.Stamp, outcome.Era
		lines = append(lines, j.lineOf(it, c))
	}
	for _, it := range wanted {
		if it.Verb = counter.Amend; settling {
			lines = append(lines, j.lineOf(it, charge{}))
		}
	}
	// The script runs the last item first, and a counter must be reported after all that changes it.
	slices.SortStableFunc(lines, func(a, b line) int {
		return cmp.Or(cmp.Compare(a.item.Policy.Name, b.item.Policy.Name), cmp.Compare(a.item.Verb, b.item.Verb))
	})
	return lines, nil
}

// lineOf makes an Amend of a charge that held nothing a new charge. It gives the item the outcome
// that is expected, for a receipt that the ledger writes before Redis has run it.
func (j *adjustment) lineOf(it counter.Item, c charge) line {
	if it.Tracked = true; c.Held == 0 && (it.Amount > 0 || c.Policy == "") {
		it.Verb, it.Stamp, it.Era = counter.Force, 0, 0
		c = chargeOf(&it)
		c.At, c.ID = j.event.At, j.id
	}
	it.Outcome = counter.Outcome{Charged: it.Amount, Stamp: it.Stamp, Era: it.Era}
	return line{it, c}
}

// completeReceipts brings the ledger's receipts up to date, where Redis put a settle's charge elsewhere
// than was expected. If that fails, a later refund passes over that charge.
func (l *Limiter) completeReceipts(g group) {
	var entries []*ledger.Entry
	for j := range g.live {
		if j.inLedger && !j.degraded && j.event.Op == wire.OpSettle && !slices.EqualFunc(j.call.Items, j.entry.Call.Items, samePlace) {
			guard := &counter.Guard{Key: j.call.Guard.Key, Expect: j.entry.Call.Receipt(), Value: j.call.Receipt()}
			entries = append(entries, &ledger.Entry{Call: counter.Call{Now: j.call.Now, Guard: guard}})
		}
	}
	if len(entries) > 0 {
		_ = l.config.Ledger.Confirm(g.deadline, entries)
	}
}

func samePlace(a, b counter.Item) bool {
	return a.Outcome.Stamp == b.Outcome.Stamp && a.Outcome.Era == b.Outcome.Era
}
