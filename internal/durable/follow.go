package durable

import (
	"context"

	"github.com/freqcap/freqcap/internal/counter"
)

// follow gives an attempt the answer that its verdict calls for, and plans what must be put right in Redis. It touches
// no store. The verdicts confirmed and owed are carried further by noteCommitted and owe.
func (s *Stores) follow(ctx context.Context, a *attempt) {
	switch a.verdict {
	case redisStands:
		s.standOnRedis(a)
	case corrected:
		a.repair = a.newRepair().refundExcess(a.task.Call.Items).sync(&a.Call)
		s.takeLedgersAnswer(a)
	case overturned:
		a.repair = a.newRepair().undo().orVoid().sync(&a.Call)
		s.takeLedgersAnswer(a)
	case ledgerStands:
		s.refundLocal(ctx, a, a.task.Call.Items)
		s.takeLedgersAnswer(a)
	case completed:
		a.Call.Found, a.Completed = a.task.Call.Receipt(), true
	case unconfirmed:
		a.Degraded = enforcesDurable(a.Plan)
	case byOnError:
		s.decideWithNoStore(ctx, a)
	case doubted:
		s.doubt(a)
	case staleReceipt:
		s.dropStaleReceipt(a)
	case interrupted:
		s.refundLocal(ctx, a, nil)
		a.repair = a.newRepair().undo().orVoid()
		a.Err, a.again = errInterrupted, true
	case failed:
		s.fail(ctx, a)
	}
}

// standOnRedis has the durable counters that refused checked behind the answer. If Redis was silent, nobody knows them.
func (s *Stores) standOnRedis(a *attempt) {
	for i := range a.Call.Items {
		it := &a.Call.Items[i]
		switch {
		case !it.Policy.Durable:
		case a.redis == silent:
			it.Outcome = counter.Outcome{Ends: counter.Unknown}
		case it.Outcome.Retry != 0:
			s.suspects.add(it)
		}
	}
}

// takeLedgersAnswer makes the ledger's outcomes the plan's, and has each counter checked on which Redis disagreed.
func (s *Stores) takeLedgersAnswer(a *attempt) {
	final := &a.task.Call
	if final.Conflict {
		a.Call.Conflict, a.Call.Found, a.Denied = true, final.Found, nil
		return
	}
	for i := range a.Call.Items {
		it, outcome := &a.Call.Items[i], final.Items[i].Outcome
		if it.Policy.Durable && a.redis != silent && a.repair == nil && it.Outcome.Used != outcome.Used {
			s.suspects.add(it)
		}
		it.Outcome = outcome
	}
}

// doubt has Redis synced and asked once more. Until then, its refusal is no strike.
func (s *Stores) doubt(a *attempt) {
	if a.isRetry {
		return
	}
	a.repair = a.newRepair().sync(&a.Call)
	a.Doubtful, a.again = true, true
}

// dropStaleReceipt has the call that Redis knows the id from voided, and this one tried again. A peek changes nothing.
func (s *Stores) dropStaleReceipt(a *attempt) {
	a.repair = a.newRepair()
	a.Err, a.again = errInterrupted, true
	if !isPeek(a.Plan) {
		a.repair.voids = s.recordOf(a.Call.Guard.Key, a.Event.Op, a.earlier).Pendings()
	}
}

// fail gives the caller the ledger's error. If the ledger may have committed all the same, a sweep resolves the call.
func (s *Stores) fail(ctx context.Context, a *attempt) {
	err := a.task.err()
	a.Err = forCaller(err)
	s.refundLocal(ctx, a, nil)
	if !mayHaveCommitted(err) {
		a.repair = a.newRepair().undo()
	}
}
