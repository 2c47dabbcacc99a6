package api

import (
	"encoding/json/v2"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/internal/testenv"
	"github.com/freqcap/freqcap/wire"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestADecisionIsEncodedAsItsTypeSays(t *testing.T) {
	instants := rapid.OneOf(rapid.Just(wire.Time{}), rapid.Map(rapid.Int64Range(0, 221_845_392_000_000), wire.UnixMilli))
	reasons := rapid.SampledFrom([]wire.Reason{wire.ReasonOK, wire.ReasonNever})
	decisions := rapid.MakeCustom[wire.Decision](rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{
		reflect.TypeFor[wire.Time]():   instants.AsAny(),
		reflect.TypeFor[wire.Reason](): reasons.AsAny(),
	}})
	rapid.Check(t, func(t *rapid.T) {
		d := decisions.Draw(t, "decision")
		want, err := json.Marshal(d)
		if got := appendDecision(nil, &d); err != nil || string(got) != string(want) {
			t.Fatalf("got  %s\nwant %s (%v)", got, want, err)
		}
	})
}
