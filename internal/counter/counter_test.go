package counter

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// now is far enough ahead that Redis expires nothing.
const now = 4_800_000_000_000

func take(algorithm policy.Algorithm, subject string, limit policy.Amount, at int64) *Call {
	p := &policy.Policy{Stamp: policy.Stamp{Shape: 7}, Algorithm: algorithm, Per: 60_000}
	return &Call{Now: at, Items: []Item{{Policy: p, Key: policy.KeyOf(subject), Limit: limit, Amount: 1}}}
}

func run(r Runner, c *Call) *Call {
	r.Run(context.Background(), []*Call{c})
	return c
}

func redisRunner(t *testing.T, server *testenv.RedisServer) *Redis {
	t.Helper()
	r, err := NewRedis(RedisConfig{URL: server.URL, Prefix: "fc:", Timeout: 10 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func TestAWindowIsAPlainIntegerWithATTL(t *testing.T) {
	server := testenv.Redis(t)
	r := redisRunner(t, server)
	for i := range int64(3) {
		run(r, take(policy.Fixed, "u42", 5, now+i))
	}
	value, _ := server.Client().Get(t.Context(), "fc:{u42}7").Result()
	expiry, _ := server.Client().Do(t.Context(), "PEXPIRETIME", "fc:{u42}7").Int64()
	if value != "3" || expiry != now+60_000+Grace {
		t.Fatalf("Redis holds %q until %d", value, expiry)
	}
}

func TestRacingCallsAreCoalescedAndExact(t *testing.T) {
	server := testenv.Redis(t)
	r := redisRunner(t, server)
	run(r, take(policy.Sliding, "another", 1, now))
	server.Pause()
	calls := make([]*Call, 400)
	var started, done sync.WaitGroup
	for i := range calls {
		started.Add(1)
		done.Go(func() {
			calls[i] = take(policy.Sliding, "u", 150, now)
			j := r.lane.submit(time.Now().Add(time.Minute), calls[i:i+1])
			started.Done()
			j.wait()
		})
	}
	started.Wait()
	server.Resume()
	done.Wait()
	allowed, scripts := 0, 0
	for _, c := range calls {
		allowed += int(flag(c.Allowed()))
	}
	stats := server.Client().InfoMap(t.Context(), "commandstats").Val()["Commandstats"]["cmdstat_evalsha"]
	if _, err := fmt.Sscanf(stats, "calls=%d", &scripts); err != nil || allowed != 150 || scripts > 20 {
		t.Fatalf("%d of 400 calls were allowed in %d scripts (%v), want 150 in a few", allowed, scripts, err)
	}
}

func TestOneCallsErrorLeavesItsBatchAlone(t *testing.T) {
	server := testenv.Redis(t)
	server.Client().LPush(t.Context(), "fc:{bad}7", "x")
	calls := []*Call{take(policy.Sliding, "a", 1, now), take(policy.Sliding, "bad", 1, now), take(policy.Sliding, "a", 1, now)}
	redisRunner(t, server).Run(t.Context(), calls)
	if err := calls[1].Err; err == nil || errors.Is(err, ErrUnavailable) {
		t.Errorf("a key of the wrong type gave %v, want an error that is no outage", err)
	}
	if !calls[0].Allowed() || calls[2].Err != nil || calls[2].Items[0].Outcome.Retry != 60_000 {
		t.Errorf("its neighbours got %+v and %+v", calls[0], calls[2])
	}
}

func TestMemoryFollowsTheLiveCounters(t *testing.T) {
	m := NewMemory()
	for i := range int64(30_000) { // 700 keys are live or within their grace
		run(m, take(policy.Fixed, fmt.Sprint(i), 1, now+100*i))
	}
	if size := len(m.in.entries); size < 600 || size > 2000 {
		t.Fatalf("%d keys are kept", size)
	}
}

func TestAFullMemoryRefusesOnlyNewKeys(t *testing.T) {
	m := NewBoundedMemory(1)
	run(m, take(policy.Fixed, "a", 2, now))
	if c := run(m, take(policy.Fixed, "b", 2, now)); !errors.Is(c.Err, ErrUnavailable) {
		t.Errorf("a second key gave %v", c.Err)
	}
	if c := run(m, take(policy.Fixed, "a", 2, now)); !c.Allowed() {
		t.Errorf("the first key gave %+v", c)
	}
}

func TestTheLargestCallRunsOnBothRunners(t *testing.T) {
	for _, r := range []Runner{NewMemory(), redisRunner(t, testenv.Redis(t))} {
		call := &Call{Now: now}
		for i := range MaxItems {
			call.Items = append(call.Items, take(policy.TokenBucket, fmt.Sprint(i), 1, now).Items...)
		}
		if !run(r, call).Allowed() || run(r, call).Allowed() || call.Err != nil {
			t.Errorf("%T: the call was not allowed once, and then refused: %v", r, call.Err)
		}
	}
}

var awkwardText = rapid.StringOfN(rapid.RuneFrom([]rune("ab{}:#!*%37A")), 0, 3, -1)

func drawKey(t *rapid.T) (identity, name string) {
	if rapid.Bool().Draw(t, "receipt") {
		k := ReceiptKey{awkwardText.Draw(t, "action"), awkwardText.Draw(t, "subject"), awkwardText.Draw(t, "id")}
		return fmt.Sprintf("%q", k), k.Name()
	}
	parts := rapid.SliceOfN(awkwardText, 0, 3).Draw(t, "parts")
	shape := rapid.Int64Range(-2, 3).Draw(t, "shape")
	it := Item{Policy: &policy.Policy{Stamp: policy.Stamp{Shape: shape}, Lead: int(shape&1) % max(1, len(parts))},
		Key: policy.KeyOf(parts...), Shard: rapid.Int64Range(0, 3).Draw(t, "shard")}
	suffix := rapid.SampledFrom([]string{"", markerSuffix}).Draw(t, "suffix")
	return fmt.Sprintf("%d %q %d %s", shape, parts, it.Shard, suffix), it.Name() + suffix
}

func TestNoTwoThingsShareAKeyAndRedisAgreesOnItsSlot(t *testing.T) {
	node := testenv.Redis(t, "--cluster-enabled", "yes", "--cluster-port", strings.Split(testenv.FreeAddr(t), ":")[1]).Client()
	owners := map[string]string{}
	rapid.Check(t, func(rt *rapid.T) {
		var name string
		for range 100 {
			var identity string
			identity, name = drawKey(rt)
			if owner, taken := owners[name]; taken && owner != identity {
				rt.Fatalf("%s and %s share the key %s", owner, identity, name)
			}
			owners[name] = identity
		}
		if slot, err := node.ClusterKeySlot(t.Context(), "fc:"+name).Result(); err != nil || slot != int64(slotOf([]byte(name))) {
			rt.Fatalf("Redis puts %s in slot %d (%v), not %d", name, slot, err, slotOf([]byte(name)))
		}
	})
}

func TestASubjectsCountersAndReceiptsShareASlot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		subject, other := "u"+awkwardText.Draw(t, "subject"), awkwardText.Draw(t, "other")
		call := &Call{Guard: &Guard{Key: ReceiptKey{other, subject, other}}, Items: []Item{
			{Policy: &policy.Policy{}, Key: policy.KeyOf(subject)},
			{Policy: &policy.Policy{Lead: 1}, Key: policy.KeyOf(other, subject)},
		}}
		if splitBySlot(call) != nil {
			t.Fatal("the call is split")
		}
	})
}

