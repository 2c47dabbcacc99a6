package receipt

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/policy"
)

func sampleRecord() *Record {
	r := &Receipt{Receipt: counter.Receipt{Binding: 900, Ends: 900, Nonce: 42, Outcomes: make([]counter.Outcome, 2)}}
	r.At, r.Cost, r.Attrs = 100, 1, `{"team":"t"}`
	r.Charges = []Charge{
		{Policy: "quick", Key: policy.KeyOf("u"), Stamp: policy.Stamp{Series: 3, Shape: 3}},
		{Policy: "daily", Key: policy.KeyOf("t"), Stamp: policy.Stamp{Series: 7, Shape: 8}, Durable: true},
	}
	key := counter.ReceiptKey{Action: "rename", Subject: "u", ID: "x"}
	return &Record{Key: key, Op: "consume", Receipt: r, Slots: []int64{11, 12}}
}

func TestARecordIsReadAsItWasWrittenAndNotIfItIsCutShort(t *testing.T) {
	text := sampleRecord().String()
	got, err := ParseRecord(text)
	if err != nil || got.String() != text || got.Key != sampleRecord().Key || got.Receipt.Nonce != 42 {
		t.Fatalf("got %+v, %v", got, err)
	}
	for size := range len(text) {
		if _, err := ParseRecord(text[:size]); err == nil {
			t.Fatalf("%d of %d bytes passed for the whole", size, len(text))
		}
	}
}

func TestACallsHomeIsItsReceiptOrElseItsFirstDurableCounter(t *testing.T) {
	record, call := sampleRecord(), counter.CallID{At: 100, ID: 42}
	want := []counter.Ref{
		{Row: record.Key.Row(), CallID: call},
		{Row: counter.Row{Slot: 12, Series: 7, Key: policy.KeyOf("t")}, CallID: call},
	}
	if diff := cmp.Diff(want, record.Refs()); diff != "" {
		t.Errorf("with an id:\n%s", diff)
	}
	record.Key.ID = ""
	if diff := cmp.Diff(want[1:], record.Refs()); diff != "" {
		t.Errorf("without an id:\n%s", diff)
	}
}
