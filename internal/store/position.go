package store

import (
	"context"
	"database/sql"
	"math"
	"math/rand/v2"
)

// keptRevisions bounds the table recent_revisions. A replica that falls further behind reads everything again.
const keptRevisions = 1000

// Position names one state of the management tables. The zero value comes before every write.
//
// A revision alone cannot name a state: a database that has lost writes in a failover goes on to
// higher revisions, and may even hand out a lost one again.
type Position struct {
	// Revision is that of the last management write.
	Revision int64
	// nonce is the random number that was stored with the revision. It is 0 if freqcap 0.1.0 wrote the revision.
	nonce int64
	// entryID and entryAt are the ID and the time of the newest history entry. They stand in for a missing
	// nonce, because freqcap 0.1.0 adds an entry with every revision.
	entryID, entryAt int64
}

const selectPosition = `SELECT r.revision, coalesce(n.nonce, 0), r.last_entry, coalesce(h.saved_at, 0) FROM revision r
	LEFT JOIN recent_revisions n ON n.revision = r.revision
	LEFT JOIN history h ON h.id = r.last_entry`

// Position returns where the management tables stand.
func (v View) Position(ctx context.Context) (Position, error) {
	scan := func(rows *sql.Rows) (p Position, err error) {
		err = rows.Scan(&p.Revision, &p.nonce, &p.entryID, &p.entryAt)
		return p, err
	}
	return collectOne(ctx, v.db, scan, selectPosition)
}

// passedThrough reports whether the tables are known to have come to their present state by way of p.
func (v View) passedThrough(ctx context.Context, p Position) (bool, error) {
	if p.nonce == 0 {
		const hasEntry = `SELECT EXISTS (SELECT 1 FROM history WHERE id = $1 AND saved_at = $2)`
		return collectOne(ctx, v.db, scanOne[bool], hasEntry, p.entryID, p.entryAt)
	}
	const hasRevision = `SELECT EXISTS (SELECT 1 FROM recent_revisions WHERE revision = $1 AND nonce = $2)`
	return collectOne(ctx, v.db, scanOne[bool], hasRevision, p.Revision, p.nonce)
}

// rememberRevision stores the edit's revision with a new nonce, and forgets all but the latest keptRevisions.
func (e *Edit) rememberRevision(ctx context.Context) error {
	nonce := 1 + rand.Int64N(math.MaxInt64)
	_, err := e.tx.ExecContext(ctx, `INSERT INTO recent_revisions (revision, nonce) VALUES ($1, $2)
		ON CONFLICT (revision) DO UPDATE SET nonce = excluded.nonce`, e.revision, nonce)
	if err != nil {
		return err
	}
	_, err = e.tx.ExecContext(ctx, `DELETE FROM recent_revisions
		WHERE revision <= (SELECT revision FROM recent_revisions ORDER BY revision DESC LIMIT 1 OFFSET $1)`,
		keptRevisions)
	return err
}
