package console

import (
	"testing"

	"github.com/freqcap/freqcap/internal/policy"
)

func TestOnlyALongHoldThatIsNotDurableHasTheDurableHint(t *testing.T) {
	for _, c := range []struct {
		per     string
		durable *bool
		hinted  bool
	}{{"1h", new(false), true}, {"1h", new(true), false}, {"1h", nil, false}, {"59m", new(false), false}} {
		e := &editor{Name: "a", base: policy.Spec{Algorithm: policy.Concurrency, Per: c.per, Durable: c.durable}}
		if hint := e.DurableHint(); (hint != "") != c.hinted {
			t.Errorf("%+v: the hint is %q", c, hint)
		}
	}
}
