package counter

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/testenv"
)

// BenchmarkRun times one decision on each runner, over 100,000 subjects.
func BenchmarkRun(b *testing.B) {
	redis, err := NewRedis(RedisConfig{URL: testenv.Redis(b).URL, Timeout: time.Minute})
	if err != nil {
		b.Fatal(err)
	}
	keys := make([]policy.Key, 100_000)
	for i := range keys {
		keys[i] = policy.KeyOf(fmt.Sprintf("u%07d", i))
	}
	for name, runner := range map[string]Runner{"memory": NewMemory(), "redis": redis} {
		for shape, algorithm := range []policy.Algorithm{policy.Fixed, policy.Sliding, policy.TokenBucket} {
			for _, size := range []int{1, 100} {
				p := &policy.Policy{Stamp: policy.Stamp{Shape: int64(shape)}, Algorithm: algorithm, Per: 86_400_000}
				calls := make([]*Call, size)
				for i := range calls {
					calls[i] = &Call{Now: now, Items: []Item{{Policy: p, Limit: 1000, Amount: 1}}}
				}
				b.Run(fmt.Sprintf("%s/%s/%d", name, algorithm, size), func(b *testing.B) {
					b.ReportAllocs()
					for i := 0; i < b.N; i += size {
						for _, c := range calls {
							c.Now, c.Items[0].Key = c.Now+1, keys[rand.IntN(len(keys))]
						}
						if runner.Run(b.Context(), calls); calls[0].Err != nil {
							b.Fatal(calls[0].Err)
						}
					}
				})
			}
		}
	}
}
