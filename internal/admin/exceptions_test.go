package admin_test

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/wire"
)

func TestAnOverrideReachesEveryReplicaAndEnds(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		ctx, other := t.Context(), start(t, r.db)
		other.apply("a", "all by: []")
		x := exception("a", "用户/1%")
		x.For = "2h"
		set := must(r.SetOverride(ctx, ann, override(x, policy.Unlimited)))
		equal(t, set.Until.Time, r.now.Add(2*time.Hour))
		must(r.SetOverride(ctx, ann, override(exception("all"), 0)))
		equal(t, must(other.Overrides(ctx, ann, admin.ExceptionFilter{Policy: "a"})).Items, []admin.Override{set})
		equal(t, other.catalog.Exceptions("a", policy.KeyOf("用户/1%")).Override.Limit, policy.Unlimited)
		equal(t, must(r.History(ctx, ann, admin.HistoryFilter{Key: x.Key})).Items[0].Summary, "limit unlimited, until 2030-01-07T14:00:00Z")

		succeeds(t, other.RemoveOverride(ctx, ann, target("all"), ""))
		fails(t, r.RemoveOverride(ctx, ann, target("all"), ""), fault.NotFound, "no override")
		equal(t, r.catalog.Exceptions("all", "").Override, nil)
		equal(t, must(r.History(ctx, ann, admin.HistoryFilter{})).Items[0].Key, admin.Parts{})

		r.now = set.Until.Time
		equal(t, len(must(r.Overrides(ctx, ann, admin.ExceptionFilter{})).Items), 0)
		equal(t, len(must(r.Overrides(ctx, ann, admin.ExceptionFilter{Ended: true})).Items), 1)
	})
}

func TestAWrongOverrideSaysWhy(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		r.apply("a", `net by: ["subnet(attrs.ip, 24, 64)"]`, `port by: ["subnet(attrs.ip, 24, 64) + string(attrs.port)"]`)
		for body, want := range map[string]string{
			`"key": "u", "reason": "r"`:                                             "limit is required",
			`"key": 42, "limit": 1`:                                                 "reason is required",
			`"key": ["u", 7], "limit": 1, "reason": "r"`:                            "needs 1 value, not 2",
			`"key": "", "limit": 1, "reason": "r"`:                                  "cannot be empty",
			`"key": "u\u0000", "limit": 1, "reason": "r"`:                           "NUL",
			`"key": "u", "limit": 1, "reason": "\u0000"`:                            "NUL",
			`"key": "u", "limit": 1, "burst": 2, "reason": "r"`:                     "burst",
			`"key": "u", "limit": 1, "for": "soon", "reason": "r"`:                  "for:",
			`"key": "u", "limit": 1, "until": "2020-01-01T00:00:00Z", "reason":"r"`: "already passed",
			`"key": "` + strings.Repeat("u", 2000) + `", "limit": 1, "reason": "r"`: "the limit is 1024",
		} {
			var o admin.Override
			succeeds(t, json.Unmarshal([]byte(`{"policy": "a", `+body+`}`), &o))
			fails(t, errOf(r.SetOverride(t.Context(), ann, o)), fault.Invalid, want)
		}
		for _, key := range []string{"203.0.113.9", "203.0.113.9/32", "203.0.0.0/16", "2001:db8::/48", "::ffff:203.0.113.0/120"} {
			fails(t, errOf(r.SetOverride(t.Context(), ann, override(exception("net", key), 1))), fault.Invalid, "such as 203.0.113.0/24")
		}
		must(r.SetOverrides(t.Context(), ann, admin.Bulk[admin.Override]{DryRun: true,
			Items: []admin.Override{override(exception("net", "2001:db8::/64"), 1), override(exception("port", "203.0.113.0/2480"), 1)}}))
		fails(t, errOf(r.SetOverride(t.Context(), ann, override(exception("b", "u"), 1))), fault.NotFound, "no policy")
		equal(t, r.history(ann, admin.HistoryFilter{Kind: "override"}), nil)
	})
}

func overrides(from, to int) (bulk admin.Bulk[admin.Override]) {
	for i := from; i < to; i++ {
		bulk.Items = append(bulk.Items, override(exception("a", fmt.Sprintf("u%06d", i)), policy.Amount(i)))
	}
	return bulk
}

func TestBulkIsAllOrNoneAndPagesMeet(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		r.apply("a")
		twice := admin.Bulk[admin.Override]{Items: append(overrides(900, 910).Items, overrides(900, 901).Items...)}
		fails(t, errOf(r.SetOverrides(t.Context(), ann, twice)), fault.Invalid, "item 11: an earlier item")
		fails(t, errOf(r.SetOverrides(t.Context(), ann, overrides(0, admin.MaxBulk+1))), fault.TooLarge, "up to 10000")
		equal(t, must(r.SetOverrides(t.Context(), ann, overrides(0, 600))).Count, 600)

		seen, filter := 0, admin.ExceptionFilter{Paging: admin.Paging{Limit: 200}}
		for range 3 {
			page := must(r.Overrides(t.Context(), ann, filter))
			for _, o := range page.Items {
				equal(t, *o.Limit, policy.Amount(seen))
				seen++
			}
			filter.Cursor = page.Next
		}
		equal(t, []any{seen, filter.Cursor}, []any{600, ""})
		filter.Cursor = "nonsense"
		fails(t, errOf(r.Overrides(t.Context(), ann, filter)), fault.Invalid, "cursor")
	})
}

func TestLiftingEndsBothBansAndTheLadderRemembers(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		ctx, key := t.Context(), policy.KeyOf("u1")
		r.apply("a ban: {after: 1, for: [1h, forever]}")
		p := r.catalog.Policies().Named("a")
		must(r.catalog.StartBan(ctx, p, key, r.now.UnixMilli()))
		must(r.SetBan(ctx, ann, admin.Ban{Exception: exception("a", "u1")}))
		bans := must(r.Bans(ctx, ann, admin.ExceptionFilter{Key: admin.Parts{"u1"}})).Items
		equal(t, []any{len(bans), bans[0].Rung, bans[1].Rung, bans[1].Until}, []any{2, 1, 0, wire.Time{}})
		equal(t, r.catalog.Exceptions("a", key).BannedUntil(p, r.now.UnixMilli()), policy.Forever)

		r.now = r.now.Add(time.Minute)
		succeeds(t, r.LiftBan(ctx, ann, target("a", "u1"), "appeal"))
		equal(t, r.catalog.Exceptions("a", key).BannedUntil(p, r.now.UnixMilli()), 0)
		fails(t, r.LiftBan(ctx, ann, target("a", "u1"), ""), fault.NotFound, "no ban")
		equal(t, must(r.catalog.StartBan(ctx, p, key, r.now.UnixMilli())).Until, policy.Forever)
		equal(t, r.history(ann, admin.HistoryFilter{Kind: "ban", From: wire.Time{Time: r.now}}), []string{"ann lift ban a", "freqcap start ban a"})
	})
}

func BenchmarkLoad100000Overrides(b *testing.B) {
	benchmarkEach(b, func(b *testing.B, r *replica) {
		r.apply("a")
		for b.Loop() {
			for from := 0; from < 100_000; from += admin.MaxBulk {
				must(r.SetOverrides(b.Context(), ann, overrides(from, from+admin.MaxBulk)))
			}
		}
	})
}
