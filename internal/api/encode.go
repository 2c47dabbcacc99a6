package api

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"
	"time"

	"github.com/freqcap/freqcap/wire"
)

// appendDecision writes what json.Marshal would, several times faster. Encoding is otherwise the
// largest cost of a batch.
func appendDecision(b []byte, d *wire.Decision) []byte {
	b = strconv.AppendBool(append(b, `{"allowed":`...), d.Allowed)
	b = append(append(append(b, `,"reason":"`...), d.Reason...), '"')
	b = appendText(b, `,"policy":`, d.Policy)
	b = appendText(b, `,"message":`, d.Message)
	b = appendOptional(b, `,"remaining":`, d.Remaining)
	b = appendNonzero(b, `,"retry_after_ms":`, d.RetryAfterMS)
	b = appendNonzero(b, `,"wait_ms":`, d.WaitMS)
	b = appendNonzero(b, `,"granted":`, d.Granted)
	b = append(b, `,"limits":[`...)
	for i := range d.Limits {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendLimit(b, &d.Limits[i])
	}
	if b = append(b, ']'); d.Degraded {
		b = append(b, `,"degraded":true`...)
	}
	return append(b, '}')
}

func appendLimit(b []byte, l *wire.Limit) []byte {
	b = appendQuoted(append(b, `{"policy":`...), l.Policy)
	b = strconv.AppendInt(append(b, `,"version":`...), int64(l.Version), 10)
	b = append(b, `,"key":[`...)
	for i, part := range l.Key {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendQuoted(b, part)
	}
	b = appendOptional(append(b, ']'), `,"limit":`, l.Limit)
	b = appendOptional(b, `,"remaining":`, l.Remaining)
	b = appendOptional(b, `,"used":`, &l.Used)
	b = appendNonzero(b, `,"per_ms":`, l.PerMS)
	if !l.ResetAt.IsZero() {
		b = appendTime(append(b, `,"reset_at":`...), l.ResetAt)
	}
	if l.Shadow {
		b = append(b, `,"shadow":true`...)
	}
	if l.WouldRefuse != nil {
		b = strconv.AppendBool(append(b, `,"would_refuse":`...), *l.WouldRefuse)
	}
	return append(b, '}')
}

func appendTime(b []byte, t wire.Time) []byte {
	// RFC 3339 in whole seconds has a fast path in package time; other layouts do not.
	b = t.UTC().AppendFormat(append(b, '"'), time.RFC3339)
	ms := t.Nanosecond() / 1e6
	return append(b[:len(b)-1], '.', digits[ms/100], digits[ms/10%10], digits[ms%10], 'Z', '"')
}

const digits = "0123456789"

func appendProblem(b []byte, p *wire.Problem) []byte {
	text, _ := json.Marshal(wire.Result{Error: p}, jsontext.AllowInvalidUTF8(true)) // with that option it cannot fail
	return append(b, text...)
}

func appendQuoted(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // it replaces invalid UTF-8, which was refused at the door anyway
	return b
}

func appendText(b []byte, name, text string) []byte {
	if text == "" {
		return b
	}
	return appendQuoted(append(b, name...), text)
}

func appendOptional(b []byte, name string, n *int64) []byte {
	if n == nil {
		return b
	}
	return strconv.AppendInt(append(b, name...), *n, 10)
}

func appendNonzero(b []byte, name string, n int64) []byte {
	if n == 0 {
		return b
	}
	return appendOptional(b, name, &n)
}
