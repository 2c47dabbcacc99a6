package durable

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/receipt"
)

// FindReceipts implements limiter.Counts. The receipt of a call that met a durable policy is the ledger's. If only
// Redis has it, its call is still pending, and is resolved first.
func (s *Stores) FindReceipts(ctx context.Context, deadline time.Time, adjustments []*limiter.Adjustment) {
	ctx = context.WithoutCancel(ctx)
	s.findInRedis(ctx, adjustments)
	needsNoLedger := func(j *limiter.Adjustment) bool { return !s.mayBeInLedger(j) }
	asking := slices.DeleteFunc(slices.Clone(adjustments), needsNoLedger)
	if len(asking) > 0 {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		s.findInLedger(ctx, asking)
		s.findPending(ctx, asking)
	}
	for _, j := range adjustments {
		if j.Err == nil && j.Receipt == nil {
			j.Err = s.whyNoReceipt(j)
		}
	}
}

// lookupOf returns the call that reads the receipt of an adjustment's id.
func lookupOf(j *limiter.Adjustment) counter.Call {
	guard := &counter.Guard{Key: receipt.KeyOf(&j.Event.Request), Expect: counter.ExpectNothing}
	return counter.Call{Now: j.Event.At, Dry: true, Guard: guard}
}

func (s *Stores) findInRedis(ctx context.Context, adjustments []*limiter.Adjustment) {
	calls := make([]*counter.Call, len(adjustments))
	for i, j := range adjustments {
		j.ID, calls[i] = s.newID(), new(lookupOf(j))
	}
	s.redis.Run(ctx, calls)
	for i, j := range adjustments {
		switch err := calls[i].Err; {
		case err == nil:
			j.Receipt, j.Err = receipt.ParseLive(calls[i].Found, j.Event.At)
		case isOutage(err):
			j.Lookup.RedisSilent = true
		default:
			j.Err = err
		}
	}
}

func (s *Stores) mayBeInLedger(j *limiter.Adjustment) bool {
	return s.ledger != nil && j.Err == nil && (j.Receipt == nil || j.Receipt.IsDurable() || s.hasPolicy(j, true))
}

// hasPolicy reports whether the request's action has a policy that is durable, or one that is not.
func (s *Stores) hasPolicy(j *limiter.Adjustment, durable bool) bool {
	policies := s.config.Catalog.Policies().ForAction(j.Event.Action)
	return slices.ContainsFunc(policies, func(p *policy.Policy) bool { return p.Durable == durable })
}

func (s *Stores) findInLedger(ctx context.Context, adjustments []*limiter.Adjustment) {
	tasks := make([]*task, len(adjustments))
	for i, j := range adjustments {
		tasks[i] = &task{}
		tasks[i].Call = lookupOf(j)
	}
	s.run(ctx, tasks)
	for i, j := range adjustments {
		switch err := tasks[i].err(); {
		case err == nil:
			j.Lookup.LedgerHolds = tasks[i].Call.Found
			j.Err = chooseReceipt(j)
		case j.Receipt != nil && j.Receipt.IsDurable(), j.Receipt == nil && s.hasPolicy(j, true):
			j.Err = forCaller(err)
		}
	}
}

// chooseReceipt puts the ledger's receipt in the place of Redis's, unless Redis's is of a later call with the same id.
func chooseReceipt(j *limiter.Adjustment) error {
	stored, err := receipt.ParseLive(j.Lookup.LedgerHolds, j.Event.At)
	if stored == nil {
		return err
	}
	inRedis := j.Receipt
	if inRedis == nil || stored.Binding > 0 || inRedis.Binding == 0 || inRedis.Nonce == stored.Nonce {
		j.Receipt, j.Lookup.InLedger = stored, true
	}
	return nil
}

// findPending resolves the durable calls whose receipts only Redis has, and then looks in the ledger again. One that
// was owed is there by then. Any other was never allowed, and is now void.
func (s *Stores) findPending(ctx context.Context, adjustments []*limiter.Adjustment) {
	var (
		waiting  []*limiter.Adjustment
		pendings []counter.Pending
	)
	for _, j := range adjustments {
		if j.Err == nil && j.Receipt != nil && j.Receipt.IsDurable() && !j.Lookup.InLedger {
			waiting = append(waiting, j)
			record := s.recordOf(receipt.KeyOf(&j.Event.Request), j.Event.Op, j.Receipt)
			pendings = append(pendings, record.Pendings()...)
			j.Receipt = nil
		}
	}
	if len(waiting) == 0 {
		return
	}
	rows := make([]counter.Row, len(pendings))
	for i, p := range pendings {
		rows[i] = p.Row
	}
	err := s.catchUp(ctx, rows)
	if err == nil {
		err = s.resolve(ctx, pendings)
	}
	if err == nil {
		s.findInLedger(ctx, waiting)
	}
	for _, j := range waiting {
		j.Err = cmp.Or(j.Err, asFault(err))
	}
}

// asFault returns an error of either store as the caller of an adjustment is told of it.
func asFault(err error) error {
	if isOutage(err) && fault.KindOf(err) != fault.Unavailable {
		return errNoRedis
	}
	return forCaller(err)
}

func (s *Stores) whyNoReceipt(j *limiter.Adjustment) error {
	if j.Lookup.RedisSilent && (s.hasPolicy(j, false) || !s.hasPolicy(j, true)) {
		return errNoRedis
	}
	return fault.NotFound.Errorf("no allowed call with id %q is remembered for this action and subject", j.Event.ID)
}
