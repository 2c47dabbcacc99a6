package policy

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/internal/fault"
)

// wholeNumber matches digits, plain or in threes. It leaves out 1.000, which is one or a thousand.
var wholeNumber = regexp.MustCompile(`^(\d+|\d{1,3}(?:[,_' \x{a0}\x{202f}]\d{3})+)(?:\.00?)?$`)

// ParseAmount reads a limit: "unlimited", or a whole number up to MaxAmount such as 1000 or 1,000.
// Anything else is an Invalid fault, as is 010, which some read as eight.
func ParseAmount(text string) (Amount, error) {
	if strings.EqualFold(strings.TrimSpace(text), "unlimited") {
		return Unlimited, nil
	}
	n, err := parseWhole(text, "a whole number such as 100, or unlimited")
	return Amount(n), err
}

func parseWhole(text, wanted string) (int64, error) {
	match := wholeNumber.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0, fault.Invalid.Errorf("%.40q is not %s", text, wanted)
	}
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, match[1])
	if len(digits) > 1 && digits[0] == '0' {
		return 0, fault.Invalid.Errorf("%.40q starts with a zero, so it could be octal or decimal; write it without", text)
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n > MaxAmount {
		return 0, fault.Invalid.Errorf("%.40q is too large; the most is 1,000,000,000,000", text)
	}
	return n, nil
}

// String returns the amount as ParseAmount reads it.
func (a Amount) String() string {
	if a == Unlimited {
		return "unlimited"
	}
	return strconv.FormatInt(int64(a), 10)
}

// MarshalJSON writes a number, or the string "unlimited".
func (a Amount) MarshalJSON() ([]byte, error) {
	if a == Unlimited {
		return []byte(`"unlimited"`), nil
	}
	return []byte(a.String()), nil
}

// UnmarshalJSON reads a number or a string as ParseAmount does.
func (a *Amount) UnmarshalJSON(data []byte) (err error) {
	*a, err = ParseAmount(strings.Trim(string(data), `"`))
	return err
}
