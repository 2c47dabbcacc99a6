package request

import (
	"strconv"
	"strings"
)

// Typed gives bare text, from a CSV cell or a header, the type that JSON would: a plainly written
// number becomes an int64 or a float64, and true and false become booleans. Text that the number
// would not spell again, such as 007, +5 or 1e3, stays text. Zeros at the end of a fraction may go.
func Typed(text string) any {
	switch {
	case text == "true":
		return true
	case text == "false":
		return false
	case text == "" || len(text) > 20 || text[0] != '-' && (text[0] < '0' || text[0] > '9'):
		return text
	}
	plain := text
	if strings.Count(text, ".") == 1 && !strings.HasSuffix(text, ".") {
		plain = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if n, err := strconv.ParseInt(plain, 10, 64); err == nil && strconv.FormatInt(n, 10) == plain {
		return n
	}
	if !strings.Contains(plain, ".") {
		return text
	}
	if f, err := strconv.ParseFloat(plain, 64); err == nil && strconv.FormatFloat(f, 'f', -1, 64) == plain {
		return f
	}
	return text
}
