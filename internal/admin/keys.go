package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strings"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// StartupKeyName is the name of the admin key that a server is started with.
const StartupKeyName = "admin"

const maxKeyActions = 100

var (
	keyName       = regexp.MustCompile(`^[a-z0-9][a-z0-9._@+-]{0,99}$`)
	startupSecret = regexp.MustCompile(`^[!-~]{16,}$`)
)

// NewKey asks for an API key.
type NewKey struct {
	Name string       `json:"name"`
	Role catalog.Role `json:"role"`
	// Actions lists patterns of the actions that it may touch. Empty stands for all.
	Actions []string `json:"actions,omitempty"`
	Reason  string   `json:"reason,omitempty"`
}

// Key is an API key.
type Key struct {
	Name      string       `json:"name"`
	Role      catalog.Role `json:"role"`
	Actions   []string     `json:"actions,omitempty"`
	Author    string       `json:"author"`
	CreatedAt wire.Time    `json:"created_at"`
	RevokedAt wire.Time    `json:"revoked_at,omitzero"`
	// Secret is in the answer that creates the key, and cannot be had again.
	Secret string `json:"secret,omitempty"`
}

// NewSecret returns a secret of at least 128 random bits.
func NewSecret() string { return "fc_" + rand.Text() }

func keyOf(k store.APIKey) Key {
	return Key{Name: k.Name, Role: catalog.Role(k.Role), Actions: k.Actions, Author: k.Author,
		CreatedAt: instant(k.CreatedAt), RevokedAt: instant(k.RevokedAt)}
}

func (k NewKey) check() error {
	switch {
	case !keyName.MatchString(k.Name):
		return fault.Invalid.Errorf("a key's name is up to 100 of a-z 0-9 . _ @ + -, starting with a letter or digit, not %.100q", k.Name)
	case k.Name == StartupKeyName || k.Name == store.SystemAuthor:
		return fault.Invalid.Errorf("the name %s is reserved; name the key after the person or service that will hold it", k.Name)
	case !slices.Contains(catalog.Roles, k.Role):
		return fault.Invalid.Errorf("role must be one of caller, viewer, support, editor and admin, not %.40q", k.Role)
	case len(k.Actions) > maxKeyActions:
		return fault.Invalid.Errorf("a key may list up to %d actions, not %d; * matches any run of characters", maxKeyActions, len(k.Actions))
	case slices.ContainsFunc(k.Actions, func(action string) bool { return action == "" || len(action) > request.MaxActionBytes }):
		return fault.Invalid.Errorf("each of actions must be from 1 to %d bytes long", request.MaxActionBytes)
	}
	return cmp.Or(checkText("actions", k.Actions...), checkReason(k.Reason))
}

func working(name string) func(store.APIKey) bool {
	return func(k store.APIKey) bool { return k.Name == name && k.RevokedAt == 0 }
}

// isFullAdmin reports whether k works, and can do everything.
func isFullAdmin(k store.APIKey) bool {
	holder := catalog.Caller{Role: catalog.Role(k.Role), Actions: k.Actions}
	return k.RevokedAt == 0 && holder.Is(catalog.RoleAdmin) && holder.Covers(nil)
}

// editKeys is edit, for work that needs the keys as they stand.
func (a *Admin) editKeys(ctx context.Context, work func(*store.Edit, []store.APIKey) error) error {
	return a.edit(ctx, func(e *store.Edit) error {
		keys, err := e.Keys(ctx)
		if err != nil {
			return err
		}
		return work(e, keys)
	})
}

func (a *Admin) saveKey(ctx context.Context, e *store.Edit, k store.APIKey, author, reason string) error {
	entry := store.Entry{At: a.now(), Author: author, Kind: store.KeyEntry, Verb: "create", Name: k.Name, Reason: reason,
		Detail: store.Detail{Actions: k.Actions, Summary: "role " + k.Role}}
	if k.RevokedAt != 0 {
		entry.Verb = "revoke"
		if err := e.EndSessions(ctx, k.ID); err != nil {
			return err
		}
	}
	if len(k.Actions) > 0 {
		entry.Summary += ", for " + strings.Join(k.Actions, ", ")
	}
	if err := e.PutKey(ctx, k); err != nil {
		return err
	}
	return e.Log(ctx, entry)
}