func FuzzKeys(f *testing.F) {
	f.Add("a:b", "c", "a", "b:c")
	f.Add("", "%", "%", "")
	f.Add("}{", "!", "%7D%7B", "%21")
	f.Fuzz(func(t *testing.T, a, b, c, d string) {
		if strings.Contains(a+b+c+d, "\x00") {
			return
		}
		one, other := Item{Policy: &policy.Policy{}, Key: policy.KeyOf(a, b)}, Item{Policy: &policy.Policy{}, Key: policy.KeyOf(c, d)}
		if name := one.Name(); (name == other.Name()) != (a == c && b == d) || strings.Count(name, "}") != 1 || strings.HasPrefix(name, "{}") {
			t.Fatalf("%q and %q are named %q and %q", one.Key, other.Key, name, other.Name())
		}
	})
}

// FuzzState holds that whatever a key contains, a call ends: with an answer, or with an error.
func FuzzState(f *testing.F) {
	algorithms := []policy.Algorithm{policy.Fixed, policy.Sliding, policy.TokenBucket, policy.LeakyBucket}
	for i, algorithm := range algorithms {
		s := NewScratch()
		run(scratchRunner{s}, take(algorithm, "u", 3, now-59_999))
		c := run(scratchRunner{s}, take(algorithm, "u", 3, now-10))
		f.Add(uint8(i), s.Get(c.Items[0].Name()).Value)
		f.Add(uint8(i), "not a counter")
	}
	for _, head := range []float64{0, -1e15, 1e17} { // sliding logs that claim more entries than they hold
		log, _ := binary.Append(nil, binary.LittleEndian, []float64{now + 500, 1, head, 1e18, 50, now})
		f.Add(uint8(1), string(log))
	}
	s := NewScratch()
	f.Fuzz(func(t *testing.T, algorithm uint8, value string) {
		c := take(algorithms[int(algorithm)%len(algorithms)], "u", 3, now+1)
		s.Set(c.Items[0].Name(), State{Value: value, Ends: now + 1000})
		if run(scratchRunner{s}, c); errors.Is(c.Err, ErrUnavailable) {
			t.Fatalf("a damaged counter passed for an outage: %v", c.Err)
		}
		if receipt, err := ParseReceipt(value); err == nil && len(receipt.String()) > len(value) {
			t.Fatalf("%d bytes were read as a receipt of %d", len(value), len(receipt.String()))
		}
	})
}

type scratchRunner struct{ *Scratch }

func (s scratchRunner) Run(_ context.Context, calls []*Call) { s.Scratch.Run(calls) }
