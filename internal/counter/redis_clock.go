package counter

import (
	"context"
	"fmt"
	"time"
)

// Now returns the time on Redis's clock, which every replica shares, as last measured by Sync.
func (r *Redis) Now() time.Time { return time.Now().Add(time.Duration(r.offset.Load())) }

// Sync measures how far this machine's clock is from Redis's. It also shows that Redis answers.
func (r *Redis) Sync(ctx context.Context) error {
	sent := time.Now()
	// On a Cluster the key sends every replica to the same master.
	clock, err := r.client.Eval(ctx, "return redis.call('TIME')", []string{r.config.Prefix + "clock"}).Int64Slice()
	if err != nil {
		if r.reloadSlots(); isOutage(err) {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		return fmt.Errorf("asking Redis the time: %w", err)
	}
	doubt := time.Since(sent) / 2
	offset := time.Unix(clock[0], clock[1]*1000).Sub(sent.Add(doubt))
	// A difference that the round trip could explain is left alone, so that the clock does not jitter.
	if (offset - time.Duration(r.offset.Load())).Abs() > doubt+time.Millisecond {
		r.offset.Store(int64(offset))
	}
	return nil
}
