package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
)

// Session is a sign-in to the console, kept with the hash of its token.
type Session struct {
	Hash  [sha256.Size]byte
	KeyID int64
	Ends  int64
}

// AddSession stores a session. It drops those that have ended, and all but the newest keep of the key's others.
func (s *Store) AddSession(ctx context.Context, session Session, now int64, keep int) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM sessions WHERE ends_at <= $1 OR key_id = $2 AND hash NOT IN
			(SELECT hash FROM sessions WHERE key_id = $2 ORDER BY ends_at DESC LIMIT $3)`, now, session.KeyID, keep)
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO sessions (hash, key_id, ends_at) VALUES ($1, $2, $3)`, session.Hash[:], session.KeyID, session.Ends)
		}
		return err
	})
}

// SessionKey returns the ID of the API key behind a session, or 0 if there is no such session now.
func (s *Store) SessionKey(ctx context.Context, hash [sha256.Size]byte, now int64) (int64, error) {
	ids, err := collect(ctx, s.reader, scanOne[int64], `SELECT key_id FROM sessions WHERE hash = $1 AND ends_at > $2`, hash[:], now)
	if len(ids) == 0 {
		return 0, err
	}
	return ids[0], nil
}

// EndSession forgets a session, if there is one.
func (s *Store) EndSession(ctx context.Context, hash [sha256.Size]byte) error {
	_, err := s.writer.ExecContext(ctx, `DELETE FROM sessions WHERE hash = $1`, hash[:])
	return classify(err)
}

// EndSessions forgets every session of an API key.
func (e *Edit) EndSessions(ctx context.Context, keyID int64) error {
	_, err := e.tx.ExecContext(ctx, `DELETE FROM sessions WHERE key_id = $1`, keyID)
	return err
}
