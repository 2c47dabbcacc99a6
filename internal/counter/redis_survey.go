package counter

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Clustered reports whether each slot has a pending list of its own.
func (r *Redis) Clustered() bool { return r.cluster != nil }

// Lists returns the slots whose pending lists may hold something. With an error it returns those that it could find.
func (r *Redis) Lists(ctx context.Context) (found []uint16, err error) {
	if r.cluster == nil {
		return []uint16{0}, nil
	}
	// The slots are asked in pieces, so that no master is kept from its decisions for long.
	const piece = 1024
	counts := make([]*redis.IntCmd, piece)
	for first := uint16(0); first < slots; first += piece {
		pipe := r.cluster.Pipeline()
		for i := range counts {
			counts[i] = pipe.ZLexCount(ctx, r.config.Prefix+listName(first+uint16(i)), "-", "(d")
		}
		if _, failure := pipe.Exec(ctx); failure != nil {
			err = r.classify(failure)
		}
		for i, count := range counts {
			if count.Val() > 0 {
				found = append(found, first+uint16(i))
			}
		}
	}
	return found, err
}

// signsOfLoss are the fields of INFO that change when a server restarts, evicts or is flushed.
var signsOfLoss = []string{"run_id:", "evicted_keys:", "cmdstat_flushall:", "cmdstat_flushdb:"}

// Epoch returns a text that changes whenever Redis may have lost keys. A server that refuses INFO adds nothing to it.
func (r *Redis) Epoch(ctx context.Context) (string, error) {
	var signs []string
	err := r.eachMaster(ctx, func(master redis.Cmdable) error {
		info, err := master.Info(ctx, "server", "stats", "commandstats").Result()
		if err != nil && r.isOutage(err) {
			return err
		}
		var own string
		for line := range strings.Lines(info) {
			if slices.ContainsFunc(signsOfLoss, func(sign string) bool { return strings.HasPrefix(line, sign) }) {
				own += line
			}
		}
		signs = append(signs, own)
		return nil
	})
	slices.Sort(signs)
	sum := sha256.Sum256([]byte(strings.Join(signs, "")))
	return hex.EncodeToString(sum[:8]), r.failure(err)
}
