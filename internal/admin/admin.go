// Package admin holds the management use cases. Permission and history are enforced here,
// below every transport, and its types are the wire types of management.
//
// A caller that is restricted to some actions sees and changes a policy, with its overrides,
// bans, counters and history, only if it covers all of the policy's actions. To that caller
// any other policy does not exist.
package admin

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// MaxReasonBytes bounds the reason given for a change.
const MaxReasonBytes = 1000

// Config is what an Admin works with.
type Config struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Limiter *limiter.Limiter
	Auditor *audit.Auditor
	// Clock defaults to time.Now.
	Clock func() time.Time
}

// Admin carries out management calls. It is safe for concurrent use.
type Admin struct {
	store   *store.Store
	catalog *catalog.Catalog
	limiter *limiter.Limiter
	auditor *audit.Auditor
	clock   func() time.Time
}

// New returns an Admin.
func New(c Config) *Admin {
	if c.Clock == nil {
		c.Clock = time.Now
	}
	return &Admin{store: c.Store, catalog: c.Catalog, limiter: c.Limiter, auditor: c.Auditor, clock: c.Clock}
}

func (a *Admin) now() int64 { return a.clock().UnixMilli() }

// edit commits work, and puts it in force on this replica.
func (a *Admin) edit(ctx context.Context, work func(*store.Edit) error) error {
	if err := a.store.Edit(ctx, work); err != nil {
		return err
	}
	// The write stands either way; the catalog's own loop retries, and logs a failure.
	_ = a.catalog.Refresh(ctx)
	return nil
}

// inForce returns the policies as last committed by any replica, or an error in an outage.
func (a *Admin) inForce(ctx context.Context) (*policy.Set, error) {
	if err := a.catalog.Refresh(ctx); fault.KindOf(err) == fault.Unavailable {
		return nil, err
	}
	return a.catalog.Policies(), nil
}

// require returns a Forbidden fault unless the caller has this role or a stronger one.
func require(caller *catalog.Caller, role catalog.Role) error {
	if !caller.Is(role) {
		return fault.Forbidden.Errorf("this needs the role %s, and the key %s has the role %s", role, caller.Name, caller.Role)
	}
	return nil
}

func outOfScope(caller *catalog.Caller, what string) error {
	return fault.Forbidden.Errorf("the key %s is restricted to the actions %s, and %s reaches beyond them",
		caller.Name, strings.Join(caller.Actions, ", "), what)
}

func noPolicy(name string) error {
	return fault.NotFound.Errorf("there is no policy named %.200q", name)
}

// visible returns the named policy, or a NotFound fault if the caller cannot see one.
func visible(set *policy.Set, caller *catalog.Caller, name string) (*policy.Policy, error) {
	if name == "" {
		return nil, fault.Invalid.Errorf("policy is required")
	}
	p := set.Named(name)
	if p == nil || !caller.Covers(p.Spec.Action) {
		return nil, noPolicy(name)
	}
	return p, nil
}

// checkText refuses text that the database would.
func checkText(field string, texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return fault.Invalid.Errorf("%s must be valid UTF-8 with no NUL character", field)
		}
	}
	return nil
}

func checkReason(reason string) error {
	if len(reason) > MaxReasonBytes {
		return fault.Invalid.Errorf("reason is %d bytes long; the limit is %d", len(reason), MaxReasonBytes)
	}
	return checkText("reason", reason)
}

func requireReason(reason string) error {
	if strings.TrimSpace(reason) == "" {
		return fault.Invalid.Errorf("reason is required: say why, for the history")
	}
	return checkReason(reason)
}

// instant returns the zero time for an instant that is absent or never comes.
func instant(ms int64) wire.Time {
	if ms == 0 || ms >= policy.Forever {
		return wire.Time{}
	}
	return wire.UnixMilli(ms)
}

// millis returns absent for the zero time.
func millis(t wire.Time, absent int64) int64 {
	if t.IsZero() {
		return absent
	}
	return min(t.UnixMilli(), policy.Forever)
}
