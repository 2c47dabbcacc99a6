package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSetAgreesWithRegularExpressions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all []*Policy
		for i, actions := range rapid.SliceOfN(rapid.SliceOfN(rapid.StringMatching(`[ab*]{1,4}`), 1, 3), 0, 9).Draw(t, "actions") {
			mode := rapid.SampledFrom([]Mode{Enforce, Shadow, Off}).Draw(t, "mode")
			all = append(all, &Policy{Name: strconv.Itoa(i), Mode: mode, Spec: Spec{Action: actions}})
		}
		set := NewSet(rapid.Permutation(all).Draw(t, "order"))
		if !slices.Equal(set.All(), all) || set.Named("x") != nil || len(all) > 0 && set.Named("0") != all[0] {
			t.Fatal("the set does not hold its policies by name")
		}
		for _, action := range rapid.SliceOfN(rapid.StringMatching(`[ab]{1,4}`), 10, 10).Draw(t, "asked") {
			want := slices.DeleteFunc(slices.Clone(all), func(p *Policy) bool {
				expression := strings.ReplaceAll(strings.Join(p.Spec.Action, "|"), "*", ".*")
				return p.Mode == Off || !regexp.MustCompile("^("+expression+")$").MatchString(action)
			})
			if got := set.ForAction(action); !slices.Equal(got, want) {
				t.Fatalf("%s matches %d policies, want %d", action, len(got), len(want))
			}
		}
	})
}

func BenchmarkForAction(b *testing.B) {
	var all []*Policy
	for i := range 5000 {
		action := fmt.Sprintf([]string{"a%d", "GET /%d/*", "*.%d", "GET /x/*/%d"}[i%4], i)
		all = append(all, &Policy{Name: strconv.Itoa(i), Spec: Spec{Action: []string{action}}})
	}
	set := NewSet(all)
	b.Run("repeated", func(b *testing.B) {
		for b.Loop() {
			set.ForAction("GET /x/7/4999")
		}
	})
	b.Run("never repeated", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			set.ForAction("GET /x/" + strconv.Itoa(i) + "/4999")
		}
	})
}
