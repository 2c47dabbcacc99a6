package freqcaptest_test

import (
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/freqcaptest"
)

func TestAYearlyCapOnADrivenClock(t *testing.T) {
	s := freqcaptest.NewAt(t, time.Date(2019, time.December, 31, 23, 0, 0, 0, time.UTC),
		"policies: [{name: gift, action: gift, limit: 1, per: year, algorithm: calendar}]")
	expect := func(when string, want bool) {
		t.Helper()
		d, err := s.Client.Consume(t.Context(), client.Request{Action: "gift", Subject: "u42"})
		if err != nil || d.Allowed != want {
			t.Fatalf("%s: got %+v, %v; want allowed %t", when, d, err, want)
		}
	}
	expect("at first", true)
	s.Advance(time.Hour - time.Millisecond)
	expect("in the year's last millisecond", false)
	s.Advance(time.Millisecond)
	expect("in the new year", true)
	expect("again", false)
	s.Apply("policies: [{name: gift, action: gift, limit: 2, per: year, algorithm: calendar}]")
	expect("under a higher limit", true)
	expect("past it", false)
}
