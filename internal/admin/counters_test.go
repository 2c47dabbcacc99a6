package admin_test

import (
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/record"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

func (r *replica) allows(action, subject string) bool {
	return must(r.limiter.Decide(r.t.Context(), &wire.Request{Action: action, Subject: subject})).Allowed
}

func TestSupportCanGiveAnotherTry(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		ctx, u1 := t.Context(), exception("a", "u1")
		r.apply("a")
		past := []request.Event{{At: r.now.Add(-time.Hour).UnixMilli(), Request: wire.Request{Action: "a", Subject: "u1"}}}
		equal(t, must(r.Import(ctx, ann, past)).Charges, 1)
		equal(t, []any{r.allows("a", "u1"), must(r.Counter(ctx, ann, u1.Target)).Used}, []any{false, int64(1)})

		fails(t, errOf(r.ClearCounter(ctx, ann, u1.Target, " ")), fault.Invalid, "reason")
		equal(t, must(r.ClearCounter(ctx, ann, u1.Target, "our bug")).Used, 0)
		equal(t, []bool{r.allows("a", "u1"), r.allows("a", "u1")}, []bool{true, false})

		must(r.SetOverride(ctx, ann, override(u1, 2)))
		equal(t, *must(r.Counter(ctx, ann, u1.Target)).Remaining, 1)
		equal(t, []bool{r.allows("a", "u1"), r.allows("a", "u1")}, []bool{true, false})
		equal(t, r.history(ann, admin.HistoryFilter{Kind: "counter"}), []string{"ann import counter ", "ann clear counter a"})
	})
}

func TestARecountSaysHowFarBackItReaches(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		r.apply("a")
		first := r.now
		equal(t, r.allows("a", "u1"), true)
		r.now = r.now.Add(30 * time.Hour)
		change := r.apply("a per: 7d, algorithm: sliding").Changes[0]
		equal(t, []any{change.Usage, change.ChargesFrom.Time, r.allows("a", "u1")}, []any{policy.Recounted, first, false})
	})
}

func TestEnforcingWhatWouldFailRecentRequestsNeedsForce(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		ctx, sampler := t.Context(), record.NewSampler(r.store)
		recent := wire.Request{Action: "a", Subject: "u1", Attrs: map[string]any{"n": int64(1)}}
		sampler.See(record.New(&request.Event{At: r.now.UnixMilli(), Request: recent}, record.Answer{}))
		succeeds(t, sampler.Flush(ctx))

		byIP := file("a by: [attrs.ip]")
		r.apply("b by: [attrs.ip]", `c action: a, when: "attrs.n + 1 > 1"`, "a by: [attrs.ip], mode: shadow")
		equal(t, len(must(r.Apply(ctx, ann, byIP, false, admin.Options{DryRun: true})).Changes[0].Failures), 1)
		err := errOf(r.Apply(ctx, ann, byIP, false, none))
		fails(t, err, fault.Invalid, "a recent a request would fail")
		fails(t, err, fault.Invalid, "attrs.ip")
		equal(t, r.catalog.Policies().Named("a").Mode, policy.Shadow)

		must(r.Apply(ctx, ann, byIP, false, admin.Options{Force: true}))
		equal(t, verbs(r.apply("a by: [attrs.ip], limit: 2")), []string{"update a 3"})
	})
}
