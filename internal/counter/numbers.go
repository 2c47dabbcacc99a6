package counter

import (
	"encoding/binary"
	"math"
)

// cutOutcome reads the outcome that a text starts with, if it holds a whole one.
func cutOutcome(text string) (o Outcome, rest string, found bool) {
	if len(text) < usualOutcomeBytes {
		return o, text, false
	}
	used, ends := number(text, 0), number(text, 1)
	switch {
	case used >= 0:
		return usualOutcome(used, ends), text[usualOutcomeBytes:], true
	case len(text) < outcomeBytes:
		return o, text, false
	}
	return Outcome{Used: -1 - used, Ends: ends, Charged: number(text, 2), Stamp: number(text, 3), Era: number(text, 4),
		Retry: number(text, 5), Wait: number(text, 6)}, text[outcomeBytes:], true
}

func usualOutcome(used, ends int64) Outcome {
	return Outcome{Used: used, Ends: ends, Charged: 1, Stamp: ends}
}

func appendOutcome(b []byte, o Outcome) []byte {
	if o == usualOutcome(o.Used, o.Ends) {
		return appendNumbers(b, o.Used, o.Ends)
	}
	return appendNumbers(b, -1-o.Used, o.Ends, o.Charged, o.Stamp, o.Era, o.Retry, o.Wait)
}

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = appendDouble(b, float64(n))
	}
	return b
}

func appendDouble(b []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(f))
}

func putNumber(b []byte, n int64) { binary.LittleEndian.PutUint64(b, math.Float64bits(float64(n))) }

func double(text string) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64([]byte(text[:8])))
}

// number returns the packed number at an index.
func number(text string, index int) int64 { return int64(double(text[index*8:])) }

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
