package counter

import (
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// callOnList is redis.call for the sorted-set commands, in the forms that list.lua gives them.
func (k *keyspace) callOnList(vm *lua.LState, command, key string) lua.LValue {
	members := k.lists[key]
	before := len(members)
	switch command {
	case "ZADD":
		for i := 4; i <= vm.GetTop(); i += 2 {
			member := vm.CheckString(i)
			if place, found := slices.BinarySearch(members, member); !found {
				members = slices.Insert(members, place, member)
			}
		}
	case "ZREM":
		for i := 3; i <= vm.GetTop(); i++ {
			if place, found := slices.BinarySearch(members, vm.CheckString(i)); found {
				members = slices.Delete(members, place, place+1)
			}
		}
	case "ZLEXCOUNT":
		return box(float64(len(between(members, vm.CheckString(3), vm.CheckString(4)))))
	case "ZRANGE":
		limit := integer(vm, vm.OptString(8, "-1"))
		return firstOf(vm, between(members, vm.CheckString(3), vm.CheckString(4)), limit)
	default:
		vm.RaiseError("the in-process keyspace has no command %s", command)
	}
	k.lists[key] = members
	return box(math.Abs(float64(len(members) - before))) // how many were added or removed
}

// between returns the members within two bounds. The lower starts with [ if it is included, and the upper never is.
func between(members []string, from, to string) []string {
	start, found := slices.BinarySearch(members, from[1:])
	if found && from[0] == '(' {
		start++
	}
	end, _ := slices.BinarySearch(members, to[1:])
	return members[start:max(start, end)]
}

// firstOf returns up to limit members, or all if it is negative.
func firstOf(vm *lua.LState, members []string, limit int64) *lua.LTable {
	if limit >= 0 {
		members = members[:min(int64(len(members)), limit)]
	}
	table := vm.CreateTable(len(members), 0)
	for _, member := range members {
		table.Append(lua.LString(member))
	}
	return table
}
