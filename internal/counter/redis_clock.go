package counter

import (
	"context"
	"time"
)

// Now returns the time on Redis's clock, which every replica shares, as last measured by Sync.
func (r *Redis) Now() time.Time { return r.config.MachineClock().Add(time.Duration(r.offset.Load())) }

// Sync measures how far this machine's clock is from Redis's. It also shows that Redis answers.
func (r *Redis) Sync(ctx context.Context) error {
	sent := r.config.MachineClock()
	// On a Cluster the key sends every replica to the same master.
	clock, err := r.client().Eval(ctx, "return redis.call('TIME')", []string{r.config.Prefix + "clock"}).Int64Slice()
	if err != nil {
		r.reloadSlots()
		return r.classify(err)
	}
	doubt := r.config.MachineClock().Sub(sent) / 2
	offset := time.Unix(clock[0], clock[1]*1000).Sub(sent.Add(doubt))
	// A difference that the round trip could explain is left alone, so that the clock does not jitter.
	if (offset - time.Duration(r.offset.Load())).Abs() > doubt+time.Millisecond {
		r.offset.Store(int64(offset))
	}
	return nil
}
