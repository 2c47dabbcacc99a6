package record

import (
	"context"
	"time"
)

// passTimeout is how long one pass may wait for the database.
const passTimeout = 20 * time.Second

// every runs a pass at each interval until ctx ends. The context of a pass ends after passTimeout.
func every(ctx context.Context, interval time.Duration, pass func(context.Context)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			passCtx, cancel := context.WithTimeout(ctx, passTimeout)
			pass(passCtx)
			cancel()
		}
	}
}
