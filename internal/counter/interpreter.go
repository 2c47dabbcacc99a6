package counter

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// interpreter runs the script on a keyspace in this process. It is not safe for concurrent use.
type interpreter struct {
	keyspace
	vm         *lua.LState
	run        lua.LValue
	keys, argv *lua.LTable
	batch      batch
	reply      []any
}

var compiled = sync.OnceValue(func() *lua.FunctionProto {
	chunk, err := parse.Parse(strings.NewReader(source+"return run"), "script")
	if err != nil {
		panic(err)
	}
	proto, err := lua.Compile(chunk, "script")
	if err != nil {
		panic(err)
	}
	return proto
})

func newInterpreter(mostKeys int, grace int64) *interpreter {
	vm := lua.NewState(lua.Options{SkipOpenLibs: true, CallStackSize: 2*MaxItems + 64, RegistryMaxSize: 1 << 20, RegistryGrowStep: 4096})
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenString, lua.OpenTable, lua.OpenMath} {
		vm.Push(vm.NewFunction(open))
		vm.Call(0, 0)
	}
	in := &interpreter{keyspace: keyspace{entries: map[string]*entry{}, lists: map[string][]string{}, most: mostKeys}, vm: vm,
		keys: vm.NewTable(), argv: vm.NewTable(), batch: batch{grace: grace}}
	vm.SetGlobal("redis", vm.SetFuncs(vm.NewTable(), map[string]lua.LGFunction{"call": in.call}))
	vm.SetGlobal("struct", vm.SetFuncs(vm.NewTable(), map[string]lua.LGFunction{"pack": packDoubles, "unpack": unpackDoubles}))
	vm.SetField(vm.GetGlobal("string"), "format", vm.NewFunction(formatInteger))
	vm.Push(vm.NewFunctionFromProto(compiled()))
	vm.Call(0, 1)
	in.run = vm.Get(-1)
	vm.Pop(1)
	return in
}

// runBatch runs as many of the calls as one batch takes, and returns the rest.
func (in *interpreter) runBatch(calls []*Call) []*Call {
	b := &in.batch
	rest := b.fill(calls)
	i := 0
	for key := range b.eachKey {
		i++
		in.keys.RawSetInt(i, lua.LString(key))
	}
	in.argv.RawSetInt(1, lua.LString(b.rules))
	in.argv.RawSetInt(2, lua.LString(b.numbers))
	for i, text := range b.strings {
		in.argv.RawSetInt(i+3, lua.LString(text))
	}
	if err := in.vm.CallByParam(lua.P{Fn: in.run, NRet: 1, Protect: true}, in.keys, in.argv); err != nil {
		fail(b.calls, fmt.Errorf("the counting script failed: %w", err))
		return rest
	}
	table := in.vm.CheckTable(-1)
	in.vm.Pop(1)
	in.reply = appendReply(in.reply[:0], table)
	b.settle(in.reply)
	return rest
}

// appendReply converts a list as Redis and its client would.
func appendReply(reply []any, table *lua.LTable) []any {
	for i := range table.Len() {
		switch value := table.RawGetInt(i + 1).(type) {
		case lua.LNumber:
			reply = append(reply, int64(value))
		case *lua.LTable:
			reply = append(reply, appendReply(nil, value))
		default:
			reply = append(reply, value.String())
		}
	}
	return reply
}

// packDoubles is struct.pack for the only formats that the script uses: "<d", "<dd" and so on.
func packDoubles(vm *lua.LState) int {
	b := make([]byte, 0, 64)
	for i := range len(vm.CheckString(1)) - 1 {
		b = appendDouble(b, float64(vm.CheckNumber(i+2)))
	}
	vm.Push(lua.LString(b))
	return 1
}

// unpackDoubles is struct.unpack for the same formats.
func unpackDoubles(vm *lua.LState) int {
	count, text, offset := len(vm.CheckString(1))-1, vm.CheckString(2), vm.OptInt(3, 1)-1
	if offset < 0 || offset+8*count > len(text) {
		vm.RaiseError("data string too short")
	}
	for range count {
		vm.Push(box(double(text[offset:])))
		offset += 8
	}
	vm.Push(box(float64(offset + 1)))
	return count + 1
}

// formatInteger is string.format for the only format that the script uses, "%d".
func formatInteger(vm *lua.LState) int {
	vm.Push(lua.LString(strconv.FormatInt(int64(vm.CheckNumber(2)), 10)))
	return 1
}

// box returns a Lua number, without allocating if it is a count or a position in a batch.
func box(f float64) lua.LValue {
	if i := int(f); float64(i) == f && i >= 0 && i < len(boxed) {
		return boxed[i]
	}
	return lua.LNumber(f)
}

var boxed = func() (numbers [1 << 14]lua.LValue) {
	for i := range numbers {
		numbers[i] = lua.LNumber(i)
	}
	return numbers
}()
