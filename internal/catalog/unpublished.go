package catalog

import (
	"maps"
	"slices"

	"github.com/freqcap/freqcap/internal/store"
)

// unpublishedBans tracks the ladder bans that a catalog holds although its position does not cover them.
// A failover can lose such a ban and leave the position as it was, so each load asks after them by key.
type unpublishedBans struct {
	// started holds the bans that StartBan has put in force since the latest load began.
	// That load may have read their rows too early, and must leave them alone.
	started map[store.PolicyKey]store.Exception
	// keys names the others.
	keys map[store.PolicyKey]bool
}

// putStarted puts in force a ladder ban that StartBan has just stored or found.
func (x *exceptions) putStarted(ban store.Exception) {
	x.writing.Lock()
	defer x.writing.Unlock()
	x.put(&ban)
	x.unpublished.started[ban.PolicyKey()] = ban
	x.hasUnpublished.Store(true)
}

// beginLoad returns the keys whose ladder bans the load must ask after.
func (x *exceptions) beginLoad() []store.PolicyKey {
	x.writing.Lock()
	defer x.writing.Unlock()
	u := &x.unpublished
	for key := range u.started {
		u.keys[key] = true
	}
	clear(u.started)
	return slices.Collect(maps.Keys(u.keys))
}

// isOvertaken reports whether a loaded row may be older than a ban that StartBan has put in force.
func (u *unpublishedBans) isOvertaken(row *store.Exception) bool {
	if row.Kind != store.LadderBan {
		return false
	}
	_, started := u.started[row.PolicyKey()]
	return started
}

// endLoad notes which of the loaded rows are unpublished. Only the holder of writing may call it.
func (x *exceptions) endLoad(rows []store.Exception) {
	u := &x.unpublished
	clear(u.keys)
	for i := range rows {
		row := &rows[i]
		if row.Kind == store.LadderBan && row.Revision == store.Unpublished && !row.Removed {
			u.keys[row.PolicyKey()] = true
		}
	}
	x.hasUnpublished.Store(len(u.keys)+len(u.started) > 0)
}