// CreateKey makes a key that reaches no further than the caller's own. It needs an admin.
func (a *Admin) CreateKey(ctx context.Context, caller *catalog.Caller, want NewKey) (Key, error) {
	if err := cmp.Or(require(caller, catalog.RoleAdmin), want.check()); err != nil {
		return Key{}, err
	}
	if !caller.Covers(want.Actions) {
		return Key{}, outOfScope(caller, "the new key")
	}
	secret := NewSecret()
	k := store.APIKey{Hash: catalog.HashSecret(secret), Name: want.Name, Role: string(want.Role), Actions: want.Actions,
		Author: caller.Name, CreatedAt: a.now()}
	err := a.editKeys(ctx, func(e *store.Edit, keys []store.APIKey) error {
		if slices.ContainsFunc(keys, working(k.Name)) {
			return fault.Conflict.Errorf("there is already a key named %s; choose another name, or revoke it first", k.Name)
		}
		k.ID = e.Next()
		return a.saveKey(ctx, e, k, caller.Name, want.Reason)
	})
	if err != nil {
		return Key{}, err
	}
	created := keyOf(k)
	created.Secret = secret
	return created, nil
}

// Keys lists the keys that reach no further than the caller's own, revoked or not, oldest first. It needs an admin.
func (a *Admin) Keys(ctx context.Context, caller *catalog.Caller) (page Page[Key], err error) {
	if err := require(caller, catalog.RoleAdmin); err != nil {
		return page, err
	}
	keys, err := a.store.View().Keys(ctx)
	for _, k := range keys {
		if caller.Covers(k.Actions) {
			page.Items = append(page.Items, keyOf(k))
		}
	}
	return page, err
}

// RevokeKey ends a key for good, unless it is the last admin key with no restriction. It needs an admin.
func (a *Admin) RevokeKey(ctx context.Context, caller *catalog.Caller, name, reason string) (revoked Key, err error) {
	if err := cmp.Or(require(caller, catalog.RoleAdmin), checkReason(reason)); err != nil {
		return Key{}, err
	}
	err = a.editKeys(ctx, func(e *store.Edit, keys []store.APIKey) error {
		i := slices.IndexFunc(keys, working(name))
		if i < 0 || !caller.Covers(keys[i].Actions) {
			return fault.NotFound.Errorf("there is no working key named %.100q", name)
		}
		wasAdmin := isFullAdmin(keys[i])
		if keys[i].RevokedAt = a.now(); wasAdmin && !slices.ContainsFunc(keys, isFullAdmin) {
			return fault.Conflict.Errorf("%s is the last admin key; create another first", name)
		}
		revoked = keyOf(keys[i])
		return a.saveKey(ctx, e, keys[i], caller.Name, reason)
	})
	return revoked, err
}

// HasAdminKey reports whether an admin key with no restriction works.
func (a *Admin) HasAdminKey(ctx context.Context) (bool, error) {
	keys, err := a.store.View().Keys(ctx)
	return slices.ContainsFunc(keys, isFullAdmin), err
}

// EnsureAdminKey makes this the secret of the start-up key, in place of any other. It changes
// nothing if the secret already is that, or if a person revoked it.
func (a *Admin) EnsureAdminKey(ctx context.Context, secret string) error {
	if !startupSecret.MatchString(secret) {
		return fault.Invalid.Errorf("the admin key must be at least 16 ASCII characters with no spaces; `openssl rand -hex 24` makes one")
	}
	k := store.APIKey{Hash: catalog.HashSecret(secret), Name: StartupKeyName, Role: string(catalog.RoleAdmin),
		Author: store.SystemAuthor, CreatedAt: a.now()}
	return a.editKeys(ctx, func(e *store.Edit, keys []store.APIKey) error {
		switch i := slices.IndexFunc(keys, func(known store.APIKey) bool { return known.Hash == k.Hash }); {
		case i < 0:
			k.ID = e.Next()
		case keys[i].Replaced:
			k.ID = keys[i].ID
		case keys[i].RevokedAt == 0 && !isFullAdmin(keys[i]):
			return fault.Invalid.Errorf("the admin key given is the secret of the key %s, which has fewer rights", keys[i].Name)
		default:
			return nil
		}
		if i := slices.IndexFunc(keys, working(StartupKeyName)); i >= 0 {
			keys[i].RevokedAt, keys[i].Replaced = k.CreatedAt, true
			if err := a.saveKey(ctx, e, keys[i], store.SystemAuthor, "replaced at start-up"); err != nil {
				return err
			}
		}
		return a.saveKey(ctx, e, k, store.SystemAuthor, "given at start-up")
	})
}
