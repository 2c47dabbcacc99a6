package client

import (
	"encoding/json"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

func TestScanningAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, flag, number := rapid.String(), rapid.Bool(), rapid.Int64Range(0, 1e14)
		optional := rapid.Ptr(number, true)
		limit := rapid.Custom(func(t *rapid.T) Limit {
			return Limit{text.Draw(t, ""), int(number.Draw(t, "")), append([]string{}, rapid.SliceOf(text).Draw(t, "")...), optional.Draw(t, ""), optional.Draw(t, ""),
				number.Draw(t, ""), number.Draw(t, ""), UnixMilli(number.Draw(t, "")), flag.Draw(t, ""), rapid.Ptr(flag, true).Draw(t, "")}
		})
		want := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Result {
			return Result{Decision: &Decision{flag.Draw(t, ""), rapid.SampledFrom([]Reason{ReasonOK, ReasonNever}).Draw(t, ""), text.Draw(t, ""), text.Draw(t, ""),
				optional.Draw(t, ""), number.Draw(t, ""), number.Draw(t, ""), number.Draw(t, ""), append([]Limit{}, rapid.SliceOfN(limit, 0, 3).Draw(t, "")...), flag.Draw(t, "")}}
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
