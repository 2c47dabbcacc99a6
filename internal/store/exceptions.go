package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/freqcap/freqcap/internal/policy"
)

// ExceptionKind tells an override from the two kinds of ban. A key has at most one of each under a policy.
type ExceptionKind string

// The kinds of exception.
const (
	Override  ExceptionKind = "override"
	ManualBan ExceptionKind = "manual"
	LadderBan ExceptionKind = "ladder"
)

// ExceptionID names an exception.
type ExceptionID struct {
	Policy string
	Key    policy.Key
	Kind   ExceptionKind
}

// PolicyKey returns the policy and the key that the exception concerns.
func (id ExceptionID) PolicyKey() PolicyKey { return PolicyKey{Policy: id.Policy, Key: id.Key} }

// Exception is an override or a ban.
type Exception struct {
	ExceptionID
	policy.Span
	// Limit and Burst belong to an override, and Step and Shadow to a ladder ban.
	Limit  policy.Amount
	Burst  int64
	Step   int
	Shadow bool
	// Removed marks a tombstone, which tells replicas to forget the exception.
	Removed bool
	Author  string
	Reason  string
	At      int64
	// Revision is set by the store. It is Unpublished for a ladder ban that has only just started.
	Revision int64
}

// Ban returns the ban that x stands for.
func (x *Exception) Ban() *policy.Ban {
	return &policy.Ban{Span: x.Span, Step: x.Step, Shadow: x.Shadow}
}

// Entry returns the history of what was done to x, under a policy with these actions.
func (x *Exception) Entry(verb string, actions []string) Entry {
	e := Entry{At: x.At, Author: x.Author, Kind: BanEntry, Verb: verb, Name: x.Policy, Key: new(x.Key), Reason: x.Reason,
		Detail: Detail{Actions: actions, From: x.From, Until: x.Until, Burst: x.Burst, Shadow: x.Shadow}}
	if x.Kind == Override {
		e.Kind, e.Limit = OverrideEntry, new(x.Limit)
	}
	return e
}

const (
	exceptionColumns = `policy, key, kind, starts_at, ends_at, amount, burst, step, shadow, removed, author, reason, saved_at, revision`
	selectExceptions = `SELECT ` + exceptionColumns + ` FROM exceptions`
)

func scanException(rows *sql.Rows) (x Exception, err error) {
	var key []byte
	err = rows.Scan(&x.Policy, &key, &x.Kind, &x.From, &x.Until, &x.Limit, &x.Burst, &x.Step, &x.Shadow,
		&x.Removed, &x.Author, &x.Reason, &x.At, &x.Revision)
	x.Key = policy.Key(key)
	return x, err
}

// ExceptionFilter chooses among the overrides, or among the bans. Policy, Policies, Key and After may be left out.
type ExceptionFilter struct {
	Bans     bool
	Policy   string
	Policies []string
	Key      *policy.Key
	// EndsAfter leaves out what has ended by this instant.
	EndsAfter int64
	// After is the last exception of the page before.
	After *ExceptionID
	Limit int
}

// Exceptions returns those that match and were not removed, by policy, key and kind.
func (v View) Exceptions(ctx context.Context, f ExceptionFilter) ([]Exception, error) {
	var c conditions
	c.add(`NOT removed AND ends_at > ?`, f.EndsAfter)
	c.addIf(f.Bans, `kind <> ?`, string(Override))
	c.addIf(!f.Bans, `kind = ?`, string(Override))
	c.addIf(f.Policy != "", `policy = ?`, f.Policy)
	addIn(&c, "policy", f.Policies, asText)
	if f.Key != nil {
		c.add(`key = ?`, []byte(*f.Key))
	}
	if f.After != nil {
		c.add(`(policy, key, kind) > (?, ?, ?)`, f.After.Policy, []byte(f.After.Key), string(f.After.Kind))
	}
	return collect(ctx, v.db, scanException,
		fmt.Sprintf(`%s%s ORDER BY policy, key, kind LIMIT %d`, selectExceptions, c.where(), f.Limit), c.args...)
}

// values returns what x has for exceptionColumns, at a revision.
func (x *Exception) values(revision int64) []any {
	return []any{x.Policy, []byte(x.Key), string(x.Kind), x.From, x.Until, int64(x.Limit), x.Burst, int64(x.Step),
		x.Shadow, x.Removed, x.Author, x.Reason, x.At, revision}
}

const overwriteException = `ON CONFLICT (policy, key, kind) DO UPDATE
	SET starts_at = excluded.starts_at, ends_at = excluded.ends_at,
		amount = excluded.amount, burst = excluded.burst, step = excluded.step, shadow = excluded.shadow,
		removed = excluded.removed, author = excluded.author, reason = excluded.reason,
		saved_at = excluded.saved_at, revision = excluded.revision`

// PutExceptions stores different exceptions, each in place of the one with its ID, and returns their revision.
func (e *Edit) PutExceptions(ctx context.Context, all ...Exception) (int64, error) {
	revision := e.Next()
	return revision, insertAll(ctx, e.store, e.tx, `INSERT INTO exceptions (`+exceptionColumns+`)`, overwriteException,
		all, func(x Exception) ([]any, error) { return x.values(revision), nil })
}
