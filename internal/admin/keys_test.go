package admin_test

import (
	"sync"
	"testing"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
)

// holder returns the name of the working key with this secret, or "".
func (r *replica) holder(secret string) string {
	succeeds(r.t, r.catalog.Refresh(r.t.Context()))
	if caller, ok := r.catalog.Authenticate(secret); ok {
		return caller.Name
	}
	return ""
}

func TestAKeyWorksEverywhereUntilRevoked(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		ctx, other := t.Context(), start(t, r.db)
		shop := admin.NewKey{Name: "shop", Role: catalog.RoleCaller, Actions: []string{"cart.*"}}
		secret := must(r.CreateKey(ctx, root, shop)).Secret
		equal(t, []string{other.holder(secret), other.holder(secret + "x"), other.holder("")}, []string{"shop", "", ""})
		caller, _ := other.catalog.Authenticate(secret)
		equal(t, []bool{caller.May("cart.add"), caller.May("login")}, []bool{true, false})
		equal(t, must(r.Keys(ctx, root)).Items[0].Secret, "")
		fails(t, errOf(r.CreateKey(ctx, root, shop)), fault.Conflict, "already")
		fails(t, errOf(r.CreateKey(ctx, root, admin.NewKey{Name: "x", Role: "boss"})), fault.Invalid, "role")
		fails(t, errOf(r.CreateKey(ctx, root, admin.NewKey{Name: "freqcap", Role: "viewer"})), fault.Invalid, "reserved")

		must(r.RevokeKey(ctx, root, "shop", "leaked"))
		renewed := must(r.CreateKey(ctx, root, shop)).Secret
		equal(t, []string{other.holder(secret), other.holder(renewed)}, []string{"", "shop"})
		_, found := other.catalog.CallerByID(caller.ID)
		equal(t, found, false)
		equal(t, r.history(root, admin.HistoryFilter{}), []string{"root create key shop", "root revoke key shop", "root create key shop"})
		equal(t, r.history(ann, admin.HistoryFilter{}), nil)
	})
}

func TestTheStartUpKey(t *testing.T) {
	each(t, func(t *testing.T, r *replica) {
		ctx, first, second := t.Context(), admin.NewSecret(), admin.NewSecret()
		holders := func() []string { return []string{r.holder(first), r.holder(second)} }
		fails(t, r.EnsureAdminKey(ctx, "short"), fault.Invalid, "16")
		equal(t, must(r.HasAdminKey(ctx)), false)
		var wg sync.WaitGroup
		for range 4 {
			other := start(t, r.db)
			wg.Go(func() { equal(t, other.EnsureAdminKey(ctx, first), nil) })
		}
		wg.Wait()
		equal(t, []any{len(must(r.Keys(ctx, root)).Items), must(r.HasAdminKey(ctx))}, []any{1, true})

		succeeds(t, r.EnsureAdminKey(ctx, second))
		equal(t, holders(), []string{"", "admin"})
		succeeds(t, r.EnsureAdminKey(ctx, first))
		equal(t, holders(), []string{"admin", ""})

		narrow := must(r.CreateKey(ctx, root, admin.NewKey{Name: "team", Role: catalog.RoleAdmin, Actions: []string{"a"}}))
		fails(t, r.EnsureAdminKey(ctx, narrow.Secret), fault.Invalid, "fewer rights")
		fails(t, errOf(r.RevokeKey(ctx, root, "admin", "")), fault.Conflict, "last admin key")
		must(r.CreateKey(ctx, root, admin.NewKey{Name: "ops", Role: catalog.RoleAdmin}))
		must(r.RevokeKey(ctx, root, "admin", ""))
		succeeds(t, r.EnsureAdminKey(ctx, first))
		equal(t, holders(), []string{"", ""})
	})
}
