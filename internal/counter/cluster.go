package counter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/sigurn/crc16"
)

const slots = 16384

var xmodem = crc16.MakeTable(crc16.CRC16_XMODEM)

// slotOf returns the Cluster slot of a key that has no prefix, and so starts with its tag.
func slotOf(key []byte) uint16 {
	return crc16.Checksum(key[1:bytes.IndexByte(key, '}')], xmodem) % slots
}

// slot returns the slot of a call that has work to do and lies in one slot.
func (c *Call) slot() uint16 {
	switch {
	case c.step != nil:
		return c.step.slot
	case c.Guard != nil:
		return c.Guard.Key.slot()
	}
	return c.Items[0].slot()
}

func (it *Item) slot() uint16 {
	var buffer [128]byte
	return slotOf(it.appendKey(buffer[:0]))
}

func (k ReceiptKey) slot() uint16 {
	var buffer [128]byte
	return slotOf(k.appendTo(buffer[:0]))
}

// listName returns the key of a slot's pending list, without a prefix. Its tag is the least number that falls in the
// slot.
func listName(slot uint16) string { return listNames()[slot] }

var listNames = sync.OnceValue(func() []string {
	names := make([]string, slots)
	for n, missing := 0, slots; missing > 0; n++ {
		name := "{" + strconv.Itoa(n) + "}~pending"
		if slot := slotOf([]byte(name)); names[slot] == "" {
			names[slot] = name
			missing--
		}
	}
	return names
})

// onlyList is the key of the one pending list that serves every slot where there is no Cluster.
const onlyList = "{~}~pending"

// bySlot groups calls, each within one slot, by the script run that they can share.
func (r *Redis) bySlot(calls []*Call) [][]*Call {
	if r.cluster == nil {
		return [][]*Call{calls}
	}
	var (
		groups [][]*Call
		places = map[uint16]int{}
	)
	for _, c := range calls {
		slot := c.slot()
		if _, known := places[slot]; !known {
			places[slot], groups = len(groups), append(groups, nil)
		}
		groups[places[slot]] = append(groups[places[slot]], c)
	}
	return groups
}

// master is a server that holds keys, with one of the slots that it serves.
type master struct {
	client redis.Cmdable
	slot   uint16
}

// masters returns the servers that serve slots. The client's own list would include a master that has failed and been
// replaced, for as long as the Cluster remembers it.
func (r *Redis) masters(ctx context.Context) (found []master, err error) {
	if r.cluster == nil {
		return []master{{client: r.client()}}, nil
	}
	seen := map[*redis.Client]bool{}
	for slot := range uint16(slots) {
		client, err := r.cluster.MasterForKey(ctx, listName(slot))
		if err != nil {
			return nil, r.classify(err)
		}
		if !seen[client] {
			seen[client] = true
			found = append(found, master{client: client, slot: slot})
		}
	}
	return found, nil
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
	byLane := map[*lane][]*Call{}
	for _, c := range calls {
		master, err := r.cluster.MasterForKey(ctx, listName(c.slot()))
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
