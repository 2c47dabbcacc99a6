package counter

import (
	"strings"
	"testing"

	"github.com/freqcap/freqcap/internal/testenv"
)

func TestAHungSentinelIsLeftForAnother(t *testing.T) {
	t.Parallel()
	ctx, master := t.Context(), testenv.Redis(t)
	monitor := "sentinel monitor shop " + strings.Replace(master.Addr, ":", " ", 1) + " 2"
	chosen, other := testenv.LoneSentinel(t, monitor), testenv.LoneSentinel(t, monitor)
	r, err := NewRedis(RedisConfig{URL: "redis+sentinel://" + chosen.Addr + "," + other.Addr + "/shop"})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	other.Kill()
	master.Await(t, func() error { return r.Verify(t.Context()) })
	other.Start()

	chosen.Pause()
	if err := master.Client().ClientKillByFilter(ctx, "TYPE", "normal").Err(); err != nil {
		t.Fatal(err)
	}
	_ = r.Sync(ctx) // finds it hung
	if err := r.Sync(ctx); err != nil {
		t.Fatal(err)
	}
}
