package policy

import (
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// functions declares subnet, and replaces those of CEL's own functions that are unfit for a hot path.
func functions() []cel.EnvOption {
	text, number := cel.StringType, cel.IntType
	options := []cel.EnvOption{
		cel.Function("subnet", cel.Overload(subnetOverload, []*cel.Type{text, number, number}, text, cel.FunctionBinding(subnet))),
		cel.Function("replace",
			cel.MemberOverload("string_replace_string_string", []*cel.Type{text, text, text}, text, cel.FunctionBinding(replace)),
			cel.MemberOverload("string_replace_string_string_int", []*cel.Type{text, text, text, number}, text, cel.FunctionBinding(replace))),
		cel.Function("join",
			cel.MemberOverload("list_join_string", []*cel.Type{cel.ListType(text), text}, text, cel.BinaryBinding(join))),
	}
	for name, overload := range clockFunctions {
		options = append(options, cel.Function(name,
			cel.MemberOverload(overload, []*cel.Type{cel.TimestampType, text}, number, cel.BinaryBinding(inZone(name)))))
	}
	return options
}

// clockFunctions maps the functions that read a timestamp in a zone to their overloads.
var clockFunctions = map[string]string{
	overloads.TimeGetFullYear:     overloads.TimestampToYearWithTz,
	overloads.TimeGetMonth:        overloads.TimestampToMonthWithTz,
	overloads.TimeGetDayOfYear:    overloads.TimestampToDayOfYearWithTz,
	overloads.TimeGetDayOfMonth:   overloads.TimestampToDayOfMonthZeroBasedWithTz,
	overloads.TimeGetDate:         overloads.TimestampToDayOfMonthOneBasedWithTz,
	overloads.TimeGetDayOfWeek:    overloads.TimestampToDayOfWeekWithTz,
	overloads.TimeGetHours:        overloads.TimestampToHoursWithTz,
	overloads.TimeGetMinutes:      overloads.TimestampToMinutesWithTz,
	overloads.TimeGetSeconds:      overloads.TimestampToSecondsWithTz,
	overloads.TimeGetMilliseconds: overloads.TimestampToMillisecondsWithTz,
}

// inZone is a clock function over remembered zones. CEL's own reads the zone's file on every
// call, and takes "" and "Local" for zones.
func inZone(function string) func(instant, zone ref.Val) ref.Val {
	return func(instant, zone ref.Val) ref.Val {
		t, _ := instant.(types.Timestamp)
		name := textOf(zone)
		if isOffset(name) {
			return t.Receive(function, "", []ref.Val{zone})
		}
		location := loadZone(name)
		if location == nil {
			return types.NewErr("%s needs %s", function, zoneOrOffset)
		}
		return types.Timestamp{Time: t.In(location)}.Receive(function, "", nil)
	}
}

const zoneOrOffset = "an IANA time zone such as Asia/Shanghai, or an offset such as +08:00"

func isOffset(zone string) bool { return strings.Contains(zone, ":") }

// maxBuiltBytes bounds the result of replace and join. These multiply the sizes of their arguments,
// and CEL counts the cost of a call only after it.
const maxBuiltBytes = 1 << 20

func replace(args ...ref.Val) ref.Val {
	text, old, with := textOf(args[0]), textOf(args[1]), textOf(args[2])
	times := strings.Count(text, old)
	if most, ok := args[len(args)-1].(types.Int); ok && most >= 0 {
		times = min(times, int(most))
	}
	if times*len(with) > maxBuiltBytes {
		return types.NewErr("replace would build more than 1 MB of text")
	}
	return types.String(strings.Replace(text, old, with, times))
}

func join(list, separator ref.Val) ref.Val {
	var parts []string
	size := 0
	lister, _ := list.(traits.Lister)
	for it := lister.Iterator(); it.HasNext() == types.True; {
		part, ok := it.Next().(types.String)
		if !ok {
			return types.NewErr("join needs a list of text")
		}
		if size += 1 + len(part) + len(textOf(separator)); size > maxBuiltBytes {
			return types.NewErr("join would build more than 1 MB of text")
		}
		parts = append(parts, string(part))
	}
	return types.String(strings.Join(parts, textOf(separator)))
}

// textOf unwraps an argument that CEL has checked to be a string.
func textOf(value ref.Val) string {
	text, _ := value.(types.String)
	return string(text)
}
