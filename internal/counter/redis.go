package counter

import (
	"cmp"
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
	client  redis.UniversalClient
	cluster *redis.ClusterClient // nil unless it is one
	batches sync.Pool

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

	r := &Redis{config: config, client: redis.NewUniversalClient(options)}
	r.cluster, _ = r.client.(*redis.ClusterClient)
	r.lane = r.newLane(options.Addrs[0])
	r.batches.New = func() any { return &batch{prefix: config.Prefix, grace: Grace + config.Shift.Milliseconds()} }
	return r, nil
}

// Close drops the connections.
func (r *Redis) Close() error { return r.client.Close() }

// Verify charges two counters and deletes them, which finds a Redis that answers but cannot count:
// one that is too old, an ACL that lacks a command, or a Cluster that the URL does not call one.
func (r *Redis) Verify() error {
	probe := &policy.Policy{Algorithm: policy.Fixed, Per: 1000}
	var calls []*Call
	for _, verb := range []Verb{Force, Force, Put} {
		call := &Call{Now: r.Now().UnixMilli()}
		for _, key := range []string{"probe-1", "probe-2"} {
			call.Items = append(call.Items, Item{Policy: probe, Key: policy.KeyOf(key), Verb: verb, Limit: policy.Unlimited, Amount: 1})
		}
		calls = append(calls, call)
	}
	for _, call := range calls {
		if r.Run([]*Call{call}); call.Err != nil {
			return fmt.Errorf("trying to count in Redis, which must be 7.0 or later: %w", call.Err)
		}
	}
	return nil
}

// Run implements Runner.
func (r *Redis) Run(calls []*Call) {
	deadline := time.Now().Add(r.config.Timeout)
	if r.cluster != nil {
		r.runOnCluster(deadline, calls)
		return
	}
	r.lane.run(deadline, calls)
}
