package counter

import (
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/freqcap/freqcap/internal/policy"
)

// Keyspace is a runner's keys, for audits and erasure. Names have no prefix.
type Keyspace interface {
	// Scan visits every key that lasts throughout, some at a time and perhaps twice, until visit returns an error.
	Scan(ctx context.Context, visit func(names []string) error) error
	// Delete drops keys, and returns how many there were.
	Delete(ctx context.Context, names []string) (int64, error)
}

const scanStep = 1000

// KeyName is what the name of a key says.
type KeyName struct {
	// Shape is a policy's; the negative of its series for strikes; or 0 for a receipt.
	Shape int64
	// Tag is the key's leading value, which for a receipt is the subject, and Rest the others in order.
	Tag  string
	Rest []string
	// Everybody is true for a counter that has no key, and Marker for what a reset leaves.
	Everybody, Marker bool
}

// ParseName reads a name that this package made, and returns false for any other.
func ParseName(name string) (k KeyName, ok bool) {
	name, opened := strings.CutPrefix(name, "{")
	tag, rest, closed := strings.Cut(name, "}")
	rest, k.Marker = strings.CutSuffix(rest, markerSuffix)
	tag, _, _ = strings.Cut(tag, "#")
	k.Tag, k.Everybody = unescape(tag), strings.HasPrefix(tag, "*")
	parts := strings.Split(rest, ":")
	for _, part := range parts[1:] {
		k.Rest = append(k.Rest, unescape(part))
	}
	shape, err := strconv.ParseInt(parts[0], 36, 64)
	k.Shape = shape
	return k, opened && closed && (err == nil || strings.HasPrefix(rest, "#") && len(parts) == 2)
}

func unescape(text string) string {
	plain, _ := url.PathUnescape(text) // it fails, with "", only on the lone % that stands for ""
	return plain
}

// Key returns the counter's key, under a policy with this Lead.
func (k KeyName) Key(lead int) policy.Key {
	if k.Everybody {
		return ""
	}
	lead = min(lead, len(k.Rest))
	return policy.KeyOf(k.Rest[:lead]...) + policy.KeyOf(k.Tag) + policy.KeyOf(k.Rest[lead:]...)
}

// Scan implements Keyspace.
func (m *Memory) Scan(_ context.Context, visit func([]string) error) error {
	var names []string
	m.mu.Lock()
	for name := range m.in.entries {
		if names = append(names, name); len(names) < scanStep {
			continue
		}
		m.mu.Unlock()
		if err := visit(names); err != nil {
			return err
		}
		names = nil
		m.mu.Lock()
	}
	m.mu.Unlock()
	return visit(names)
}

// Delete implements Keyspace.
func (m *Memory) Delete(_ context.Context, names []string) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := len(m.in.entries)
	for _, name := range names {
		delete(m.in.entries, name)
	}
	return int64(before - len(m.in.entries)), nil
}

// eachMaster visits the servers that hold keys, one at a time.
func (r *Redis) eachMaster(ctx context.Context, visit func(redis.Cmdable) error) error {
	masters, err := r.masters(ctx)
	for i := 0; err == nil && i < len(masters); i++ {
		err = visit(masters[i].client)
	}
	return err
}

func (r *Redis) failure(err error) error {
	if err == nil {
		return nil
	}
	return r.classify(err)
}

// Scan implements Keyspace.
func (r *Redis) Scan(ctx context.Context, visit func([]string) error) error {
	pattern := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(r.config.Prefix) + "{*"
	return r.eachMaster(ctx, func(master redis.Cmdable) error {
		for cursor := uint64(0); ; {
			names, next, err := master.Scan(ctx, cursor, pattern, scanStep).Result()
			if err != nil {
				return r.failure(err)
			}
			for i := range names {
				names[i] = names[i][len(r.config.Prefix):]
			}
			if err := visit(names); err != nil || next == 0 {
				return err
			}
			cursor = next
		}
	})
}

// Delete implements Keyspace.
func (r *Redis) Delete(ctx context.Context, names []string) (deleted int64, err error) {
	pipe, replies := r.client().Pipeline(), make([]*redis.IntCmd, len(names))
	for i, name := range names {
		replies[i] = pipe.Unlink(ctx, r.config.Prefix+name)
	}
	_, err = pipe.Exec(ctx)
	for _, reply := range replies {
		deleted += reply.Val()
	}
	return deleted, r.failure(err)
}

// Expire gives each of these keys that has no expiry one that is so many milliseconds away, and
// returns how many had none.
func (r *Redis) Expire(ctx context.Context, lives map[string]int64) (repaired int64, err error) {
	pipe, replies := r.client().Pipeline(), make([]*redis.Cmd, 0, len(lives))
	for name, life := range lives {
		replies = append(replies, pipe.Do(ctx, "PEXPIRE", r.config.Prefix+name, life+Grace+int64(r.config.Shift/time.Millisecond), "NX"))
	}
	_, err = pipe.Exec(ctx)
	for _, reply := range replies {
		n, _ := reply.Int64()
		repaired += n
	}
	return repaired, r.failure(err)
}

// Eviction returns the policy by which a server may drop live keys when it is full, or "" if none can.
func (r *Redis) Eviction(ctx context.Context) (unsafe string, err error) {
	err = r.eachMaster(ctx, func(master redis.Cmdable) error {
		info, err := master.Info(ctx, "memory").Result()
		_, setting, _ := strings.Cut(info, "maxmemory_policy:")
		if setting, _, _ = strings.Cut(setting, "\r"); setting != "noeviction" && setting != "" {
			unsafe = setting
		}
		return r.failure(err)
	})
	return unsafe, err
}
