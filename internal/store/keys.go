package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json/v2"
)

// APIKey is a key as it is kept: with the hash of its secret, never the secret.
type APIKey struct {
	ID   int64
	Hash [sha256.Size]byte
	Name string
	Role string
	// Actions is empty if the key may touch every action.
	Actions   []string
	Author    string
	CreatedAt int64
	// RevokedAt is 0 while the key works.
	RevokedAt int64
	// Replaced marks a start-up key that was ended by another, and not by a person.
	Replaced bool
}

const (
	keyColumns = `id, hash, name, role, actions, author, created_at, revoked_at, replaced`
	selectKeys = `SELECT ` + keyColumns + ` FROM api_keys`
)

func scanKey(rows *sql.Rows) (k APIKey, err error) {
	var hash, actions []byte
	if err = rows.Scan(&k.ID, &hash, &k.Name, &k.Role, &actions, &k.Author, &k.CreatedAt, &k.RevokedAt, &k.Replaced); err != nil {
		return k, err
	}
	copy(k.Hash[:], hash)
	err = json.Unmarshal(actions, &k.Actions)
	return k, err
}

// Keys returns every API key, revoked or not, oldest first.
func (v View) Keys(ctx context.Context) ([]APIKey, error) {
	return collect(ctx, v.db, scanKey, selectKeys+` ORDER BY id`)
}

// PutKey stores a new key, or whether a known one is revoked.
func (e *Edit) PutKey(ctx context.Context, k APIKey) error {
	actions, err := json.Marshal(k.Actions)
	if err != nil {
		return err
	}
	_, err = e.tx.ExecContext(ctx, `INSERT INTO api_keys (`+keyColumns+`, revision) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (id) DO UPDATE SET revoked_at = excluded.revoked_at, replaced = excluded.replaced, revision = excluded.revision`,
		k.ID, k.Hash[:], k.Name, k.Role, string(actions), k.Author, k.CreatedAt, k.RevokedAt, k.Replaced, e.Next())
	return err
}
