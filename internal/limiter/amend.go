package limiter

import (
	"cmp"
	"maps"
	"slices"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/receipt"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

// amendment is what a settle or refund does to its receipt's call.
type amendment int

const (
	settling amendment = iota
	refunding
	// repeating changes nothing: the call has been refunded, or is being settled a second time.
	repeating
)

func amendmentOf(e *request.Event, r *receipt.Receipt) amendment {
	switch {
	case r.Binding == 0 || e.Op == wire.OpSettle && r.Settled:
		return repeating
	case e.Op == wire.OpSettle:
		return settling
	}
	return refunding
}

// line is one counter's part in a settle or refund: the item, and how the next receipt lists it.
type line struct {
	item   counter.Item
	charge receipt.Charge
}

// planAmend works out the call that settles or refunds the request's receipt. It touches no store.
func (l *Limiter) planAmend(j *adjustment) error {
	e, r := j.Event, j.Receipt
	kind := amendmentOf(e, r)
	in, err := inputOf(e, r, kind)
	if err != nil {
		return err
	}
	lines, err := l.lines(j, in, kind)
	if err != nil {
		return err
	}
	j.Call = counter.Call{Now: e.At}
	next := &receipt.Receipt{Receipt: counter.Receipt{Ends: r.Ends, Nonce: r.Nonce}, Details: r.Details}
	next.Amended, next.Charges = true, nil
	next.First, next.FirstOutcomes = r.Original()
	for i, line := range lines {
		c := line.charge
		j.Call.Items = append(j.Call.Items, line.item)
		j.Targets = append(j.Targets, counter.Target{At: c.At, ID: c.ID, Shape: c.Stamp.Shape})
		next.Charges = append(next.Charges, c)
		if c.Gone {
			j.gone = append(j.gone, i)
		}
	}
	switch kind {
	case repeating:
		j.attempt.answer.Repeat = true
		return nil
	case settling:
		next.Binding, next.Settled, next.SettledAttrs = r.Ends, true, request.FormatAttrs(in.Attrs)
	}
	j.Call.Guard = &counter.Guard{Key: receipt.KeyOf(&e.Request), Expect: r.Text, Value: next.String(), Expires: r.Ends}
	return nil
}

// dropGone leaves out the counters that a settle moved its charge away from.
func (j *adjustment) dropGone() {
	for _, i := range slices.Backward(j.gone) {
		j.Call.Items = slices.Delete(j.Call.Items, i, i+1)
	}
}

// inputOf returns the receipt's request, with what a first settle now says of it.
func inputOf(e *request.Event, r *receipt.Receipt, kind amendment) (*policy.Input, error) {
	attrs, err := request.ParseAttrs([]byte(cmp.Or(r.SettledAttrs, r.Attrs)))
	in := &policy.Input{Action: e.Action, Subject: e.Subject, Cost: r.Cost, Now: r.At, Attrs: attrs}
	if r.Partial {
		in.Cost = cmp.Or(firstAnswer(r).Granted, r.Cost)
	}
	if kind == settling {
		in.Cost, in.Attrs = *cmp.Or(e.Cost, &in.Cost), map[string]any{}
		maps.Copy(in.Attrs, attrs)
		maps.Copy(in.Attrs, e.Attrs)
	}
	return in, err
}

// wanted returns the items that the receipt's request would charge today, under today's overrides.
func (l *Limiter) wanted(j *adjustment, in *policy.Input, kind amendment) (items []counter.Item, err error) {
	for _, p := range l.config.Catalog.Policies().ForAction(in.Action) {
		first := len(items)
		items, err = l.appendItems(items, p, in)
		if err != nil && kind == settling && p.Mode != policy.Shadow {
			return nil, err
		}
		l.takePresentLimits(items[first:], p, *in, j.Event.At)
		// A hold ends with its settle. And had a shadow policy that would refuse been enforced, it would have no
		// charge.
		if p.Algorithm == policy.Concurrency || j.Receipt.WouldRefuse(p.Name) {
			for i := first; i < len(items); i++ {
				items[i].Amount = 0
			}
		}
	}
	if len(items) > counter.MaxItems/2 && kind == settling {
		return nil, fault.Invalid.Errorf("this settle would charge more than %d counters", counter.MaxItems/2)
	}
	return items, nil
}

// takePresentLimits gives items, whose counters and amounts are those of the request's own time, the limits of now.
func (l *Limiter) takePresentLimits(items []counter.Item, p *policy.Policy, in policy.Input, now int64) {
	in.Now = now
	present, _ := l.appendItems(nil, p, &in)
	for i := range items {
		it := &items[i]
		it.WindowEnd = p.WindowEnd(now)
		if i < len(present) && present[i].Key == it.Key {
			it.Limit, it.Burst, it.WindowEnd = present[i].Limit, present[i].Burst, present[i].WindowEnd
		}
	}
}

// lines returns what takes each counter from what the receipt holds to what it should now.
func (l *Limiter) lines(j *adjustment, in *policy.Input, kind amendment) (lines []line, err error) {
	wanted, err := l.wanted(j, in, kind)
	if err != nil {
		return nil, err
	}
	for i, c := range j.Receipt.Charges {
		p := l.config.Catalog.Policies().Named(c.Policy)
		if c.Gone || !stillCounts(p, &c) {
			continue
		}
		var match *counter.Item
		if found := slices.IndexFunc(wanted, func(it counter.Item) bool { return c.IsOf(&it) }); found >= 0 {
			match = new(wanted[found])
			wanted = slices.Delete(wanted, found, found+1)
		}
		lines = append(lines, l.amendLine(j, kind, i, p, match))
	}
	for i := 0; kind == settling && i < len(wanted); i++ {
		wanted[i].Verb = counter.Amend
		lines = append(lines, j.lineOf(wanted[i], receipt.Charge{}))
	}
	// The script runs the last item first, and a counter must be reported after all that changes it.
	slices.SortStableFunc(lines, func(a, b line) int {
		return cmp.Or(cmp.Compare(a.item.Policy.Name, b.item.Policy.Name), cmp.Compare(a.item.Verb, b.item.Verb))
	})
	return lines, nil
}

// stillCounts reports whether today's policy, which may be nil, counts a charge. Any other is left to expire.
func stillCounts(p *policy.Policy, c *receipt.Charge) bool {
	return p != nil && p.Series == c.Stamp.Series && (p.Shape == c.Stamp.Shape || p.Durable)
}

// amendLine returns the line of the receipt's charge i. Match is what the request would charge there today, or nil.
func (l *Limiter) amendLine(j *adjustment, kind amendment, i int, p *policy.Policy, match *counter.Item) line {
	r := j.Receipt
	c, outcome := r.Charges[i], r.Outcomes[i]
	c.Held += outcome.Charged
	c.At, c.ID = cmp.Or(c.At, r.At), cmp.Or(c.ID, r.Nonce)

	it := l.plainItem(p, c.Key, j.Event.At)
	if match != nil {
		it = *match
	}
	var target int64
	switch {
	case kind == refunding:
	case kind == settling && match != nil:
		target = match.Amount
	case kind == repeating || p.Mode == policy.Off:
		target = c.Held
	default:
		c.Gone = true
	}
	it.Verb, it.Amount = counter.Amend, target-c.Held
	it.Shard, it.Member, it.Stamp, it.Era = c.Shard, c.Member, outcome.Stamp, outcome.Era
	return j.lineOf(it, c)
}

// lineOf makes an Amend of a charge that held nothing a new charge. It gives the item the outcome
// that is expected, for a receipt that the ledger writes before Redis has run it.
func (j *adjustment) lineOf(it counter.Item, c receipt.Charge) line {
	it.Tracked = true
	if c.Held == 0 && (it.Amount > 0 || c.Policy == "") {
		it.Verb, it.Stamp, it.Era = counter.Force, 0, 0
		c = receipt.ChargeOf(&it)
		c.At, c.ID = j.Event.At, j.ID
	}
	it.Outcome = counter.Outcome{Charged: it.Amount, Stamp: it.Stamp, Era: it.Era}
	return line{it, c}
}
