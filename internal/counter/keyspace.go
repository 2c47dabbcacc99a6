package counter

import (
	"strconv"

	lua "github.com/yuin/gopher-lua"
)

// keyspace is as much of Redis as the script uses. Keys are never hidden for having expired: the
// script compares times itself, so expiry only frees memory.
type keyspace struct {
	entries map[string]*entry
	// lists holds the members of each sorted set, in order.
	lists map[string][]string
	most  int
	// added counts the keys made since the last sweep.
	added int
}

type entry struct {
	value   []byte
	expires int64
	// room holds a short value, which is then read with no second cache miss.
	room [16]byte
}

func newEntry(value string, expires int64) *entry {
	e := &entry{expires: expires}
	e.value = append(e.room[:0], value...)
	return e
}

// sweep looks at four keys for each one that was added, from a random place, and drops those that
// have expired. About a quarter of the keys can be dead, and no sweep takes long.
func (k *keyspace) sweep(now int64) {
	if k.added < 64 {
		return
	}
	left := 4 * k.added
	k.added = 0
	for key, e := range k.entries {
		if e.expires <= now {
			delete(k.entries, key)
		}
		if left--; left == 0 {
			return
		}
	}
}

// call is redis.call.
func (k *keyspace) call(vm *lua.LState) int {
	command, key := vm.CheckString(1), vm.CheckString(2)
	if command[0] == 'Z' {
		vm.Push(k.callOnList(vm, command, key))
		return 1
	}
	e := k.entries[key]
	var reply lua.LValue = lua.LTrue
	switch command {
	case "GET":
		if reply = lua.LFalse; e != nil {
			reply = lua.LString(e.value)
		}
	case "PEXPIRETIME":
		if reply = absent; e != nil {
			reply = lua.LNumber(e.expires)
		}
	case "SET":
		if e == nil {
			e = k.add(vm, key)
		}
		e.value, e.expires = append(e.value[:0], vm.CheckString(3)...), integer(vm, vm.CheckString(5))
	case "INCRBY":
		sum := integer(vm, string(e.value)) + integer(vm, vm.CheckString(3))
		e.value, reply = strconv.AppendInt(e.value[:0], sum, 10), lua.LNumber(sum)
	case "PEXPIREAT":
		e.expires = integer(vm, vm.CheckString(3))
	case "DEL":
		delete(k.entries, key)
		reply = lua.LNumber(flag(e != nil))
	case "GETRANGE":
		if reply = lua.LString(""); e != nil {
			reply = lua.LString(byteRange(e.value, integer(vm, vm.CheckString(3)), integer(vm, vm.CheckString(4))))
		}
	case "SETRANGE": // the script only ever replaces a value's tail
		e.value = append(e.value[:integer(vm, vm.CheckString(3))], vm.CheckString(4)...)
	default:
		vm.RaiseError("the in-process keyspace has no command %s", command)
	}
	vm.Push(reply)
	return 1
}

var absent lua.LValue = lua.LNumber(-2)

func (k *keyspace) add(vm *lua.LState, key string) *entry {
	k.added++
	if len(k.entries) >= k.most {
		vm.RaiseError("OOM the in-process keyspace holds its limit of %d keys", k.most)
	}
	e := newEntry("", 0)
	k.entries[key] = e
	return e
}

// byteRange takes GETRANGE's offsets: both included, and from the end if negative.
func byteRange(value []byte, from, to int64) []byte {
	size := int64(len(value))
	if from < 0 {
		from, to = max(size+from, 0), size+to
	}
	return value[min(from, size):min(to+1, size)]
}

func integer(vm *lua.LState, text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		vm.RaiseError("value is not an integer or out of range")
	}
	return n
}
