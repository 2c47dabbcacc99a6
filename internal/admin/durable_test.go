package admin_test

import (
	"strings"
	"testing"

	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

const longHold = "a algorithm: concurrency, per: 2h"

// saveAsFirstRelease stores version 1 of longHold as freqcap 0.1.0 does.
func (r *replica) saveAsFirstRelease() {
	const stored = `{"name":"a","action":["a"],"limit":1,"per":"2h","algorithm":"concurrency"}`
	r.db.Exec(`INSERT INTO policy_versions VALUES ('a', 1, 7, 7, $1, false, 'ann', '', 1)`, stored)
	r.db.Exec(`INSERT INTO policies VALUES ('a', 1, 8)`)
	r.db.Exec(`UPDATE revision SET revision = 8`)
	succeeds(r.t, r.catalog.Refresh(r.t.Context()))
}

func (r *replica) holds(id string) bool {
	return must(r.limiter.Decide(r.t.Context(), &wire.Request{Action: "a", Subject: "u", ID: id})).Allowed
}

func (r *replica) isDurable() bool { return r.catalog.Policies().Named("a").Durable }

func TestALongHoldIsDurableByDefault(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		r.apply(longHold)
		equal(t, r.isDurable(), true)
		// A replica of 0.1.0 has another default, so it must be told.
		equal(t, r.db.Count(`policy_versions WHERE spec LIKE '%"durable":true%'`), 1)
		equal(t, verbs(r.apply(longHold)), []string{"unchanged a 1"})

		for _, before := range []string{longHold + ", durable: false", "a algorithm: concurrency, per: 59m"} {
			r.apply(before)
			equal(t, r.isDurable(), false)
			change := r.apply(longHold).Changes[0]
			equal(t, []any{r.isDurable(), change.Usage, len(change.Flips)}, []any{true, policy.Afresh, 2})
		}
	})
}

func TestALongHoldOfTheFirstReleaseKeepsItsSettingAndItsHolds(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		ctx := t.Context()
		r.saveAsFirstRelease()
		equal(t, r.holds("first"), true)
		isKept := func() {
			t.Helper()
			p := r.catalog.Policies().Named("a")
			equal(t, []any{p.Durable, p.OnError, p.Series, p.Shape}, []any{false, policy.Local, int64(7), int64(7)})
			equal(t, r.holds("second"), false)
		}
		isKept()

		exported := must(r.Export(ctx, ann))
		equal(t, strings.Contains(string(exported), "durable: false"), true)
		equal(t, strings.Contains(must(r.Policy(ctx, ann, "a", 0)).Sentence, "only as long as Redis keeps it"), true)
		for _, same := range [][]byte{file(longHold), exported} {
			equal(t, verbs(must(r.Apply(ctx, ann, same, false, none))), []string{"unchanged a 1"})
		}
		draft := audit.Draft{Policies: []policy.Spec{spec(longHold), spec("b")}}
		equal(t, must(r.StartBacktest(ctx, ann, draft)).Policies, []string{"b"})

		change := r.apply(longHold + ", message: wait").Changes[0]
		equal(t, change.Fields, []policy.FieldChange{{Field: "message", To: "wait"}})
		equal(t, change.Flips, nil)
		isKept()
		must(r.PutPolicy(ctx, ann, spec(longHold+", message: later"), 2, none))
		isKept()
		must(r.Restore(ctx, ann, "a", 1, 3, none))
		equal(t, verbs(r.apply(longHold)), []string{"unchanged a 4"})
		isKept()
	})
}

func TestWritingDurableMovesALongHoldOverAndRestoringMovesItBack(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		ctx := t.Context()
		r.saveAsFirstRelease()
		equal(t, r.apply(longHold + ", durable: true").Changes[0].Usage, policy.Afresh)
		equal(t, verbs(r.apply(longHold)), []string{"unchanged a 2"})
		equal(t, r.isDurable(), true)

		must(r.DeletePolicy(ctx, ann, "a", 2, none))
		must(r.Restore(ctx, ann, "a", 1, 0, none))
		equal(t, verbs(r.apply(longHold)), []string{"unchanged a 4"})
		equal(t, r.isDurable(), false)

		must(r.DeletePolicy(ctx, ann, "a", 4, none))
		equal(t, verbs(r.apply(longHold)), []string{"create a 6"})
		equal(t, r.isDurable(), true)
		fails(t, errOf(r.Apply(ctx, ann, file(longHold+", shards: 2"), false, none)), fault.Invalid, "algorithm")
	})
}
