package counter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/freqcap/freqcap/internal/policy"
)

// RedisConfig says how to reach Redis.
type RedisConfig struct {
	URL string
	// Prefix starts every key.
	Prefix string
	// Timeout bounds a Run. It defaults to 250 ms.
	Timeout time.Duration
	// Shift is added to every expiry, for a driven clock that lies in Redis's past.
	Shift time.Duration
	// MachineClock is the clock that Now corrects. It defaults to the real one.
	MachineClock func() time.Time
	// Log hears of outages. It may be nil.
	Log *slog.Logger
}

// Redis is a Runner on a standalone Redis, one behind Sentinel, or a Cluster.
type Redis struct {
	config  RedisConfig
	options *redis.UniversalOptions
	// connections is replaced when they turn out to lead to a read-only replica.
	connections atomic.Pointer[redis.UniversalClient]
	cluster     *redis.ClusterClient // nil unless it is one
	batches     sync.Pool

	lane   *lane    // the only one, unless it is a Cluster
	lanes  sync.Map // a Cluster's, by the master's address
	offset atomic.Int64
}

// NewRedis returns a runner that connects when it is first used.
func NewRedis(config RedisConfig) (*Redis, error) {
	options, err := parseRedisURL(config.URL)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(config.Prefix, "{}") {
		return nil, errors.New("the Redis key prefix must hold no braces: they would put every key in one Cluster slot")
	}
	config.Timeout = cmp.Or(config.Timeout, 250*time.Millisecond)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if config.MachineClock == nil {
		config.MachineClock = time.Now
	}
	// The timeouts also bound how long a hung node holds up the search for a new master.
	patience := max(time.Second, config.Timeout)
	options.ContextTimeoutEnabled, options.DialTimeout, options.ReadTimeout = true, patience, patience
	if options.MasterName != "" {
		// DialTimeout here covers asking the sentinels too. go-redis leaves a hung one only if it has time left.
		options.Dialer = redis.NewDialer(&redis.Options{DialTimeout: patience, TLSConfig: options.TLSConfig})
		options.DialTimeout += patience / 2
	}
	options.MaxRetries, options.DialerRetries = -1, 1
	options.Protocol, options.DisableIdentity = 2, true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	r := &Redis{config: config, options: options}
	r.connections.Store(new(redis.NewUniversalClient(options)))
	r.cluster, _ = r.client().(*redis.ClusterClient)
	r.lane = r.newLane(options.Addrs[0])
	r.batches.New = func() any {
		return &batch{prefix: config.Prefix, grace: Grace + config.Shift.Milliseconds(), clustered: r.Clustered()}
	}
	return r, nil
}

func (r *Redis) client() redis.UniversalClient { return *r.connections.Load() }

// reconnect gives up connections that lead to a read-only replica. After a failover behind one address, new ones reach
// the new primary. A Cluster needs none of this, as its replicas redirect.
func (r *Redis) reconnect(stale *redis.UniversalClient) {
	if r.cluster != nil {
		return
	}
	fresh := redis.NewUniversalClient(r.options)
	if !r.connections.CompareAndSwap(stale, &fresh) {
		stale = &fresh
	}
	time.AfterFunc(r.config.Timeout, func() { _ = (*stale).Close() })
}

// Close drops the connections.
func (r *Redis) Close() error { return r.client().Close() }

// Verify uses every command that counting needs, and leaves nothing behind. That finds a Redis that answers but cannot
// count: one that is too old, an ACL that lacks a command, or a Cluster that the URL does not call one.
func (r *Redis) Verify(ctx context.Context) error {
	probe := &policy.Policy{Algorithm: policy.Fixed, Per: 1000}
	for _, verb := range []Verb{Force, Force, Put} {
		call := &Call{Now: r.Now().UnixMilli()}
		for _, key := range []string{"probe-1", "probe-2"} {
			item := Item{Policy: probe, Key: policy.KeyOf(key), Verb: verb, Limit: policy.Unlimited, Amount: 1}
			call.Items = append(call.Items, item)
		}
		r.Run(ctx, []*Call{call})
		if call.Err != nil {
			return fmt.Errorf("trying to count in Redis, which must be 7.0 or later: %w", call.Err)
		}
	}
	calls := []*Call{ReplaceNote("", "probe"), ReadNotes("probe").Call, CountRecords(0), ReplaceNote("probe", "")}
	r.Run(ctx, calls)
	for _, call := range calls {
		if call.Err != nil {
			return fmt.Errorf("trying to list a pending charge in Redis, "+
				"whose user needs +zadd +zrem +zrange +zlexcount in its ACL: %w", call.Err)
		}
	}
	return nil
}

// Probe returns an error unless every master takes a write.
func (r *Redis) Probe(ctx context.Context) error {
	masters, err := r.masters(ctx)
	if err != nil {
		return err
	}
	var calls []*Call
	for _, m := range masters {
		calls = append(calls, newStep(m.slot, "replace", "", "probe"), newStep(m.slot, "replace", "probe", ""))
	}
	r.Run(ctx, calls)
	for _, call := range calls {
		err = cmp.Or(err, call.Err)
	}
	return err
}

// Run implements Runner.
func (r *Redis) Run(ctx context.Context, calls []*Call) {
	if ctx.Err() != nil {
		fail(calls, fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err()))
		return
	}
	deadline := time.Now().Add(r.config.Timeout)
	if r.cluster != nil {
		RunBySlot(calls, func(round []*Call) { r.dispatch(deadline, round) })
		return
	}
	r.lane.run(deadline, calls)
}
