package counter

import (
	"cmp"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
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
	options.ContextTimeoutEnabled, options.DialTimeout = true, max(time.Second, config.Timeout)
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

// Run implements Runner.
func (r *Redis) Run(calls []*Call) {
	deadline := time.Now().Add(r.config.Timeout)
	if r.cluster != nil {
		r.runOnCluster(deadline, calls)
		return
	}
	r.lane.submit(deadline, calls).wait()
}
