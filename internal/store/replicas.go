package store

import "context"

// Heartbeat notes that a replica is live now, forgets those last seen before since, and returns how many are left.
func (s *Store) Heartbeat(ctx context.Context, id string, now, since int64) (live int, err error) {
	_, err = s.writer.ExecContext(ctx, `INSERT INTO replicas (id, seen_at) VALUES ($1, $2)
		ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at`, id, now)
	if err == nil {
		_, err = s.writer.ExecContext(ctx, `DELETE FROM replicas WHERE seen_at < $1`, since)
	}
	if err == nil {
		err = s.reader.QueryRowContext(ctx, `SELECT count(*) FROM replicas`).Scan(&live)
	}
	return live, classify(err)
}

// ProbeLedger returns an error unless the ledger's tables are open to writes. It writes nothing.
func (s *Store) ProbeLedger(ctx context.Context) error {
	for _, table := range []string{"counters", "charges"} {
		insertNothing := `INSERT INTO ` + table + ` SELECT * FROM ` + table + ` WHERE false`
		if _, err := s.writer.ExecContext(ctx, insertNothing); err != nil {
			return classify(err)
		}
	}
	return nil
}

// Leave notes that a replica has stopped.
func (s *Store) Leave(ctx context.Context, id string) error {
	_, err := s.writer.ExecContext(ctx, `DELETE FROM replicas WHERE id = $1`, id)
	return classify(err)
}
