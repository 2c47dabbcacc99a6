package client

import (
	"encoding/json"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

func TestScanningAgreesWithEncodingJSON(t *testing.T) {
	if reflect.TypeFor[Limit]().NumField() != 10 || reflect.TypeFor[Decision]().NumField() != 10 {
		t.Fatal("a field was added or removed: draw it below, and have the scanner read it")
	}
	rapid.Check(t, func(t *rapid.T) {
		text, flag, number := rapid.String(), rapid.Bool(), rapid.Int64Range(0, 1e14)
		optional := rapid.Ptr(number, true)
		limit := rapid.Custom(func(t *rapid.T) Limit {
			return Limit{
				Policy: text.Draw(t, ""), Version: int(number.Draw(t, "")),
				Key:   append([]string{}, rapid.SliceOf(text).Draw(t, "")...),
				Limit: optional.Draw(t, ""), Remaining: optional.Draw(t, ""),
				Used: number.Draw(t, ""), PerMS: number.Draw(t, ""), ResetAt: UnixMilli(number.Draw(t, "")),
				Shadow: flag.Draw(t, ""), WouldRefuse: rapid.Ptr(flag, true).Draw(t, ""),
			}
		})
		want := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Result {
			return Result{Decision: &Decision{
				Allowed: flag.Draw(t, ""), Reason: rapid.SampledFrom([]Reason{ReasonOK, ReasonNever}).Draw(t, ""),
				Policy: text.Draw(t, ""), Message: text.Draw(t, ""), Remaining: optional.Draw(t, ""),
				RetryAfterMS: number.Draw(t, ""), WaitMS: number.Draw(t, ""), Granted: number.Draw(t, ""),
				Limits: append([]Limit{}, rapid.SliceOfN(limit, 0, 3).Draw(t, "")...), Degraded: flag.Draw(t, ""),
			}}
		}), 1, 3).Draw(t, "results")
		body, _ := json.Marshal(map[string]any{"results": want})
		body = append(body, '\n')
		if got, ok := scanBatch(body, len(want)); !ok || !reflect.DeepEqual(got, want) {
			t.Fatalf("misread %s", body)
		}
		if cut := body[:rapid.IntRange(0, len(body)-2).Draw(t, "cut")]; func() bool { _, err := decodeBatch(cut, len(want)); return err == nil }() {
			t.Fatalf("accepted %s", cut)
		}
	})
}

func TestAFieldFromANewerServiceIsPassedOver(t *testing.T) {
	got, err := decodeBatch([]byte(`{"results":[{"allowed":true,"reason":"ok","new":1,"limits":[]}]}`+"\n"), 1)
	if err != nil || !got[0].Allowed {
		t.Errorf("got %v, %v", got, err)
	}
}
