package store

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"fmt"
	"reflect"

	"github.com/freqcap/freqcap/internal/policy"
)

// PolicyVersion is one version of a policy.
type PolicyVersion struct {
	Spec policy.Spec
	policy.Stamp
	// Deleted marks the version that deleted the policy. Its Spec is the one that it ended.
	Deleted bool
	Author  string
	Reason  string
	At      int64
}

// Compile returns the policy of this version. It returns known, which may be nil, if that is the very same.
// Equal stamps do not prove that: a database that has lost a version gives its stamp to the next.
func (v *PolicyVersion) Compile(known *policy.Policy) (*policy.Policy, error) {
	if known != nil && known.Stamp == v.Stamp && reflect.DeepEqual(known.Spec, v.Spec) {
		return known, nil
	}
	return policy.Compile(v.Spec, v.Stamp)
}

const (
	selectVersions = `SELECT v.spec, v.version, v.series, v.shape, v.deleted, v.author, v.reason, v.saved_at FROM policy_versions v`
	selectLatest   = selectVersions + ` JOIN policies p ON p.name = v.name AND p.version = v.version`
)

func scanVersion(rows *sql.Rows) (PolicyVersion, error) {
	v, err := scanVersionAsStored(rows)
	v.keepOldDefault()
	return v, err
}

func scanVersionAsStored(rows *sql.Rows) (v PolicyVersion, err error) {
	var spec []byte
	if err = rows.Scan(&spec, &v.Version, &v.Series, &v.Shape, &v.Deleted, &v.Author, &v.Reason, &v.At); err != nil {
		return v, err
	}
	if err = json.Unmarshal(spec, &v.Spec); err != nil {
		return v, fmt.Errorf("read a stored policy: %w", err)
	}
	return v, nil
}

// Policies returns the latest version of every name ever used, deleted or not, in no order.
func (v View) Policies(ctx context.Context) ([]PolicyVersion, error) {
	return collect(ctx, v.db, scanVersion, selectLatest)
}

// Versions returns up to limit versions of a policy, newest first, from version upTo or else from the latest.
func (v View) Versions(ctx context.Context, name string, upTo, limit int) ([]PolicyVersion, error) {
	var c conditions
	c.add(`v.name = ?`, name)
	c.addIf(upTo > 0, `v.version <= ?`, upTo)
	return collect(ctx, v.db, scanVersion, fmt.Sprintf(`%s%s ORDER BY v.version DESC LIMIT %d`, selectVersions, c.where(), limit), c.args...)
}

// AllVersions returns every version of every policy.
func (s *Store) AllVersions(ctx context.Context) ([]PolicyVersion, error) {
	return collect(ctx, s.reader, scanVersion, selectVersions)
}

// AddVersions stores versions of different policies, each as the latest of its name.
func (e *Edit) AddVersions(ctx context.Context, versions []PolicyVersion) error {
	err := insertAll(ctx, e.store, e.tx,
		`INSERT INTO policy_versions (name, spec, version, series, shape, deleted, author, reason, saved_at)`, ``,
		versions, func(v PolicyVersion) ([]any, error) {
			spec, err := json.Marshal(v.Spec)
			return []any{v.Spec.Name, string(spec), int64(v.Version), v.Series, v.Shape, v.Deleted, v.Author, v.Reason, v.At}, err
		})
	if err != nil {
		return err
	}
	revision := e.Next()
	return insertAll(ctx, e.store, e.tx, `INSERT INTO policies (name, version, revision)`,
		`ON CONFLICT (name) DO UPDATE SET version = excluded.version, revision = excluded.revision`,
		versions, func(v PolicyVersion) ([]any, error) { return []any{v.Spec.Name, int64(v.Version), revision}, nil })
}
