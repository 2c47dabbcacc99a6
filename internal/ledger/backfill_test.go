package ledger_test

import (
	"log/slog"
	"testing"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/ledger"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
)

// A commit of unknown outcome is stored again later, when its id may have been used and refunded by another call.
func TestAChargeStoredAgainDoesNotBindItsIDAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		ctx, s := t.Context(), db.Migrated()
		l := ledger.New(s, counter.NewMemory(), slog.New(slog.DiscardHandler))
		defer func() { _ = l.Close(ctx) }()
		p := &policy.Policy{Stamp: policy.Stamp{Series: 7, Shape: 7}, Algorithm: policy.Fixed, Per: 60_000, Durable: true}
		for i, step := range []struct{ id, at, binding, wantID int64 }{
			{2, noon, noon + 1, 2},
			{4, noon + 2, 0, 4},
			{2, noon, noon + 1, 4},
			{6, noon + 3, noon + 9, 6},
		} {
			receipt := counter.Receipt{Binding: step.binding, Ends: noon + 60_000, Nonce: step.id}
			e := &ledger.Entry{ID: step.id, Call: counter.Call{Now: step.at,
				Guard: &counter.Guard{Key: counter.ReceiptKey{Action: "a", Subject: "u", ID: "1"}, Value: receipt.String()},
				Items: []counter.Item{{Policy: p, Key: policy.KeyOf("u"), Limit: 5, Amount: 1, Outcome: counter.Outcome{Charged: 1}}}}}
			if _, err := l.Import(ctx, []*ledger.Entry{e}); err != nil {
				t.Fatal(err)
			}
			books, rows, err := s.OpenBooks(ctx, []store.CounterID{{Series: store.ReceiptSeries, Key: policy.KeyOf("u", "a", "1")}}, false)
			if err != nil {
				t.Fatal(err)
			}
			books.Close(ctx)
			if got, err := counter.ParseReceipt(rows[0].State); err != nil || got.Nonce != step.wantID {
				t.Fatalf("step %d left the receipt of call %d (%v), want that of %d", i, got.Nonce, err, step.wantID)
			}
		}
	})
}

func TestMain(m *testing.M) { testenv.Main(m) }

const noon = 1_800_000_000_000
