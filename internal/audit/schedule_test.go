package audit

import "testing"

func TestSchedulesThatMakeNoSenseAreRefused(t *testing.T) {
	for _, spec := range []string{"", "TZ=UTC", "0 0 30 2 *", "*/0 * * * *", "@every 0", "@every -1h", "@every 10ms", "CRON_TZ=Local 0 3 * * *"} {
		if _, err := plan(map[string]string{"verify": spec}); err == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}
