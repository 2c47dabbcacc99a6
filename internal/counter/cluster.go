package counter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sigurn/crc16"
)

var xmodem = crc16.MakeTable(crc16.CRC16_XMODEM)

// slotOf returns the Cluster slot of a key that has no prefix, and so starts with its tag.
func slotOf(key []byte) uint16 {
	return crc16.Checksum(key[1:bytes.IndexByte(key, '}')], xmodem) % 16384
}

// firstKey returns the key that places a call, which must have one.
func (c *Call) firstKey(buffer []byte) []byte {
	if c.Guard != nil {
		return c.Guard.Key.appendTo(buffer[:0])
	}
	return c.Items[0].appendKey(buffer[:0])
}

// bySlot groups calls, each within one slot, by the script run that they can share.
func (r *Redis) bySlot(calls []*Call) [][]*Call {
	if r.cluster == nil {
		return [][]*Call{calls}
	}
	var (
		groups [][]*Call
		key    []byte
		places = map[uint16]int{}
	)
	for _, c := range calls {
		key = c.firstKey(key)
		slot := slotOf(key)
		if _, known := places[slot]; !known {
			places[slot], groups = len(groups), append(groups, nil)
		}
		groups[places[slot]] = append(groups[places[slot]], c)
	}
	return groups
}

// reloadSlots makes a Cluster client look for a new master, which it would otherwise put off for a minute.
func (r *Redis) reloadSlots() {
	if r.cluster != nil {
		r.cluster.ReloadState(context.Background())
	}
}

// errMigrating is the error of a call that was not applied, because its slot is on the move.
var errMigrating = fmt.Errorf("%w: the slot is migrating", ErrUnavailable)

const migrationPause = 10 * time.Millisecond

// dispatch runs calls that each lie in one slot. Those whose slot is migrating are repeated from
// here, where they hold up no other request.
func (r *Redis) dispatch(deadline time.Time, calls []*Call) {
	for {
		r.toMasters(deadline, calls)
		var again []*Call
		for _, c := range calls {
			if errors.Is(c.Err, errMigrating) {
				again = append(again, c)
			}
		}
		if calls = again; len(calls) == 0 || time.Until(deadline) < r.config.Timeout/2 {
			return
		}
		time.Sleep(migrationPause)
	}
}

// toMasters gives every master a lane of its own, so that one that is down or hung holds up no other.
func (r *Redis) toMasters(deadline time.Time, calls []*Call) {
	if len(calls) == 0 {
		return
	}
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	var key []byte
	byLane := map[*lane][]*Call{}
	for _, c := range calls {
		key = c.firstKey(key)
		master, err := r.cluster.MasterForKey(ctx, string(key))
		if err != nil {
			c.Err = r.classify(err)
			continue
		}
		l := r.laneTo(master.Options().Addr)
		byLane[l] = append(byLane[l], c)
	}
	jobs := make([]*job, 0, len(byLane))
	for l, calls := range byLane {
		jobs = append(jobs, l.submit(deadline, calls))
	}
	for _, j := range jobs {
		j.wait()
	}
}

func (r *Redis) laneTo(address string) *lane {
	found, known := r.lanes.Load(address)
	if !known {
		found, _ = r.lanes.LoadOrStore(address, r.newLane(address))
	}
	l, _ := found.(*lane)
	return l
}
