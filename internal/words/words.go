// Package words spells numbers, keys and instants the same way wherever people read them.
package words

import (
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Number writes 1200 as 1,200.
func Number(n any) string { return message.NewPrinter(language.English).Sprint(n) }

// Count writes "1 event" or "1,200 events".
func Count[N ~int | ~int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(int64(n)) + " " + noun
}

// Key writes the values of a counter's key.
func Key(parts []string) string {
	if len(parts) == 0 {
		return "(everybody)"
	}
	return strings.Join(parts, ", ")
}

// Instant writes Unix milliseconds in UTC, to the second.
func Instant(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339) }

// ShellQuote writes text as one word of a command line, which a shell takes literally.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
