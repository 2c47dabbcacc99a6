package ledger

import (
	"cmp"
	"time"

	"github.com/freqcap/freqcap/internal/counter"
)

// Restore gives the counters in Redis the state of their rows. A charge that it overtakes leaves
// Redis too low, which the ledger sees through.
func (l *Ledger) Restore(readings []Reading) (err error) {
	entries := make([]*Entry, len(readings))
	for i := range readings {
		entries[i] = &Entry{Call: *readings[i].call(counter.Look)}
		entries[i].Call.Dry = true
	}
	if err := l.Confirm(time.Now().Add(statementTimeout), entries); err != nil {
		return err
	}
	calls := make([]*counter.Call, len(readings))
	for i, e := range entries {
		calls[i] = readings[i].call(counter.Put)
		if state := e.States[0]; state.Ends > e.Call.Now {
			calls[i].Items[0].Value, calls[i].Items[0].Stamp = state.Value, state.Ends
		}
	}
	l.runner.Run(calls)
	for _, call := range calls {
		err = cmp.Or(err, call.Err)
	}
	return err
}
