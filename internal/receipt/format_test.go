package receipt

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/internal/counter"
)

func TestDetailsAreReadAsTheyWereWrittenAndNotIfTheyAreCutShort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := rapid.Make[Details]().Draw(t, "note"), Details{}
		writer := coder{written: []byte{}}
		want.code(&writer)
		reader := coder{unread: string(writer.written)}
		got.code(&reader)
		// The first answer needs no stamps.
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(counter.Outcome{}, "Stamp", "Era")); diff != "" || reader.damaged {
			t.Fatalf("damaged: %v\n%s", reader.damaged, diff)
		}
		reader = coder{unread: string(writer.written[:rapid.IntRange(0, len(writer.written)-1).Draw(t, "bytes")])}
		if new(Details).code(&reader); !reader.damaged {
			t.Fatal("a part of the note passed for the whole")
		}
	})
}
