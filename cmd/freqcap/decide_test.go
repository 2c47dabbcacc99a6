package main

import "testing"

func TestAWaitIsRoundedUp(t *testing.T) {
	for ms, want := range map[int64]string{250: "250ms", 59_001: "1m", 3_600_000: "1h", 3_600_001: "1h1m", 2_537_539_747: "29d9h"} {
		if got := roughly(ms); got != want {
			t.Errorf("%d ms: got %s, want %s", ms, got, want)
		}
	}
}
