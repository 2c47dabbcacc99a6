// Package record writes down what was decided, behind the answer, for reports, explanations and trials of new policies.
package record

import (
	"context"
	"time"
)

// every runs a pass at each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, pass func(context.Context)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			pass(ctx)
		}
	}
}
